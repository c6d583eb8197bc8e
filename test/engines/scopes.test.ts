import { afterAll, expect, test } from 'vitest';
import { resolveChain } from '../../pipeline/chain/presets.ts';
import { createEngine } from '../../pipeline/library/create-engine.ts';
import { enhanceAll, formatOf, paint } from './frames.ts';
import { decode } from './reference.ts';

const engine = await createEngine({ engine: 'cpu', threads: 1 });
afterAll(() => engine.close());

/** Dim stripes, two pixels wide, on a ramp: every filter changes their histogram. */
const stripes = (format) => paint(format, (x, y) => Array(3).fill(0.1 + y / 400 + 0.1 * ((x >> 1) % 2)));

/** The share of the pixels at or below each level. */
function cumulative(shares) {
  let sum = 0;
  return Array.from(shares, (share: number) => (sum += share));
}

const levelsOf = (frame) => decode(frame).flatMap((row) => row.map(([, green]) => Math.round(255 * green)));

test.each([
  ['a fixed unsharp', [{ stage: 'unsharp' }], formatOf('yuv420', 128, 96)],
  ['a blur', [{ stage: 'blur', sigma: 3 }], formatOf('rgba', 128, 96, 16)],
  ['classic', resolveChain({ preset: 'classic' }), formatOf('yuv420', 128, 96, 10)],
])('the scopes agree with the frames before and after %s', async (_, chain, format) => {
  await using enhancer = engine.createEnhancer({ chain, scopes: true });
  const original = stripes(format);
  using enhanced = await enhancer.enhance(original);
  const { before, after } = enhanced.histograms;
  for (const [shares, frame] of [
    [before, original],
    [after, enhanced],
  ]) {
    const counted = new Float32Array(256);
    for (const level of levelsOf(frame)) counted[level] += 1 / (format.width * format.height);
    const truth = cumulative(counted);
    const levelsApart = cumulative(shares).reduce((sum, share, level) => sum + Math.abs(share - truth[level]), 0);
    expect(levelsApart).toBeLessThan(0.5);
  }
});

test('an adaptive stage sees how much a fixed unsharp has darkened the picture', async () => {
  const frame = paint(formatOf('rgb', 128, 96), (x) => Array(3).fill(0.1 + x / 600));
  const meanAfter = async (halving) => {
    const levels = levelsOf((await enhanceAll(engine, [halving, { stage: 'gain', adaptive: true }], [frame]))[0]);
    return levels.reduce((a, b) => a + b) / levels.length;
  };
  const [sharpened, plain] = [await meanAfter({ stage: 'unsharp' }), await meanAfter({ stage: 'gain', factor: 0.5 })];
  expect(Math.abs(sharpened - plain)).toBeLessThan(2);
});
