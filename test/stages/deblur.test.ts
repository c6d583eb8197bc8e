import * as fc from 'fast-check';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { parseChain } from '../../pipeline/chain/chain.ts';
import { MemoryPlan } from '../../pipeline/compiler/memory-plan.ts';
import { makePlan } from '../../pipeline/compiler/plan.ts';
import { createEngine } from '../../pipeline/library/create-engine.ts';
import { estimateBlur } from '../../pipeline/signal/estimate-blur.ts';
import { checkDeblur, checkFourierFilter, DEBLUR_CASES } from '../engines/fourier.ts';
import { enhanceAll, formatOf, paint } from '../engines/frames.ts';
import { codeAt, draw } from '../engines/reference.ts';
import { blurred, deadLeaves } from './blurred-scenes.ts';

vi.setConfig({ testTimeout: 60_000 });
const engine = await createEngine({ engine: 'cpu', threads: 2 });
afterAll(() => engine.close());

/** Wider than a tile keeps, so that it has a seam at 192. */
const [WIDTH, HEIGHT] = [261, 121];
const FORMAT = formatOf('gray', WIDTH, HEIGHT);
const leaves = deadLeaves(WIDTH, HEIGHT);

const deblurred = async (frame, settings) => (await enhanceAll(engine, [{ stage: 'deblur', ...settings }], [frame]))[0];

/** Root mean square, in levels. */
function error(frame, scene, counts = (_x, _y) => true) {
  const squares = draw(WIDTH, HEIGHT, (x, y) =>
    counts(x, y) ? [(codeAt(frame, 0, x, y) - scene(x, y)) ** 2] : [],
  ).flat(2);
  return Math.sqrt(squares.reduce((a, b) => a + b) / squares.length);
}

describe('the Fourier phase', () => {
  test('is the direct sum, for any size and border', async () => {
    const side = fc.oneof(fc.integer({ min: 1, max: 9 }), fc.integer({ min: 1, max: 300 }));
    const property = fc.asyncProperty(
      side,
      side,
      fc.integer({ min: 1, max: 20 }),
      fc.constantFrom('mirror', 'zero'),
      async (...args) => {
        await checkFourierFilter(engine, ...args);
      },
    );
    await fc.assert(property, { numRuns: 12, seed: 1 });
  });

  test.each([40, 70])('is the direct sum in the larger tiles of radius %d', (radius) =>
    checkFourierFilter(engine, 401, 5, radius),
  );
  test.each(Object.keys(DEBLUR_CASES))('deblur of %s is within a level of float64', (name) =>
    checkDeblur(engine, name),
  );

  const input = formatOf('yuv420', 3840, 2160);
  const recipe = (settings) => ({ chain: parseChain([{ stage: 'deblur', ...settings }]), input, output: input });

  test('a slider keeps the plan', () => {
    expect(makePlan(recipe({ length: 3 })).retune(recipe({ length: 30, angle: 77, noise: 3 }))).toBeDefined();
  });

  test('more iterations need no more than one more image', () => {
    const [few, many] = [2, 6].map(
      (iterations) => new MemoryPlan(makePlan(recipe({ radius: 5, iterations }))).scratchBytes,
    );
    expect(many - few).toBeLessThanOrEqual(4 * input.width * input.height);
  });
});

