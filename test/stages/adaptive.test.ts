import { afterAll, describe, expect, test } from 'vitest';
import { PRESETS } from '../../pipeline/chain/presets.ts';
import { createEngine } from '../../pipeline/library/create-engine.ts';
import { enhanceAll, formatOf, gaussianNoise } from '../engines/frames.ts';
import { clip, inLamp, level, mean, middle, noise, pixels, scene, spread } from './clips.ts';

const engine = await createEngine({ engine: 'cpu' });
afterAll(() => engine.close());

describe.each(['auto', 'night'])('%s', (preset) => {
  const run = (frames) => enhanceAll(engine, PRESETS[preset].chain, frames);
  const dark = (x, y) => 30 * scene(x, y);

  test('brings a dark scene up, whatever lamps, hot pixels or bars it has', async () => {
    const [plain, ...others] = await Promise.all(
      [
        dark,
        (x, y) => (inLamp(x, y) ? 255 : dark(x, y)),
        (x, y) => ((x * 7 + y * 13) % 997 === 0 ? 255 : dark(x, y)),
        (x, y) => (y < 24 || y >= 72 ? 0 : dark(x, y)),
      ].map(async (colourAt) => (await run(clip(1, colourAt)))[0]),
    );
    expect(level(plain, middle)).toBeGreaterThan(95);
    for (const other of others) expect(Math.abs(level(other, middle) - level(plain, middle))).toBeLessThan(22);
    expect(level(others[2], (_, y) => y < 16)).toBe(0);
  });

  test('leaves good footage as bright as it was, and clips nothing', async () => {
    const frames = clip(1, (x, y) => 235 * scene(x, y));
    const [result] = await run(frames);
    expect(Math.abs(level(result) - level(frames[0]))).toBeLessThan(3);
    expect(
      pixels(result)
        .flat()
        .some((code) => code === 0 || code === 255),
    ).toBe(false);
  });

  test('does not pump with a blinking lamp', async () => {
    const results = await run(
      clip(16, (x, y, index) => (inLamp(x, y) && index % 8 >= 4 ? 255 : dark(x, y) + 2 * noise())),
    );
    const levels = results.map((frame) => level(frame, middle));
    expect(Math.max(...levels.slice(1).map((each, index) => Math.abs(each - levels[index])))).toBeLessThan(3);
  });

  test('follows a cut at once', async () => {
    const frames = clip(4, (x, y, index) => (index < 3 ? 220 * scene(y, x) : dark(x, y)));
    expect(level((await run(frames))[3])).toBeCloseTo(level((await run(frames.slice(3)))[0]), 0);
  });

  test('follows a slow change in seconds, at any frame rate', async () => {
    const [slow, fast] = await Promise.all(
      [10, 40].map((rate) => run(clip(rate / 2 + 1, (x, y, index) => (index === 0 ? 30 : 34) * scene(x, y), rate))),
    );
    expect(level(slow[1]) - level(slow.at(-1))).toBeGreaterThan(2);
    expect(level(fast.at(-1))).toBeCloseTo(level(slow.at(-1)), 0);
  });

  test('keeps near-black blotches dark and neutral, and grey grey', async () => {
    const [blotchy] = await run(clip(1, (x, y) => ((x >> 4) % 2 === (y >> 4) % 2 ? [3, 1, 3] : [2, 2, 2])));
    expect(level(blotchy)).toBeLessThan(15);
    expect(Math.max(...pixels(blotchy).map(([r, g]) => r - g))).toBeLessThanOrEqual(3);
    const infrared = await run(clip(3, (x, y) => dark(x, y) + noise(), 30, formatOf('yuv420', 160, 96)));
    expect(new Set(infrared[2].planes[1].data.subarray(0, 80))).toEqual(new Set([128]));
  });

  test('gives less gain where there is more noise', async () => {
    const [clean, noisy] = await Promise.all(
      [0.5, 7].map((sigma) => run(clip(1, (x, y) => dark(x, y) + sigma * noise()))),
    );
    expect(level(noisy[0])).toBeLessThan(level(clean[0]) - 25);
  });
});

test('auto keeps hue', async () => {
  const [result] = await enhanceAll(
    engine,
    PRESETS.auto.chain,
    clip(1, (x, y) => [90, 60, 45].map((code) => code * scene(x, y))),
  );
  expect(mean(pixels(result).map(([r, g, b]) => (g - b) / (r - b)))).toBeCloseTo(1 / 3, 1);
});

