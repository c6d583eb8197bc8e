/** What every engine's Fourier phase must do. */
import assert from 'node:assert/strict';
import { fourierFilter, responseOf, tilingFor } from '../../pipeline/graph/fourier.ts';
import { fetch, store } from '../../pipeline/graph/image.ts';
import { transferOf } from '../../pipeline/signal/point-spread.ts';
import { refine } from '../../pipeline/signal/signal.ts';
import { STAGES } from '../../pipeline/stages/index.ts';
import { checkClip } from './conformance.ts';
import { enhanceAll, formatOf, gaussianNoise, paint, randomFrame } from './frames.ts';
import { codeAt, reflect } from './reference.ts';

/** Of the result's contrast, so that an error is not averaged away with the picture. */
const AMPLIFICATION = 8;

/**
 * Filters a random 16-bit frame by a disc, in place of `blur`, and compares it with sums over the disc. Those are slow, so
 * they are taken along a diagonal walk, which meets every tile, and at the corners.
 */
export async function checkFourierFilter(engine, width, height, radius, border = 'mirror') {
  const blur = STAGES.get('blur');
  const apply = (signal) => {
    const tiling = tilingFor(signal.size, Math.max(8, 2 ** Math.ceil(Math.log2(radius))));
    const response = responseOf(transferOf({ radius, length: 0, angle: 0 }, tiling), tiling);
    const filtered = fetch(fourierFilter(store(signal.size, signal.rgb[0].sub(0.5)), response, tiling, border));
    const grey = filtered.mul(AMPLIFICATION).add(0.5).clamp();
    return refine(signal, [grey, grey, grey]);
  };
  const frame = randomFrame(formatOf('gray', width, height, 16), width, [0.44, 0.56]);
  STAGES.set('blur', { ...blur, apply });
  const [result] = await enhanceAll(engine, [{ stage: 'blur' }], [frame]).finally(() => STAGES.set('blur', blur));

  const codes = new Uint16Array(frame.planes[0].data.buffer);
  const expectedAt = (x, y) => {
    let [total, weights] = [0, 0];
    for (let down = -radius; down <= radius; down++) {
      for (let right = -radius; right <= radius; right++) {
        const weight = Math.max(0, Math.min(1, radius + 0.5 - Math.sqrt(right ** 2 + down ** 2)));
        const [column, row] = [reflect(x + right, width), reflect(y + down, height)];
        const isOutside = column !== x + right || row !== y + down;
        if (border === 'mirror' || !isOutside) total += weight * (codes[row * width + column] - 32767.5);
        weights += weight;
      }
    }
    return (AMPLIFICATION * total) / weights + 32767.5;
  };
  const walk = Array.from({ length: Math.min(width + height, 4000) }, (_, at) => [
    (at * 37) % width,
    (at * 59) % height,
  ]);
  const corners = [0, width - 1].flatMap((x) => [0, height - 1].map((y) => [x, y]));
  const error = Math.max(
    ...[...walk, ...corners].map(([x, y]) => Math.abs(codeAt(result, 0, x, y) - expectedAt(x, y))),
  );
  assert(error <= 1, `the filter is ${error} codes of 16 bits from the direct sum`);
  return error;
}

export const DEBLUR_CASES = {
  defocus: { blur: { radius: 3.5 }, input: formatOf('yuv420', 230, 50) },
  smear: { blur: { length: 12, angle: 30 }, input: formatOf('rgb', 45, 61) },
  'both at 10 bits': { blur: { radius: 2, length: 5, angle: -80, iterations: 1 }, input: formatOf('yuv422', 3, 1, 10) },
};

/** Soft, noisy stripes with a clipped lamp, against the float64 interpreter. */
export function checkDeblur(engine, name) {
  const { blur, input } = DEBLUR_CASES[name];
  const noise = gaussianNoise(1);
  const level = (x, y) => 110 + 60 * Math.sin(x / 5 + y / 9) + 300 * Math.exp(-((x - 20) ** 2 + (y - 20) ** 2) / 50);
  const frame = paint(input, (x, y) => [1, 0.9, 0.7].map((tint) => Math.min(255, tint * level(x, y) + 2 * noise())));
  return checkClip(engine, [{ stage: 'deblur', ...blur }], [frame], input, name);
}
