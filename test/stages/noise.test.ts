import * as fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { createEngine } from '../../pipeline/library/create-engine.ts';
import { enhanceAll, formatOf, gaussianNoise, paint } from '../engines/frames.ts';
import { decode } from '../engines/reference.ts';
import { blocky, gravel, street } from '../engines/scenes.ts';

const engine = await createEngine({ engine: 'cpu' });
afterAll(() => engine.close());

const YUV = formatOf('yuv420', 160, 96);
const TEMPORAL = [{ stage: 'temporal-denoise' }];
const ALL = [{ stage: 'deblock' }, ...TEMPORAL, { stage: 'denoise' }];
const ADAPTIVE = ALL.map((step) => ({ ...step, adaptive: true }));
const asRgb = (colour) => (Array.isArray(colour) ? colour : [colour, colour, colour]);

/** `colourAt` gets the frame's number too. The noise is the same in the three channels, unless it is `coloured`. */
function clip(count, colourAt, { sigma = 0, format = YUV, coloured = false } = {}) {
  const noise = gaussianNoise(count);
  const noisy = (colour, own = noise()) => asRgb(colour).map((level) => level + sigma * (coloured ? noise() : own));
  return Array.from({ length: count }, (_, index) => paint(format, (x, y) => noisy(colourAt(x, y, index)), index / 25));
}

/** The root mean square, in 8-bit levels, by which the pixels `where` differ from `colourAt`. */
function error(frame, colourAt, where = (_x, _y) => true) {
  const errors = decode(frame).flatMap((row, y) =>
    row.flatMap((pixel, x) => (where(x, y) ? asRgb(colourAt(x, y)).map((level, at) => pixel[at] * 255 - level) : [])),
  );
  return Math.sqrt(errors.reduce((total, own) => total + own ** 2, 0) / errors.length);
}

const last = async (chain, frames) => (await enhanceAll(engine, chain, frames)).at(-1);
const needs = ({ findings }) => Object.fromEntries(findings.map(({ fault, need }) => [fault, need]));
const inner = (x, y) => x >= 24 && x < 100 && y >= 20 && y < 64;

describe('temporal-denoise', () => {
  test.each([
    ['a slow pan', YUV, (x, y, index) => [x + 0.6 * index, y - 0.3 * index]],
    ['a fast pan at 10 bits', formatOf('yuv420', 160, 96, 10), (x, y, index) => [x + 9.3 * index, y + 2.6 * index]],
    [
      'a shake in 16-bit grey',
      formatOf('gray', 161, 97, 16),
      (x, y, index) => [x + 4 * Math.sin(2 * index), y + 3 * Math.cos(5 * index)],
    ],
    [
      'a roll in RGB',
      formatOf('rgb', 160, 96),
      (x, y, index) => [x - 0.01 * index * (y - 48), y + 0.01 * index * (x - 80)],
    ],
  ])('follows %s', async (_, format, place) => {
    const scene = (x, y, index = 9) => gravel(...place(x, y, index));
    expect(error(await last(TEMPORAL, clip(10, scene, { sigma: 6, format })), scene, inner)).toBeLessThan(3.4);
  });

  test('follows a thing across a still scene, and leaves no trail', async () => {
    const inThing = (x, y, index = 9, margin = 0) =>
      Math.abs(x - 50 - 2.5 * index) < 32 - margin && Math.abs(y - 48) < 32 - margin;
    const scene = (x, y, index = 9) => (inThing(x, y, index) ? gravel(x - 2.5 * index + 200, y) + 30 : gravel(x, y));
    const result = await last(TEMPORAL, clip(10, scene, { sigma: 6 }));
    expect(error(result, scene, (x, y) => inThing(x, y, 9, 12))).toBeLessThan(3.8);
    expect(error(result, scene, (x) => x > 130)).toBeLessThan(3);
    expect(error(result, scene, (x, y) => inThing(x, y, 7) && !inThing(x, y))).toBeLessThan(6.3);
  });

  test('leaves no ghost after a cut, or after the light steps', async () => {
    for (const after of [(x, y) => gravel(y + 300, x), (x, y) => gravel(x, y) + 7]) {
      const frames = clip(7, (x, y, index) => (index < 6 ? gravel : after)(x, y), { sigma: 4 });
      expect(error(await last(TEMPORAL, frames), after)).toBeLessThan(4.1);
    }
  });

  test('starts afresh with each clip', async () => {
    await using enhancer = engine.createEnhancer({ chain: TEMPORAL });
    const frames = clip(3, gravel, { sigma: 6 });
    for (const frame of frames) (await enhancer.enhance(frame)).release();
    enhancer.reset();
    using result = await enhancer.enhance(frames[0]);
    expect(result.planes[0].data.subarray(0, 160)).toEqual(frames[0].planes[0].data.subarray(0, 160));
  });
});

