import { afterAll, expect, test } from 'vitest';
import { geometricSteps } from '../../pipeline/chain/geometry.ts';
import { createEngine } from '../../pipeline/library/create-engine.ts';
import { enhanceAll, formatOf, gaussianNoise, paint, randomFrame } from '../engines/frames.ts';
import { checkStabilize, seenFrom, shaking, terrain } from '../engines/shaky-scenes.ts';

const engine = await createEngine({ engine: 'cpu', threads: 1 });
afterAll(() => engine.close());

const format = formatOf('gray', 160, 96);
const [ground, other] = [terrain(1), terrain(2, 5, 16)];
const clipOf = (pictures) => pictures.map((colourAt, at) => paint(format, colourAt, at / 15));
const filmed = (poses, scene = ground) => poses.map((pose) => seenFrom(pose, scene, format));
const stabilized = (frames, step = {}) =>
  enhanceAll(engine, [{ stage: 'stabilize', borders: 'extend', margin: 8, ...step }], frames);

/** The shift of the camera that shows `ground` as this frame does in a box, searched for from `near`. */
function cameraOf({ planes: [{ data }] }, near = [0, 0], [left, top, right, bottom] = [24, 20, 136, 76]) {
  const error = (pose) => {
    const expected = seenFrom(pose, ground, format);
    let total = 0;
    for (let y = top; y < bottom; y += 7)
      for (let x = left; x < right; x += 5) total += (data[y * format.width + x] - expected(x, y)) ** 2;
    return total;
  };
  let best = { pose: near, error: Infinity };
  for (let step = 2, span = 8; step > 0.01; step /= 2, span = 1) {
    const [x, y] = best.pose;
    for (let across = -span; across <= span; across++) {
      for (const down of [-1, 0, 1]) {
        const pose = [x + across * step, y + down * step];
        const own = error(pose);
        if (own < best.error) best = { pose, error: own };
      }
    }
  }
  return best.pose;
}

const distances = (path, to) => path.map(([x, y], at) => Math.hypot(x - to(at)[0], y - to(at)[1]));
const jitter = (path) => Math.hypot(...distances(path.slice(1), (at) => path[at])) / Math.sqrt(path.length - 1);

test('it is within a level of its graph in float64', () => checkStabilize(engine, 'a shake'));

test('shake falls to a tenth, under a burnt-in clock and a changing exposure', async () => {
  const poses = shaking(16, 3, 0.8);
  const pictures = filmed(poses).map(
    (picture, at) => (x, y) => (y < 12 && x < 70 ? 255 * (((x >> 1) + (y >> 2)) % 2) : picture(x, y) + (at % 2) * 12),
  );
  const path = (await stabilized(clipOf(pictures))).map((frame) => cameraOf(frame));
  expect(jitter(path)).toBeLessThan(jitter(poses) / 10);
});

test.each([false, true])('a lorry that fills most of the view does not drag it along (lock %s)', async (lock) => {
  const pictures = filmed(shaking(26, 1.5, 0.3)).map(
    (picture, at) => (x, y) => (x < 5 * at && y > 26 ? other(x - 5 * at, y) : picture(x, y)),
  );
  const results = await stabilized(clipOf(pictures), { lock });
  const path = results.map((frame) => cameraOf(frame, [0, 0], [20, 6, 140, 21]));
  expect(Math.max(...distances(path, () => [0, 0]))).toBeLessThan(lock ? 0.3 : 1);
});

test.each([false, true])('a pan is followed smoothly, and no border shows (lock %s)', async (lock) => {
  const poses = shaking(44, 1.5, 0).map(([x, y], at) => [x + 3 * at, y]);
  const frames = clipOf(filmed(poses));
  const path = (await stabilized(frames, { lock })).slice(30).map((frame, at) => cameraOf(frame, [3 * (at + 29), 0]));
  const rest = (own) => own.map(([x, y], at) => [x - 3 * at, y]);
  expect(jitter(rest(path))).toBeLessThan(jitter(rest(poses)) / 3);
  // A marker in the outermost pixels would be smeared inwards, were the view to leave the frame.
  const marked = frames.map((frame) => {
    const data = frame.planes[0].data.map((level) => level >> 1);
    for (let y = 0; y < format.height; y++) data[y * format.width] = 255;
    return { ...frame, planes: [{ data, stride: format.width }] };
  });
  for (const { planes } of await stabilized(marked, { lock, borders: 'crop' }))
    expect(planes[0].data[48 * format.width + 2]).toBeLessThan(140);
});

