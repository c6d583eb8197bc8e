import { execFileSync } from 'node:child_process';
import { afterAll, describe, expect, test } from 'vitest';
import { PRESETS } from '../../pipeline/chain/presets.ts';
import { createEngine } from '../../pipeline/library/create-engine.ts';
import {
  checkAdaptivePreset,
  checkDenoisers,
  checkFixedStages,
  checkLargeFrame,
  checkRemedy,
  REMEDY_CASES,
} from './conformance.ts';
import { enhanceAll, formatOf, gaussianNoise, paint, randomFrame } from './frames.ts';
import { decode, runReference, worstError } from './reference.ts';

const engine = await createEngine({ engine: 'cpu', threads: 3 });
afterAll(() => engine.close());

describe('within a level of float64', () => {
  test('classic, at any size and format', () => checkFixedStages(engine, { chain: PRESETS.classic.chain, runs: 25 }));
  test('none', () => checkFixedStages(engine, { chain: [], runs: 25 }));
  test('random chains', () => checkFixedStages(engine, { runs: 80, longest: 80 }));
  test.each(['auto', 'night'])('%s', async (preset) => {
    await checkAdaptivePreset(engine, preset, formatOf('yuv420', 131, 97));
    await checkAdaptivePreset(engine, preset, formatOf('gray', 3, 1));
  });
  test.each([formatOf('yuv420', 67, 45, 10), formatOf('rgb', 48, 34, 16), formatOf('yuv420', 3, 2)])(
    'the denoisers on $layout, $width wide',
    (format) => checkDenoisers(engine, format),
  );
  test.each(Object.keys(REMEDY_CASES))('%s', (name) => checkRemedy(engine, name));
  test.each([
    [8192, 300],
    [35, 8192],
  ])('%ix%i, across strips and bands', (width, height) => checkLargeFrame(engine, width, height));

  test('the widest filters, one after another, across bands', async () => {
    const chain = [
      { stage: 'unsharp', weight: 2, radius: 48, sigma: 20 },
      { stage: 'blur', radius: 32, sigma: 12 },
    ];
    const frame = randomFrame(formatOf('yuv420', 260, 290), 5);
    expect(worstError((await enhanceAll(engine, chain, [frame]))[0], runReference(frame, chain))).toBeLessThanOrEqual(
      1,
    );
  });
});

test('the number of threads does not show in the result', async () => {
  await using single = await createEngine({ engine: 'cpu', threads: 1 });
  const frames = [1, 2].map((seed) => ({
    ...randomFrame(formatOf('yuv420', 640, 360), seed, [0.1, 0.2]),
    time: seed / 30,
  }));
  const [one, three] = await Promise.all([single, engine].map((each) => enhanceAll(each, PRESETS.night.chain, frames)));
  expect(one[1].planes.every(({ data }, plane) => Buffer.compare(data, three[1].planes[plane].data) === 0)).toBe(true);
});

const OPENCV_CHAIN = `
import sys, cv2, numpy as np
hsv = cv2.cvtColor(np.frombuffer(sys.stdin.buffer.read(), np.uint8).reshape(120, 160, 3), cv2.COLOR_RGB2HSV)
hsv[..., 2] = cv2.normalize(hsv[..., 2].copy(), None, 0, 255, cv2.NORM_MINMAX)
x = cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)
x = cv2.addWeighted(x, 1.5, cv2.GaussianBlur(x, (3, 3), 9), -1, 0)
sys.stdout.buffer.write(cv2.GaussianBlur(cv2.add(x, x), (9, 9), 1).tobytes())`;

test("classic agrees with OpenCV's 8-bit chain to 47 dB", async () => {
  const noise = gaussianNoise(3);
  const frame = paint(formatOf('rgb', 160, 120), (x, y) =>
    [1, 0.85, 0.7].map((tint) => tint * (30 + x + 25 * Math.sin(y / 5)) + 3 * noise()),
  );
  const theirs = execFileSync('/usr/bin/python3', ['-c', OPENCV_CHAIN], { input: frame.planes[0].data });
  const ours = decode((await enhanceAll(engine, PRESETS.classic.chain, [frame]))[0])
    .flat()
    .flatMap((pixel) => pixel.slice(0, 3));
  const squaredError = ours.reduce((total, share, at) => total + (share - theirs[at] / 255) ** 2, 0) / ours.length;
  expect(-10 * Math.log10(squaredError)).toBeGreaterThan(47);
});