test.each(['yuv420', 'rgb'])('in %s, faint colour comes out of its noise whole, and does not bleed', async (layout) => {
  const scene = (x) => (x < 80 ? [26, 18, 14] : [14, 18, 28]);
  const result = await last(ALL, clip(8, scene, { sigma: 5, coloured: true, format: formatOf(layout, 160, 96) }));
  expect(error(result, scene, (x) => Math.abs(x - 79.5) > 8)).toBeLessThan(0.9);
  expect(error(result, scene, (x) => Math.abs(Math.abs(x - 79.5) - 3.5) <= 1)).toBeLessThan(1.5);
});

test('denoise quiets a still, and keeps a faint thin line', async () => {
  const scene = (x, y) => (y === 40 ? 125 : 100);
  const result = await last([{ stage: 'denoise' }], clip(1, scene, { sigma: 4 }));
  expect(error(result, scene, (_, y) => y > 50)).toBeLessThan(1);
  expect(decode(result)[40].reduce((total, [, green]) => total + green * 255, 0) / 160).toBeGreaterThan(120);
});

describe('the shadows keep their level', () => {
  const scene = (x) => (x < 70 ? 0 : x < 110 ? 14 : 50);
  const meanAt = (frame, x) => decode(frame).reduce((total, row) => total + row[x][1] * 255, 0) / YUV.height;

  test("under a sensor's noise, which lifts black and sinks what lies above it", async () => {
    const noise = gaussianNoise(1);
    const sensed = (level) => Math.max(0, (level / 85) ** 2.2 + noise() / 60) ** (1 / 2.2) * 85;
    const frames = clip(8, (x) => [0, 1, 2].map(() => sensed(scene(x))));
    const [plain, result] = [await last(TEMPORAL, frames), await last(ALL, frames)];
    expect(meanAt(plain, 30)).toBeGreaterThan(4.5);
    expect(meanAt(result, 30)).toBeLessThan(0.4 * meanAt(plain, 30));
    expect(Math.abs(meanAt(result, 90) - 14)).toBeLessThan(Math.abs(meanAt(plain, 90) - 14));
    expect(meanAt(result, 140)).toBeCloseTo(50, 0);
  });

  test('under noise that is symmetric in the codes', async () => {
    const noise = gaussianNoise(1);
    const frames = clip(8, (x) => Math.max(5, scene(x)));
    for (const { planes } of frames) planes[0].data.set(planes[0].data.map((code) => Math.round(code + 4 * noise())));
    const result = await last(ALL, frames);
    for (const x of [30, 90, 140]) expect(Math.abs(meanAt(result, x) - Math.max(5, scene(x)))).toBeLessThan(0.7);
  });
});

