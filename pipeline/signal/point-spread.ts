/** What a blur makes of one bright pixel (its point spread function): a disc for defocus, a line for motion, or both. */
import { spectrumOf, type Tiling, wrapped } from '../graph/fourier.ts';
import { fetch } from '../graph/image.ts';
import { type Axis, constant, parameter, type Value } from '../graph/value.ts';

/** In pixels, and degrees anticlockwise from level. A size of 0 means no blur of that kind. */
export interface Blur {
  readonly radius: number;
  readonly length: number;
  readonly angle: number;
}

/** Together they fit the widest margin of a tile. */
export const LARGEST_BLUR = { radius: 48, length: 128 };

function directionOf({ angle }: Blur): Record<Axis, number> {
  const radians = (angle * Math.PI) / 180;
  return { x: Math.cos(radians), y: -Math.sin(radians) };
}

/** How far it carries light along an axis, to either side. */
export function spreadAlong(axis: Axis, blur: Blur): number {
  return blur.radius + (Math.abs(directionOf(blur)[axis]) * blur.length) / 2;
}

/** The share of a pixel at this distance that a shape covers which ends at `edge`. */
function coverage(distance: Value, edge: number): Value {
  return parameter(edge + 0.5)
    .sub(distance)
    .clamp();
}

/** The blur's gain at each `wrapped` frequency (its optical transfer function). It is negative where it swaps light and dark. */
export function transferOf(blur: Blur, tiling: Tiling): Value {
  const [x, y] = [wrapped('x', tiling), wrapped('y', tiling)];
  const [right, down] = Object.values(directionOf(blur)).map((part) => parameter(part));
  const [along, across] = [x.mul(right).add(y.mul(down)), x.mul(down).sub(y.mul(right))];
  const disc = coverage(x.mul(x).add(y.mul(y)).sqrt(), blur.radius);
  const line = coverage(along.abs(), blur.length / 2).mul(coverage(across.abs(), 0.5));
  return [...(blur.radius > 0 ? [disc] : []), ...(blur.length > 0 ? [line] : [])]
    .map((shape) => spectrumOf(shape, tiling))
    .reduce((gain, spectrum) => gain.mul(fetch(spectrum).div(fetch(spectrum, 0, 0))), constant(1));
}