describe('deblur', () => {
  test.each([
    [{ radius: 4 }, 1.5],
    [{ length: 15, angle: 35 }, 1.5],
    [{ length: 40, angle: 0 }, 1.3],
  ])('undoes %o, at the border and the seam too', async (blur, least) => {
    const frame = paint(FORMAT, blurred(leaves, blur));
    const result = await deblurred(frame, blur);
    const gain = (counts?) => error(frame, leaves, counts) / error(result, leaves, counts);
    expect(gain()).toBeGreaterThan(least);
    expect(gain((x) => Math.abs(x - 192) < 6)).toBeGreaterThan(least);
    expect(gain((x, y) => Math.min(x, y, WIDTH - 1 - x, HEIGHT - 1 - y) < 6)).toBeGreaterThan(1.1);
  });

  test('the angle is anticlockwise', async () => {
    const frame = paint(FORMAT, blurred(leaves, { length: 15, angle: 35 }));
    expect(error(await deblurred(frame, { length: 15, angle: -35 }), leaves)).toBeGreaterThan(
      0.9 * error(frame, leaves),
    );
  });

  test('a slope that crosses the border does not ring', async () => {
    const slope = (x, y) => 30 + x / 2 + y / 2;
    const blur = { length: 21, angle: 45 };
    expect(error(await deblurred(paint(FORMAT, blurred(slope, blur, 0)), blur), slope)).toBeLessThan(1);
  });

  test('a change of colour in one tile does not ring in the next', async () => {
    const blur = { length: 30, angle: 0 };
    const red = blurred((x) => (x < 60 ? 220 : 40), blur, 0);
    const result = await deblurred(
      paint(formatOf('rgb', 400, 8), (x, y) => [red(x, y), 100, 100]),
      blur,
    );
    const far = draw(180, 1, (x) => codeAt(result, 0, 3 * (x + 220), 4)).flat();
    expect(Math.max(...far.map((level) => Math.abs(level - 40)))).toBeLessThanOrEqual(2);
  });

  test.each([{ radius: 6 }, { length: 19, angle: 30 }])(
    'a clipped lamp and a sharp caption do not ring under %o',
    async (blur) => {
      const seen = blurred((x, y) => (Math.hypot(x - 70, y - 60) < 8 ? 3000 : 80), blur);
      const frame = paint(FORMAT, (x, y) => (x > 180 && x < 220 && x % 7 < 2 && y > 55 && y < 65 ? 220 : seen(x, y)));
      const isBackground = (x, y) => codeAt(frame, 0, x, y) < 84;
      expect(error(await deblurred(frame, blur), () => 80, isBackground)).toBeLessThan(3);
    },
  );

  test('black bars on white paper are not taken for lamps', async () => {
    const page = (x, y) => (x % 23 < 4 && y % 40 > 10 ? 0 : 255);
    const blur = { length: 13 };
    const frame = paint(
      FORMAT,
      blurred((x, y) => page(x + 46, y), blur),
    );
    expect(error(await deblurred(frame, blur), page)).toBeLessThan(error(frame, page) / 2);
  });

  test('by default it follows the noise', async () => {
    const frame = paint(FORMAT, blurred(leaves, { radius: 3 }, 8));
    const [following, unaware] = await Promise.all([1, 1 / 8].map((noise) => deblurred(frame, { radius: 3, noise })));
    expect(error(following, leaves)).toBeLessThan(0.8 * Math.min(error(unaware, leaves), error(frame, leaves)));
  });

  test('with no blur it changes nothing', async () => {
    const frame = paint(FORMAT, leaves);
    expect(error(await deblurred(frame, {}), leaves)).toBe(0);
  });
});

describe('the estimate', () => {
  const estimate = (levelAt, width = WIDTH, height = HEIGHT) =>
    estimateBlur({
      width,
      height,
      samples: Uint16Array.from(draw(width, height, levelAt).flat(), (level) => Math.round(level) * 257),
    });

  test.each([2.5, 5, 8])('finds a disc of radius %d', (radius) => {
    const found = estimate(blurred(leaves, { radius }));
    expect(Math.abs(found.radius - radius)).toBeLessThanOrEqual(0.4);
    expect([found.length, found.confidence >= 0.5]).toEqual([0, true]);
  });

  test('finds a smear of any length and direction', async () => {
    const property = fc.asyncProperty(
      fc.integer({ min: 7, max: 25 }),
      fc.integer({ min: 0, max: 179 }),
      async (length, angle) => {
        const found = estimate(blurred(leaves, { length, angle }), 128, HEIGHT);
        expect(Math.abs(found.length - length)).toBeLessThanOrEqual(1);
        expect(length * Math.abs(Math.sin(((found.angle - angle) * Math.PI) / 180))).toBeLessThanOrEqual(1);
      },
    );
    await fc.assert(property, { numRuns: 8, seed: 1 });
  });

  test('has no confidence in a sharp or a blank picture', () => {
    expect(estimate(leaves).confidence).toBeLessThan(0.5);
    expect(estimate(() => 90)).toEqual({ radius: 0, length: 0, angle: 0, confidence: 0 });
  });
});