describe('deblock', () => {
  const DEBLOCK = [{ stage: 'deblock' }];
  const hill = (x, y) => [1.2, 1, 0.7].map((share) => share * (90 + 30 * Math.sin(x / 24) + 25 * Math.cos(y / 19)));

  test('softens blocks, by its strength', async () => {
    const frames = clip(1, blocky(hill));
    const [off, on] = await Promise.all([0, 1].map((strength) => last([{ stage: 'deblock', strength }], frames)));
    expect(off.planes).toEqual(frames[0].planes);
    expect(error(on, hill)).toBeLessThan(0.8 * error(off, hill));
  });

  test('turns bands into a slope before a gain', async () => {
    const slope = (x) => 10 + x / 11;
    const frames = clip(1, slope, { format: formatOf('gray', 160, 96) });
    const gain = { stage: 'gain', factor: 8 };
    const [plain, repaired] = await Promise.all([[gain], [...DEBLOCK, gain]].map((chain) => last(chain, frames)));
    expect(error(repaired, (x) => 8 * slope(x))).toBeLessThan(0.6 * error(plain, (x) => 8 * slope(x)));
  });

  test('keeps edges that lie on the grid, and texture', async () => {
    const scene = (x, y) => (x < 80 ? gravel(x, y) : x < 120 ? 200 : 40);
    expect(error(await last(DEBLOCK, clip(1, scene)), scene)).toBeLessThan(0.5);
  });
});

describe('adaptive', () => {
  /** Its finest detail measures as noise of about 5 levels. */
  const lawn = (x, y) => gravel(2 * x, 2 * y) / 2 + gravel(y, x) - 40;
  const dim = (x, y) => street(x, y).map((level) => level / 6);

  test.each([
    ['a clear day', street, 0.5],
    ['still gravel', (x, y) => lawn(x, y), 0.5],
    ['gravel in a pan', (x, y, index) => lawn(x + 5 * index, y), 0.5],
    ['a dark screen', (x, y) => (y % 12 < 7 && x % 5 === 0 && x < 70 ? 200 : 24), 0],
  ])('is off for %s', async (_, scene, sigma) => {
    for (const result of await enhanceAll(engine, ADAPTIVE, clip(3, scene, { sigma })))
      expect(needs(result)).toEqual({ blocks: 0, noise: 0, grain: 0 });
  });

  test('comes in for the same noise in the dark, for strong noise in daylight, and for blocks', async () => {
    const found = async (scene, sigma) => needs(await last(ADAPTIVE, clip(2, scene, { sigma })));
    expect(await found(dim, 1.5)).toEqual({ blocks: 0, noise: 1, grain: 1 });
    expect(await found((x, y) => 130 + x / 3 - y / 4, 6)).toEqual({ blocks: 0, noise: 1, grain: 1 });
    expect(await found(blocky(dim), 0)).toMatchObject({ blocks: 1, noise: 0 });
  });

  test('comes in by degrees as noise rises', async () => {
    const noise = gaussianNoise(3);
    const frames = clip(55, (x, y, index) => 120 + x / 4 + (1 + index / 5) * noise(), {
      format: formatOf('gray', 64, 48),
    });
    const steps = (await enhanceAll(engine, ADAPTIVE, frames)).map((result) => needs(result).noise);
    expect([steps[0], steps.at(-1)]).toEqual([0, 1]);
    expect(Math.max(...steps.slice(1).map((need, index) => Math.abs(need - steps[index])))).toBeLessThan(0.15);
  });
});

test('a flat clip of any size and format comes through unchanged', async () => {
  const side = fc.oneof(fc.integer({ min: 1, max: 5 }), fc.integer({ min: 6, max: 70 }));
  const layout = fc.constantFrom('yuv420', 'yuv422', 'yuv444', 'gray', 'rgba');
  const property = fc.asyncProperty(layout, side, side, fc.constantFrom(8, 10, 16), async (...form) => {
    const frames = clip(2, () => [150, 90, 40], { format: formatOf(...form) });
    expect(await last(ALL, frames)).toMatchObject({ planes: frames[1].planes });
  });
  await fc.assert(property, { numRuns: 5, seed: 1 });
});
