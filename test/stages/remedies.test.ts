import { afterAll, describe, expect, test } from 'vitest';
import { resolveChain } from '../../pipeline/chain/presets.ts';
import { createEngine } from '../../pipeline/library/create-engine.ts';
import { enhanceAll, formatOf } from '../engines/frames.ts';
import { backlit, foggy, inFigure, street, thermal } from '../engines/scenes.ts';
import { clip, FORMAT, level, mean, middle, noise, pixels, scene, spread } from './clips.ts';

const engine = await createEngine({ engine: 'cpu' });
afterAll(() => engine.close());

/** `auto` without its sharpening, so that what it leaves alone comes out the same. */
const TONE = { set: ['unsharp.bypass=true'] };
const still = (colourAt, format = FORMAT) => clip(1, colourAt, 30, format)[0];
const enhanced = async (colourAt, choice: object = TONE, format = FORMAT) =>
  (await enhanceAll(engine, resolveChain(choice), [still(colourAt, format)]))[0];

function errors(frame, colourAt, where?) {
  const wanted = pixels(still(colourAt), where).flat();
  return pixels(frame, where)
    .flat()
    .map((code, at) => Math.abs(code - wanted[at]));
}

describe('fog', () => {
  test.each([0.6, 1, 1.3])('of density %d is mostly taken away', async (density) => {
    const before = mean(errors(still(foggy(density)), street));
    expect(mean(errors(await enhanced(foggy(density)), street))).toBeLessThan(before * 0.4);
  });

  test('leaves its sky unburnt, with no halo around a tower', async () => {
    const inTower = (x, y) => Math.abs(x - 80) < 10 && y > 8;
    const fog = foggy(1, (x, y) => (inTower(x, y) ? [40, 40, 40] : y < 40 ? [240, 240, 240] : street(x, y)));
    const result = await enhanced(fog);
    const skyAt = (column) => level(result, (x, y) => x === column && y > 14 && y < 30);
    expect(level(result, inTower)).toBeLessThan(level(still(fog), inTower) - 50);
    expect(Math.max(...pixels(result).flat())).toBeLessThan(245);
    for (const column of [50, 62, 68, 92, 98]) expect(Math.abs(skyAt(column) - skyAt(10))).toBeLessThan(4);
  });

  test('is not mistaken for black bars', async () => {
    const result = await enhanced((x, y) => (x < 16 ? 0 : foggy()(x, y)));
    expect(level(result, (x) => x < 16)).toBe(0);
    expect(mean(errors(result, street, (x) => x >= 16))).toBeLessThan(20);
  });

  test('is taken from behind a clear foreground when asked', async () => {
    const hedge = (x, y) => (x < 30 ? street(x, y) : foggy()(x, y));
    const result = await enhanced(hedge, { preset: 'none', set: ['dehaze.strength=100'] });
    const far = (x) => x > 100;
    expect(mean(errors(result, street, far))).toBeLessThan(mean(errors(still(hedge), street, far)) * 0.7);
    expect(mean(errors(result, street, (x) => x < 24))).toBeLessThan(18);
  });
});

const text = (x, y) => x > 40 && y % 16 < 6 && x % 9 < 3 && (x * y) % 7 < 5;

test.each([
  ['a clear day', street],
  ['snow', (x, y) => [215, 220, 230].map((code) => code + 22 * (scene(x, y) - 0.6) * 2)],
  ['snow with a walker', (x, y) => (Math.hypot(x - 60, y - 50) < 7 ? 35 : 180 + 60 * scene(x, y))],
  ['a white wall', (x) => 195 + x / 6],
  ['a white clock on a grey wall', (x, y) => (Math.hypot(x - 60, y - 50) < 16 ? 235 : 135 + x / 8)],
  ['a white wall over a floor', (x, y) => (y < 70 ? 205 + x / 16 : street(x, y))],
  ['a black bag in a well-lit room', (x, y) => (Math.hypot(x - 60, y - 60) < 15 ? 20 : 110 + 110 * scene(x, y))],
  ['a dark-theme screen', (x, y) => (text(x, y) ? 212 : x < 32 ? 38 : 30)],
])('%s is left alone', async (_, colourAt) => {
  expect(Math.max(...errors(await enhanced(colourAt), colourAt))).toBeLessThanOrEqual(2);
});

