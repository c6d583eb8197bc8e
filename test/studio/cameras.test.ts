import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { changedCells, pixelsOf } from '../support/browser.ts';
import { startMediaMtx } from '../support/mediamtx.ts';
import { freePort } from '../support/processes.ts';
import { until } from '../support/wait.ts';
import { button, DOUBLE, expectAccessible, greyClip, PHONE, untilLevel, useStudio } from './studio.ts';

const { folder, serve, open } = useStudio(['--host-resolver-rules=MAP studio.test 127.0.0.1']);
const grey = await greyClip(folder.file('grey.mp4'));
const waiting = { streams: { door: { source: 'whip' }, yard: { source: 'whip' } } };

test('cameras are added by keyboard, explain their faults, are mended and are removed', async () => {
  const settings = {
    mediaFolder: folder.path,
    presets: { double: DOUBLE },
    streams: { first: { source: grey, preset: 'none' } },
  };
  await using server = await serve(settings);
  await using page = await open(`${server.url}/#/cameras`, { expected: /status of 400/ });
  const tile = (name) => page.getByRole('listitem', { name });
  await untilLevel(page, 50, '[aria-label=first] video');

  await button(page, 'Add a camera').press('Enter');
  expect(await page.getByLabel('Preset').inputValue()).toBe('auto');
  await page.keyboard.type('back door');
  await page.keyboard.press('Tab');
  await page.keyboard.type('gopher://camera\n');
  await page.getByRole('alert').getByText('gopher:// sources are not supported').waitFor();
  await expectAccessible(page);
  await page.getByRole('textbox', { name: 'Source' }).fill(`rtsp://admin:hunter2@127.0.0.1:${await freePort()}/live`);
  await page.getByLabel('Preset').selectOption('double');
  await button(page, 'Add').press('Enter');
  await tile('back-door').getByText('The connection was refused').waitFor();
  expect(await page.content()).not.toContain('hunter2');
  await expectAccessible(page);

  await page.getByRole('link', { name: 'back-door' }).press('Enter');
  await button(page, 'Change the source').press('Enter');
  await page.getByRole('textbox', { name: 'Source' }).fill('grey.mp4');
  await page.keyboard.press('Enter');
  await untilLevel(page, 100);

  await page.getByRole('link', { name: 'All cameras' }).click();
  await untilLevel(page, 50, '[aria-label=first] video');
  await untilLevel(page, 100, '[aria-label=back-door] video');
  for (const name of ['first', 'back-door']) {
    await button(page, `Remove ${name}`).click();
    await button(page, 'Remove').click();
    await tile(name).waitFor({ state: 'detached' });
  }
  await page.getByText('No cameras yet').waitFor();
  expect(await server.api('streams')).toEqual([]);
  expect(readFileSync(server.config, 'utf8')).not.toContain('first');
  await expectAccessible(page);
});

test("one button publishes this device's camera and shows it enhanced", async () => {
  await using server = await serve(waiting);
  await using page = await open(server.url, PHONE);
  await page.getByText('Waiting for a publisher').first().waitFor();
  await expectAccessible(page);
  await button(page, "Use this device's camera").tap();
  await page.getByRole('heading', { name: 'my-camera', level: 1 }).waitFor();
  await button(page, 'none').tap();

  // Chromium's test camera is green, with a turning wedge.
  const green = ({ rgb: [r, g, b] }) => g > r + 60 && g > b + 60;
  const first = await until('the camera', () => pixelsOf(page).then((pixels) => pixels && green(pixels) && pixels));
  await until('movement', async () => changedCells(first, await pixelsOf(page)) > 5);
  await button(page, 'Add a stage').tap();
  await button(page, /^Gain/).tap();
  await until('a brighter picture', async () => (await pixelsOf(page)).rgb[1] > 220);

  await button(page, "Stop this device's camera").tap();
  await page.getByText('There is no camera named my-camera').waitFor();
});

test('without HTTPS the camera button says what to do', async () => {
  const token = 'a-100%-good&typed-token';
  await using server = await serve({ ...waiting, token });
  await using page = await open(`${server.url.replace('127.0.0.1', 'studio.test')}/#token=${token}`);
  await button(page, "Use this device's camera").click();
  expect(await page.getByRole('dialog', { name: 'The camera needs HTTPS' }).innerText()).toContain('--cert');
  await expectAccessible(page);
});

test('a stream says why it cannot publish, and that it does once the target is there', async () => {
  const target = `rtsp://127.0.0.1:${await freePort()}`;
  await using server = await serve({ streams: { cam: { source: grey, preset: 'none', publish: `${target}/secret` } } });
  await using page = await open(server.url);
  await page.getByRole('alert').getByText(`Cannot publish to ${target}. The connection was refused`).waitFor();
  await page.getByText('Publishing failed').waitFor();
  expect(await page.content()).not.toContain('secret');
  await expectAccessible(page);

  await using mediamtx = await startMediaMtx();
  const body = JSON.stringify({ publish: [mediamtx.rtsp('cam')] });
  await server.api('streams/cam/publishing', { method: 'PUT', body });
  await page.getByText('Publishing', { exact: true }).waitFor();
  expect(await page.getByRole('alert').count()).toBe(0);
});