test('without its denoisers, auto keeps the fine grain of a bright scene, and blurs the same in a dark one', async () => {
  const grain = async (brightness, chain) => {
    const random = gaussianNoise(2);
    const frames = clip(1, (x, y) => brightness * (scene(x, y) + 0.08 * random()));
    const values = pixels((await enhanceAll(engine, chain, frames))[0], middle).map(([, green]) => green);
    return mean(values.slice(1).map((value, at) => Math.abs(value - values[at])));
  };
  const chain = PRESETS.auto.chain.filter(({ stage }) => !stage.endsWith('denoise'));
  const kept = async (brightness) => (await grain(brightness, chain)) / (await grain(brightness, chain.slice(0, -1)));
  expect(await kept(220)).toBeGreaterThan(0.97);
  expect(await kept(40)).toBeLessThan(0.7);
});

test('adaptive sharpening steepens an edge and leaves noise alone', async () => {
  const frames = clip(1, (x) => (x < 120 ? 80 : 160) + 3 * noise());
  const [result] = await enhanceAll(engine, [{ stage: 'unsharp', adaptive: true }], frames);
  expect(level(result, (x) => x === 120)).toBeGreaterThan(175);
  expect(spread(result, middle)).toBeLessThan(1.15 * spread(frames[0], middle));
});

test('temporal denoise quiets a still wall and leaves no trail behind a faint walker', async () => {
  const walker = (x, y, index) => x >= 104 + 3 * index && x < 116 + 3 * index && y >= 30 && y < 70;
  const frames = clip(
    14,
    (x, y, index) => 60 + (walker(x, y, index) ? 20 : 0) + 5 * noise(),
    30,
    formatOf('gray', 160, 96),
  );
  const result = (await enhanceAll(engine, [{ stage: 'temporal-denoise' }], frames)).at(-1);
  expect(spread(result, middle)).toBeLessThan(2.4);
  expect(Math.abs(level(result, (x, y) => walker(x, y, 11) && !walker(x, y, 13)) - 60)).toBeLessThan(1.5);
  expect(level(result, (x, y) => walker(x, y, 13))).toBeGreaterThan(78);
});

test('spatial denoise smooths both sides of an edge in brightness and colour, and keeps the edge', async () => {
  const frames = clip(1, (x) => (x < 120 ? [60, 60, 60] : [200, 130, 60]).map((code) => code + 5 * noise()));
  const [result] = await enhanceAll(engine, [{ stage: 'denoise' }], frames);
  expect(spread(result, middle)).toBeLessThan(1.8);
  const redAt = (column) => mean(pixels(result, (x) => x === column).map(([r]) => r));
  expect(redAt(120) - redAt(119)).toBeGreaterThan(100);
});

test('denoising alone keeps whites above the nominal range', async () => {
  const frames = clip(1, () => 270, 30, formatOf('yuv420', 16, 16));
  const [result] = await enhanceAll(engine, [{ stage: 'temporal-denoise' }, { stage: 'denoise' }], frames);
  expect(result.planes[0].data[0]).toBe(248);
});

test('local tone lifts a shadow with no halo on either side of its edge', async () => {
  const [result] = await enhanceAll(
    engine,
    [{ stage: 'local-tone' }],
    clip(1, (x) => (x < 80 ? 30 : 200)),
  );
  const profile = Array.from({ length: 40 }, (_, at) => level(result, (x) => x === 4 * at + (at < 20 ? 3 : 0)));
  expect(profile[0]).toBeGreaterThan(40);
  expect(Math.max(...profile.map((each, at) => Math.abs(each - profile[at < 20 ? 0 : 39])))).toBeLessThanOrEqual(3);
});

test('white balance takes out a cast and keeps white white', async () => {
  const frames = clip(1, (x, y) => (inLamp(x, y) ? 255 : [120, 100, 90].map((code) => code * scene(x, y))));
  const [result] = await enhanceAll(engine, [{ stage: 'temporal-denoise' }, { stage: 'white-balance' }], frames);
  expect(Math.abs(mean(pixels(result, middle).map(([r, , b]) => r - b)))).toBeLessThan(1);
  expect(level(result, inLamp)).toBe(255);
});

test('auto brings out a 16-bit picture that spans a few hundred codes', async () => {
  const frames = clip(1, (x, y) => (200 + 500 * scene(x, y)) / 257, 30, formatOf('gray', 160, 96, 16));
  expect(spread((await enhanceAll(engine, PRESETS.auto.chain, frames))[0])).toBeGreaterThan(30);
});
