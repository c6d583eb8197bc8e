import { afterAll, expect, test, vi } from 'vitest';
import { parseChain } from '../../pipeline/chain/chain.ts';
import { resolveChain } from '../../pipeline/chain/presets.ts';
import { Variants } from '../../pipeline/engines/cpu/variants.ts';
import { createEngine } from '../../pipeline/library/create-engine.ts';
import { copyOf, enhanceAll, formatOf, paint, randomFrame } from '../engines/frames.ts';
import { checkWarp, WARP_NAMES } from '../engines/geometry.ts';
import { codeAt, draw } from '../engines/reference.ts';

const engine = await createEngine({ engine: 'cpu', threads: 1 });
afterAll(() => engine.close());

const rowsOf = (frame) => draw(frame.format.width, frame.format.height, (x, y) => codeAt(frame, 0, x, y));
const run = async (chain, frame) => rowsOf((await enhanceAll(engine, chain, [frame]))[0]);
const furthest = (rows, expectedAt, margin = 0) =>
  Math.max(
    ...rows.flatMap((row, y) =>
      row.map((code, x) =>
        Math.min(x, y, row.length - 1 - x, rows.length - 1 - y) < margin ? 0 : Math.abs(code - expectedAt(x, y)),
      ),
    ),
  );

test.each(WARP_NAMES)('%s is within a level of float64', (name) => checkWarp(engine, name, { runs: 8 }), 60_000);

test('every way to write a right angle is the same exact move', async () => {
  const frame = randomFrame(formatOf('gray', 9, 5), 1);
  const expected = draw(5, 9, (x, y) => codeAt(frame, 0, y, 4 - x));
  for (const step of [{}, { angle: -270 }, { angle: 90, borders: 'expand' }])
    expect(await run([{ stage: 'rotate', ...step }], frame)).toEqual(expected);
});

test('neighbours resample once, so a rotation and its opposite give back pure noise', async () => {
  const frame = randomFrame(formatOf('gray', 48, 48), 2);
  const there = [{ stage: 'rotate', angle: 17 }, { stage: 'flip' }];
  expect(furthest(await run([...there, ...there], frame), (x, y) => codeAt(frame, 0, x, y), 10)).toBe(0);
});

test('what a crop has cut off does not come back in the corners of a rotation', async () => {
  const white = paint(formatOf('gray', 60, 60), () => 255);
  const crop = { stage: 'crop', x: 20, y: 20, width: 20, height: 20 };
  const rows = await run([crop, { stage: 'rotate', angle: 30 }], white);
  expect([rows[0][0], rows[10][10], rows[19][19]]).toEqual([0, 255, 0]);
  expect(furthest(await run([crop, { stage: 'rotate', angle: 30, borders: 'crop' }], white), () => 255)).toBe(0);
});

test.each([30, 80])('a circle of wide pixels is still a circle after %d degrees', async (angle) => {
  const ring = (x, y) => 128 + 100 * Math.cos(Math.hypot(x, y) / 4);
  const frame = { ...paint(formatOf('gray', 48, 96), (x, y) => ring(2 * (x - 23.5), y - 47.5)), pixelAspect: 2 };
  const expected = angle < 45 ? (x, y) => ring(2 * (x - 23.5), y - 47.5) : (x, y) => ring(x - 47.5, 2 * (y - 23.5));
  expect(furthest(await run([{ stage: 'rotate', angle }], frame), expected, 14)).toBeLessThanOrEqual(2);
});

test('perspective takes its size from the edges, and does not alias when it is asked for less', async () => {
  const stripes = paint(formatOf('gray', 100, 60), (x) => (x % 2) * 200);
  const step = { stage: 'perspective', corners: '10,10 90,10 90,50 10,50' };
  expect(await run([step], stripes)).toEqual(draw(80, 40, (x) => (x % 2) * 200));
  const small = await run([{ ...step, width: 26 }], stripes);
  expect(small).toHaveLength(13);
  expect(furthest(small, () => 100, 2)).toBeLessThan(4);
});

test.each([
  ['0,0 9,0 0,9 9,9', /corners cross each other/],
  ['0,0 5,0 9,0 0,9', /three in a line/],
  ['0,0 0,0 9,9 0,9', /two at one place/],
  ['0,0 9,0 2,2 0,9', /inside the triangle/],
  ['0,0 0,9 9,9 9,0', /anticlockwise/],
  ['0,0 9,0 9,9', /must be four points/],
  ['0,0 9,0 9,9 0,x', /"0,x" is no point/],
])('the corners %s are refused', (corners, error) => {
  expect(() => parseChain([{ stage: 'perspective', corners }])).toThrow(error);
});

test.each([
  ['rotate.angle=3', 'rotate.angle=-7.5'],
  ['lens.barrel=0.1', 'lens.barrel=0.4'],
  ['lens.fov=150', 'lens.fov=190'],
  ['perspective.corners=1,1 30,2 31,22 0,20', 'perspective.corners=2,1 30,0 31,21 3,22'],
])('going from %s to %s compiles nothing', async (...settings) => {
  const frame = randomFrame(formatOf('yuv420', 32, 24), 1);
  const size = ['perspective.width=32', 'perspective.height=24'];
  const [before, after] = settings.map((setting) => resolveChain({ preset: 'none', set: [setting, ...size] }));
  const [expected] = await enhanceAll(engine, after, [frame]);
  await using enhancer = engine.createEnhancer({ chain: before });
  (await enhancer.enhance(frame)).release();
  using write = vi.spyOn(Variants.prototype, 'write');
  enhancer.configure({ chain: after });
  expect(copyOf(await enhancer.enhance(frame)).planes).toEqual(expected.planes);
  expect(write).not.toHaveBeenCalled();
});
