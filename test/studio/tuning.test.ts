import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { describeStages } from '../../pipeline/chain/chain.ts';
import { changedCells, pixelsOf } from '../support/browser.ts';
import { makeClip } from '../support/clips.ts';
import { until } from '../support/wait.ts';
import { button, DOUBLE, expectAccessible, greyClip, PHONE, untilLevel, useStudio } from './studio.ts';

const { folder, serve, open } = useStudio();
/** Its level is 50. */
const grey = await greyClip(folder.file('grey.mp4'));

async function type(page, name, value) {
  await page.getByRole('textbox', { name }).fill(value);
  await page.keyboard.press('Enter');
}

test('the page plays a stream that is enhanced, moves, and follows the presets', async () => {
  await using server = await serve({}, [await makeClip(folder.file('dim.mp4')), '--preset', 'classic']);
  await using page = await open(server.url);

  // Nothing in the clip is brighter than 64.
  const enhanced = await until('a picture', () => pixelsOf(page));
  expect(enhanced).toMatchObject({ width: 320, height: 180 });
  expect(enhanced.mean).toBeGreaterThan(75);
  await until('movement', async () => changedCells(enhanced, await pixelsOf(page)) > 20);
  await expectAccessible(page);

  await button(page, 'none').click();
  await until('the original picture', async () => (await pixelsOf(page)).mean < 45);
  await button(page, 'classic').click();
  await until('the enhanced picture', async () => (await pixelsOf(page)).mean > 75);
});

test('sliders, keys, reset, bypass, order and removal show in the picture, and a phone follows', async () => {
  await using server = await serve({
    presets: { double: DOUBLE },
    streams: { cam: { source: grey, preset: 'double' } },
  });
  await using page = await open(server.url);
  await using phone = await open(server.url, PHONE);
  await untilLevel(page, 100);

  // The gain's slider is squared, and ends at 16.
  const slider = page.getByRole('slider', { name: 'Factor' });
  await slider.fill('0.5');
  await untilLevel(page, 200);
  await untilLevel(phone, 200);
  expect(await phone.getByRole('slider', { name: 'Factor' }).getAttribute('aria-valuetext')).toBe('4 ×');
  await slider.press('PageDown');
  await slider.press('Shift+ArrowLeft');
  await untilLevel(page, 150);
  await page.getByText('double, edited').waitFor();
  await expectAccessible(phone);
  await button(phone, 'Reset factor').tap();
  await untilLevel(page, 100);

  await page.getByRole('switch', { name: 'Run gain' }).uncheck();
  await untilLevel(page, 50);
  await page.getByRole('switch', { name: 'Run gain' }).check();

  await button(page, 'Add a stage').click();
  await expectAccessible(page);
  await button(page, /^Gamma/).click();
  await type(page, 'Value value', '2,0');
  await untilLevel(page, 255 * Math.sqrt(100 / 255));
  await button(page, 'Move gamma up').press('Enter');
  await untilLevel(page, 2 * 255 * Math.sqrt(50 / 255));
  expect(await page.locator('.step:focus-within').getAttribute('aria-label')).toBe('Gamma');
  await button(page, 'Remove gamma').press('Enter');
  await untilLevel(page, 100);
});

test('every parameter has a control, shown while it applies, and a refused value is explained and undone', async () => {
  const stages = describeStages();
  const chain = stages.map(({ name }) => ({ stage: name, bypass: name !== 'crop' }));
  await using server = await serve({ streams: { cam: { source: grey, chain } } });
  await using page = await open(server.url);
  await untilLevel(page, 50);

  for (const { name, parameters } of stages) {
    const card = page.locator(`[data-step="${name}"]`);
    // A stage has at most one switch on which other parameters depend, such as `adaptive`.
    const [mode] = Object.values(parameters).flatMap(({ when = {} }) => Object.keys(when));
    for (const on of mode ? [false, true] : [undefined]) {
      if (mode) await card.getByRole('switch', { name: mode }).setChecked(on);
      const applying = Object.values(parameters).filter(({ when }) => (when?.[mode] ?? on) === on);
      const hints = await card.locator('.parameter').evaluateAll((rows) => rows.map((row) => row.title));
      expect(hints).toEqual(applying.map(({ meaning }) => meaning));
    }
  }
  await expectAccessible(page);

  const x = page.locator('[data-step="crop"]').getByRole('textbox', { name: 'X value' });
  await x.fill('5000');
  await x.press('Enter');
  await page.getByText('outside the 320x180 picture').waitFor();
  await until('the old value', async () => (await x.inputValue()) === '0');
});

test('settings are copied, saved as a preset that other pages get, and saved for the camera', async () => {
  await using server = await serve({ streams: { cam: { source: grey, chain: DOUBLE } } });
  await using page = await open(server.url, {
    expected: /status of 409/,
    permissions: ['clipboard-read', 'clipboard-write'],
  });
  await using other = await open(server.url);
  const saved = () => parse(readFileSync(server.config, 'utf8'));
  await type(page, 'Factor value', '3');

  await button(page, 'Copy as…').click();
  await button(page, 'Copy Command').click();
  await button(page, 'Copied Command').waitFor();
  expect(await page.evaluate(() => navigator.clipboard.readText())).toMatch(/^imenhance process .* gain.factor=3$/s);
  expect(parse(await page.getByRole('group', { name: 'YAML' }).innerText())).toEqual({
    chain: [{ stage: 'gain', factor: 3 }],
  });
  await expectAccessible(page);
  await page.keyboard.press('Escape');

  await button(page, 'Save preset').click();
  await type(page, 'Name', 'auto');
  await page.getByRole('dialog').getByRole('alert').waitFor();
  await type(page, 'Name', 'porch');
  await other.getByRole('button', { name: 'porch', exact: true, pressed: true }).waitFor();
  expect(saved().presets.porch).toMatchObject([{ stage: 'gain', factor: 3 }]);
  await button(page, 'Delete the preset porch').click();
  await button(page, 'Delete').click();
  await button(other, 'porch').waitFor({ state: 'detached' });

  await button(page, 'none').click();
  await button(page, 'Save for this camera').click();
  await until('the file to change', () => saved().streams.cam.preset === 'none');
});