test('a lock does not drift in noise', async () => {
  const noise = gaussianNoise(3);
  const sway = Array.from({ length: 8 }, (_, at) => [4.3 * Math.sin((at * Math.PI) / 4), 0.7 * (at % 3), 0]);
  const clean = clipOf(filmed(sway));
  const frames = Array.from({ length: 120 }, (_, at) => ({
    format,
    time: at / 15,
    planes: [
      {
        data: clean[at % 8].planes[0].data.map((level) => Math.min(Math.max(level + 0.5 + 5 * noise(), 0), 255)),
        stride: 160,
      },
    ],
  }));
  const path = (await stabilized(frames, { lock: true })).slice(-8).map((frame) => cameraOf(frame));
  expect(Math.max(...distances(path, () => [0, 0]))).toBeLessThan(0.15);
});

test('a lock takes out roll, also where pixels are not square', async () => {
  const view = { ...format, pixelAspect: 2 };
  const frames = clipOf([0, 1.2].map((degrees) => seenFrom([degrees, 0, degrees], terrain(1, 10), view)));
  const wide = frames.map((frame) => ({ ...frame, pixelAspect: 2 }));
  const [first, second] = (await stabilized(wide, { lock: true, borders: 'crop' })).map(({ planes }) => planes[0].data);
  expect(first.reduce((sum, level, at) => sum + Math.abs(level - second[at]), 0) / first.length).toBeLessThan(1);
});

test.each([false, true])('a cut starts afresh (lock %s)', async (lock) => {
  const frames = clipOf([...filmed(shaking(4, 4, 1), other), ...filmed(shaking(3, 3, 1, 2))]);
  const [across, alone] = [await stabilized(frames, { lock }), await stabilized(frames.slice(4), { lock })];
  expect(across[4].planes).toEqual(frames[4].planes);
  expect(distances([cameraOf(across[6])], () => cameraOf(alone[2]))[0]).toBeLessThan(0.1);
});

test.each(['yuv420', 'rgba'])('the two quick passes agree with the general warp in %s', async (layout) => {
  const input = formatOf(layout, 97, 61);
  const frames = [0, 2.5].map((degrees) => {
    const [red, green] = [terrain(1, 9, 6), terrain(2, 9, 6)].map((own) => seenFrom([1, degrees, degrees], own, input));
    return paint(input, (x, y) => [red(x, y), green(x, y), 120], degrees);
  });
  const step = { stage: 'stabilize', lock: true, margin: 12 };
  // Two flips are a run with it, which is resampled in the general way.
  const chains = [[step], [step, { stage: 'flip' }, { stage: 'flip' }]];
  const [quick, general] = await Promise.all(chains.map((chain) => enhanceAll(engine, chain, frames)));
  const errors = quick[1].planes.flatMap(({ data }, plane) =>
    Array.from(data, (code, at) => Math.abs(code - general[1].planes[plane].data[at])),
  );
  expect(Math.max(...errors)).toBeLessThanOrEqual(1);
});

test('a blank picture, and one of a few pixels, stay as they are', async () => {
  for (const frame of [paint(format, () => 0), randomFrame(formatOf('gray', 3, 1), 1)]) {
    const results = await stabilized([0, 1, 2].map((time) => ({ ...frame, time })));
    expect(results[2].planes).toEqual(frame.planes);
  }
});

test('a still and the before half of a view have the same crop, and that half keeps its shake', async () => {
  const [chain, frames] = [[{ stage: 'stabilize', lock: true }], clipOf(filmed(shaking(2, 3, 1)))];
  const [before, after] = [
    await enhanceAll(engine, geometricSteps(chain), frames),
    await enhanceAll(engine, chain, frames),
  ];
  expect(before[0].planes).toEqual(after[0].planes);
  await using enhancer = engine.createEnhancer({ chain, still: true });
  (await enhancer.enhance(frames[0])).release();
  using still = await enhancer.enhance(frames[1]);
  const row = ({ planes }) => [...planes[0].data.subarray(0, format.width)];
  expect(row(still)).toEqual(row(before[1]));
  expect(row(still)).not.toEqual(row(after[1]));
});