test('a figure in shade is opened evenly and keeps its detail, and the bright part is left alone', async () => {
  const result = await enhanced(backlit());
  const [core, rim] = [(x, y) => inFigure(x, y, -10), (x, y) => inFigure(x, y, -1) && !inFigure(x, y, -5)];
  expect(level(result, core)).toBeGreaterThan(80);
  expect(spread(result, core) / level(result, core)).toBeGreaterThan(0.09);
  expect(level(result, rim) / level(result, core)).toBeCloseTo(1, 0.7);
  expect(Math.max(...errors(result, backlit(), (x, y) => !inFigure(x, y)))).toBeLessThanOrEqual(3);
});

describe('a narrow band of a 16-bit picture', () => {
  const deep = formatOf('gray', 160, 96, 16);

  test.each([12, 110, 240])('at level %d fills the range, whatever its hot pixels', async (pedestal) => {
    const sorted = pixels(await enhanced(thermal(pedestal), {}, deep))
      .map(([grey]) => grey)
      .sort((a, b) => a - b);
    expect(sorted[Math.floor(0.99 * sorted.length)] - sorted[Math.floor(0.01 * sorted.length)]).toBeGreaterThan(190);
  });

  test('is followed at once when the camera recalibrates', async () => {
    const frames = clip(3, (x, y, index) => thermal(index < 2 ? 110 : 114)(x, y), 30, deep);
    const results = await enhanceAll(engine, resolveChain(), frames);
    expect(Math.abs(level(results[2]) - level(results[1]))).toBeLessThan(3);
  });

  test('is not made of mere noise', async () => {
    expect(spread(await enhanced(() => 120 + 0.2 * noise(), {}, deep))).toBeLessThan(1);
  });
});

test.each(['auto', 'night'])('%s keeps the colour of a very dark, noisy scene', async (preset) => {
  const dark = (x, y) => street(x, y).map((code) => code / 10 + 1.2 * noise());
  const results = await enhanceAll(engine, resolveChain({ preset }), clip(8, dark, 15));
  const brick = (x, y) => x > 26 && x < 40 && y > 3 && y < 15;
  const redness = (frame) => mean(pixels(frame, brick).map(([r, , b]) => r - b)) / level(frame, brick);
  expect(level(results.at(-1))).toBeGreaterThan(75);
  expect(redness(results.at(-1)) / redness(still(street))).toBeGreaterThan(0.8);
});

test('gain does not turn the tint of a camera’s blacks purple', async () => {
  const result = await enhanced((x, y) => [1.5, 0, 1.5].map((tint) => tint + 24 * scene(x, y) + noise()));
  expect(level(result)).toBeGreaterThan(90);
  expect(mean(pixels(result).map(([r, g]) => r - g))).toBeLessThan(3);
});

describe('a metering region', () => {
  const porch = (x, y) => (x < 110 ? 30 : 220) * scene(x, y);
  const REGION = ['meter.width=96', 'meter.y=36', 'meter.height=24'];

  test('exposes for what is in it', async () => {
    const lamplit = (x, y) => (middle(x, y) ? porch(x, y) : 70 + 150 * scene(x, y));
    const alone = level(await enhanced((x, y) => 30 * scene(x, y), { set: REGION }), middle);
    expect(alone).toBeGreaterThan(95);
    expect(level(await enhanced(lamplit, { set: REGION }), middle)).toBeCloseTo(alone, -1);
  });

  test('moves with the picture', async () => {
    const [meter, gain] = resolveChain({ preset: 'none', set: ['meter.x=120', 'gain.adaptive=true'] });
    const [result] = await enhanceAll(engine, [meter, { stage: 'flip' }, gain], [still(porch)]);
    expect(level(result)).toBeCloseTo(level(still(porch)), 0);
  });

  test('may be one pixel, and must be in the picture', async () => {
    const spot = await enhanced(porch, { set: ['meter.x=20', 'meter.y=20', 'meter.width=1', 'meter.height=1'] });
    expect(level(spot, middle)).toBeGreaterThan(60);
    await expect(enhanced(porch, { set: ['meter.x=160'] })).rejects.toThrow('outside the 160x96 picture');
  });
});

test('levels moves the black point, the white point and the midtones', async () => {
  const set = ['levels.black=20', 'levels.white=120', 'levels.gamma=2'];
  const result = await enhanced((x) => x, { preset: 'none', set });
  expect([10, 20, 45, 120, 150].map((column) => Math.round(level(result, (x) => x === column) / 5))).toEqual([
    0, 0, 26, 51, 51,
  ]);
});
