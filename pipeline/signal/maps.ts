/** Quantities that vary over the picture. They are worked out on the overview, and cost each pixel one interpolation. */
import type { Size } from '../frame/format.ts';
import { boxMean } from '../graph/convolution.ts';
import { enlarge, sample, store } from '../graph/image.ts';
import { coordinate, parameter, type Value } from '../graph/value.ts';
import type { Rgb } from './colour.ts';
import type { Overview } from './overview.ts';
import { refine, type Signal } from './signal.ts';

/** A quantity as `slope * guide + offset`, where the guide is a measure of the pixel, such as its brightness. */
export interface Line {
  readonly slope: Value;
  readonly offset: Value;
}

export interface Fit {
  /** In cells: the window that a line is fitted in, and the one that the lines are averaged over. */
  readonly radius: number;
  readonly blend: number;
  /** A step of more than about this much in the guide is an edge, and smoothing stops at it. */
  readonly edge: number;
}

/**
 * The guided filter (He, Sun and Tang). In each window it fits `target` as a line in `guide`. The lines vary slowly, so
 * they can be interpolated, and each pixel's own guide gives the result the picture's sharp edges: no halos, no tiles.
 */
export function guidedFit(guide: Value, target: Value, { radius, blend, edge }: Fit): Line {
  const [meanGuide, meanTarget] = [guide, target].map((value) => boxMean(value, radius));
  const variance = boxMean(guide.mul(guide), radius).sub(meanGuide.mul(meanGuide));
  const covariance = boxMean(guide.mul(target), radius).sub(meanGuide.mul(meanTarget));
  const slope = covariance.div(variance.max(0).add(edge ** 2));
  return { slope: boxMean(slope, blend), offset: boxMean(meanTarget.sub(slope.mul(meanGuide)), blend) };
}

/** Changes each pixel's colour by the line of its place, in the picture and its overview alike. */
export function recolourLocally(signal: Signal, line: Line, change: (rgb: Rgb, line: Line) => Rgb): Signal {
  const { overview } = signal;
  const [slope, offset] = [line.slope, line.offset].map((part) => store(overview.grid, part));
  const at = (shift: number): Line => ({ slope: enlarge(slope, shift), offset: enlarge(offset, shift) });
  return {
    ...refine(signal, change(signal.rgb, at(overview.shift))),
    overview: { ...overview, rgb: change(overview.rgb, at(0)) },
  };
}

/** A region is a square of 2^shift cells, a thirtieth of the picture's width or more. */
const REGION_SHIFT = 2;
/** A filter of this radius, in cells, covers a region from its centre. */
export const REGION_RADIUS = 2 ** REGION_SHIFT / 2;

/** Runs `filter` on the centre cell of each region, where a few taps reach far, and interpolates back to the cells. */
export function acrossRegions({ grid }: Overview, value: Value, filter: (value: Value, grid: Size) => Value): Value {
  const scale = 2 ** REGION_SHIFT;
  const regions = { width: Math.ceil(grid.width / scale), height: Math.ceil(grid.height / scale) };
  const x = coordinate('x', { scale, offset: REGION_RADIUS }).min(parameter(grid.width - 1));
  const y = coordinate('y', { scale, offset: REGION_RADIUS }).min(parameter(grid.height - 1));
  return enlarge(store(regions, filter(sample(grid, value, x, y), regions)), REGION_SHIFT);
}
