import { expect, test } from 'vitest';
import { pixelsOf } from '../support/browser.ts';
import { until } from '../support/wait.ts';
import { button, DOUBLE, expectAccessible, greyClip, PHONE, untilLevel, untilOnScreen, useStudio } from './studio.ts';

const { folder, serve, open } = useStudio();
const grey = await greyClip(folder.file('grey.mp4'));

test('both sides of the wipe are the same frame, every time', async () => {
  // No frame is within 20 levels of the one before it.
  const source = await greyClip(folder.file('steps.mp4'), '30+18*mod(N,5)');
  await using server = await serve({ streams: { cam: { source, chain: DOUBLE } } });
  await using page = await open(server.url);
  await button(page, 'Wipe').click();
  await page.getByRole('slider', { name: 'Wipe position' }).waitFor();

  const pairs = await page.evaluate(async () => {
    const context = new OffscreenCanvas(2, 1).getContext('2d', { willReadFrequently: true });
    const seen = [];
    while (seen.length < 30) {
      await new Promise(requestAnimationFrame);
      context.drawImage(document.querySelector('.before canvas'), 160, 90, 1, 1, 0, 0, 1, 1);
      context.drawImage(document.querySelector('.after canvas'), 160, 270, 1, 1, 1, 0, 1, 1);
      const [, before, , , , after] = context.getImageData(0, 0, 2, 1).data;
      if (before !== seen.at(-1)?.before) seen.push({ before, after });
    }
    return seen;
  });
  expect(pairs.filter(({ before, after }) => Math.abs(after - 2 * before) > 12)).toEqual([]);
  expect(new Set(pairs.map(({ before }) => Math.round(before / 21))).size).toBeGreaterThan(2);
});

test('the wipe follows a drag and the keys, zooms, goes side by side, and is this page alone', async () => {
  await using server = await serve({ streams: { cam: { source: grey, chain: DOUBLE } } });
  await using page = await open(server.url);
  await using other = await open(`${server.url}/watch/cam`);
  await button(page, 'Wipe').click();
  await untilOnScreen(page, [0.4, 0.7, 50], [0.6, 0.7, 100]);
  await expectAccessible(page);
  await untilLevel(other, 100);
  expect(await pixelsOf(other)).toMatchObject({ width: 320, height: 180 });

  const box = await page.locator('.frame').boundingBox();
  async function drag(from, to) {
    await page.mouse.move(box.x + from[0] * box.width, box.y + from[1] * box.height);
    await page.mouse.down();
    await page.mouse.move(box.x + to[0] * box.width, box.y + to[1] * box.height, { steps: 3 });
    await page.mouse.up();
  }
  await drag([0.5, 0.5], [0.8, 0.5]);
  await untilOnScreen(page, [0.78, 0.7, 50], [0.82, 0.7, 100]);
  await page.getByRole('slider', { name: 'Wipe position' }).press('PageDown');
  await untilOnScreen(page, [0.68, 0.7, 50], [0.72, 0.7, 100]);

  // Twice as large and panned to the corner, the white square reaches a quarter of the way across.
  await button(page, 'Zoom in').click();
  await drag([0.05, 0.2], [0.62, 0.9]);
  await untilOnScreen(page, [0.22, 0.4, 255], [0.28, 0.4, 50], [0.72, 0.7, 100]);
  await button(page, 'Side by side').click();
  await untilOnScreen(page, [0.11, 0.4, 255], [0.14, 0.4, 50], [0.61, 0.4, 255], [0.64, 0.4, 100]);
  await page.locator('.frame').press('0');
  await untilOnScreen(page, [0.11, 0.4, 50], [0.61, 0.4, 100]);

  await button(page, 'Enhanced').click();
  await untilLevel(page, 100);
  await until('the extra session to end', async () => (await server.api('streams/cam')).viewers === 2);
});

test('before follows a rotation, a flip and an odd crop, on a phone', async () => {
  const chain = [...DOUBLE, { stage: 'crop', width: 241, height: 179 }, { stage: 'rotate', angle: 90 }];
  await using server = await serve({ streams: { cam: { source: grey, chain } } });
  await using page = await open(server.url, PHONE);
  await button(page, 'Side by side').tap();
  await untilOnScreen(page, [0.46, 0.05, 255], [0.3, 0.5, 50], [0.96, 0.05, 255], [0.8, 0.5, 100], [0.3, 0.995, 50]);
  expect(await page.locator('.before canvas').evaluate(({ width, height }) => [width, height])).toEqual([180, 242]);

  await button(page, 'Add a stage').tap();
  await button(page, /^Flip/).tap();
  await untilOnScreen(page, [0.46, 0.05, 50], [0.04, 0.15, 255], [0.96, 0.05, 100], [0.54, 0.15, 255]);
});

test('the scopes show the stream’s histograms and times, and stop when they are closed', async () => {
  // Each stage multiplies flat areas: by 0.8, and then by 2.5.
  const chain = [
    { stage: 'unsharp', weight: 1.8 },
    { stage: 'gain', factor: 2.5 },
  ];
  await using server = await serve({ streams: { cam: { source: grey, chain } } });
  await using page = await open(server.url);
  const reading = async (locator) => Number(await locator.locator('b').innerText());
  // The white square is 1/36 of the picture.
  const near = (level) => async (mean) => Math.abs((await mean) - (35 * level + 255) / 36) < 3;
  await until('the histograms', () => near(50)(reading(page.locator('.legend.before'))));
  await until('the histograms', () => near(100)(reading(page.locator('.legend.after'))));
  for (const name of ['Frame rate', 'Bitrate', 'Delay']) {
    await until(name, async () => (await reading(page.getByRole('group', { name }))) > 0);
  }
  expect(await reading(page.getByRole('group', { name: 'Drops' }))).toBeGreaterThanOrEqual(0);
  const steps = page.getByRole('region', { name: 'Time per step' });
  await steps
    .getByTitle(/gain.*: [\d.]+ ms/)
    .first()
    .waitFor();
  await steps.getByText(/^Bottleneck: \w/).waitFor();
  expect(await steps.innerText()).toMatch(/CPU \(\d+ threads?\)/);

  await button(page, 'Scopes').click();
  await until('profiling to end', async () => {
    const { timings } = await server.api('streams/cam');
    return timings.length > 0 && timings.every(({ step }) => !step.includes('gain'));
  });
});
