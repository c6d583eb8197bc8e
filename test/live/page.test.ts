import { afterAll, beforeAll, expect, test } from 'vitest';
import { changedCells, launchChromium, pixelsOf } from '../support/browser.ts';
import { makeClip } from '../support/clips.ts';
import { temporaryFolder } from '../support/processes.ts';
import { serveCli } from '../support/server.ts';
import { until } from '../support/wait.ts';

const folder = temporaryFolder();
let browser;
beforeAll(async () => (browser = await launchChromium()));
afterAll(async () => {
  await browser.close();
  folder.remove();
});

test('the page plays a stream that is enhanced, moves, and follows the preset menu', async () => {
  await using server = await serveCli([await makeClip(folder.file('dim.mp4')), '--preset', 'classic']);
  const page = await browser.newPage();
  const errors = [];
  page.on('pageerror', (error) => errors.push(error));
  await page.goto(server.url);

  // Nothing in the clip is brighter than 64.
  const enhanced = await until('a picture', () => pixelsOf(page));
  expect(enhanced).toMatchObject({ width: 320, height: 180 });
  expect(enhanced.mean).toBeGreaterThan(75);
  await until('movement', async () => changedCells(enhanced, await pixelsOf(page)) > 20);

  await page.getByLabel('Preset').selectOption('none');
  await until('the original picture', async () => (await pixelsOf(page)).mean < 45);
  await page.getByLabel('Preset').selectOption('classic');
  await until('the enhanced picture', async () => (await pixelsOf(page)).mean > 75);
  expect(errors).toEqual([]);
  await page.close();
});
