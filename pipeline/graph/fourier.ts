/**
 * Filtering in the frequency domain, by overlap-save. An image is cut into square tiles that overlap. Each is
 * transformed, multiplied by a response and transformed back, and all but its margin is kept:
 *
 *     |<------------ side ------------>|
 *     | margin |      kept    | margin |
 *                    | margin |      kept    | margin |
 *
 * So memory does not grow with the frame, a tile stays in cache, and any size costs the same for each pixel. The
 * response is real and even, which lets two tiles share a transform as its real and its imaginary part.
 */
import type { Size } from '../frame/format.ts';
import { twiddleTable } from './fft.ts';
import { store, table } from './image.ts';
import { type Axis, coordinate, type Fourier, type Image, Value } from './value.ts';

export type Tiling = Pick<Fourier, 'side' | 'margin'>;

/** Margins of an eighth waste 44% of a tile. Larger tiles waste less, but leave the second-level cache. */
const MARGINS_A_SIDE = 8;
/** A GPU's workgroup takes 2048 points of one tile. */
const SMALLEST_SIDE = 64;
/** The most that a GPU keeps of tiles between its row and column kernels. More tiles go in batches. */
const WORKSPACE_BYTES = 2 ** 25;

/** Tiles for a filter that reaches `margin` pixels, a power of two from 8 to 128. A small image gets small ones. */
export function tilingFor({ width, height }: Size, margin: number): Tiling {
  const whole = 2 ** Math.ceil(Math.log2(Math.max(width, height) + 2 * margin));
  return { side: Math.max(SMALLEST_SIDE, Math.min(MARGINS_A_SIDE * margin, whole)), margin };
}

/** How many transforms cover an image. Pair `p` holds tiles `2p` and `2p + 1`, counted row by row. */
export function pairCount({ width, height }: Size, { side, margin }: Tiling): number {
  const kept = side - 2 * margin;
  return Math.ceil((Math.ceil(width / kept) * Math.ceil(height / kept)) / 2);
}

function squareOf({ side }: Tiling): Size {
  return { width: side, height: side };
}

/** On a tile that wraps around, the signed distance from its corner: pixels in space, cycles a tile in frequency. */
export function wrapped(axis: Axis, { side }: Tiling): Value {
  return coordinate(axis).ifLess(side / 2, coordinate(axis), coordinate(axis).sub(side));
}

/** Stores the gain at each `wrapped` frequency, for `fourierFilter`. It must be the same at opposite frequencies. */
export function responseOf(gain: Value, tiling: Tiling): Value<Image> {
  return store(squareOf(tiling), gain.mul(1 / tiling.side ** 2));
}

/** Filters an image of floats. Beyond its border lies its reflection, or nothing. */
export function fourierFilter(
  source: Value<Image>,
  response: Value<Image>,
  { side, margin }: Tiling,
  border: Fourier['border'],
): Value<Image> {
  const { grid } = source.operation;
  const twiddles = table({ width: 2 * side, height: 1 }, twiddleTable(side));
  const pairs = Math.min(pairCount(grid, { side, margin }), WORKSPACE_BYTES / (8 * side ** 2));
  const workspace = new Value({ ...source.operation, grid: { width: 2 * side, height: side * pairs } });
  return store(grid, new Value({ op: 'fourier', side, margin, border }, [source, response, twiddles, workspace]));
}

/**
 * The gain, at each `wrapped` frequency, of a kernel that is drawn at `wrapped` positions and is the same at opposite
 * ones. Such a kernel's transform equals its inverse transform, which is what it makes of an impulse as a response.
 */
export function spectrumOf(kernel: Value, tiling: Tiling): Value<Image> {
  const square = squareOf(tiling);
  const impulse = store(square, coordinate('x').add(coordinate('y')).ifLess(0.5, 1, 0));
  return fourierFilter(impulse, store(square, kernel), { ...tiling, margin: 0 }, 'zero');
}
