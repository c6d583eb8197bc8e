/**
 * Bicubic interpolation for an affine move that hardly turns the picture, in two passes (Catmull and Smith): along the
 * rows, and then down the columns. That takes 8 taps in place of 16, and each is a load from one row and not a gather.
 * For that, 8 neighbouring pixels take the same four rows, and carry the cubic a little past its interval if need be.
 */
import { Raster, vector } from '../graph/raster.ts';
import { fetch } from '../graph/image.ts';
import { type Axis, constant, coordinate, parameter, sum, type Value } from '../graph/value.ts';
import { clamped } from './colour.ts';
import type { Pixels } from './planes.ts';
import { type Locate, planesOf, type Point, taps } from './resample.ts';
import type { Signal } from './signal.ts';

/** In radians. Up to here a cubic is carried less than a quarter of a pixel too far, which does not show. */
export const STEEPEST_NUDGE = 0.06;
/** Source pixels for each pixel of the result, at most. It tells the CPU engine how far apart its loads can be. */
const LONGEST_STEP = 1.15;
/** log2 of the pixels that share their rows. */
const RUN_SHIFT = 3;
/** 8-bit codes, and a cubic's overshoot. */
const SHALLOW_CODES = [-64, 320] as const;

/** `from` is the move, which keeps the size and does not zoom out. `locate` is asked only for its coverage. */
export function nudge(signal: Signal, from: (point: Point) => Point, locate: Locate): Pixels {
  const { width, height } = signal.size;
  const origin = from({ x: constant(0), y: constant(0) });
  const perStep = (to: Point, steps: number): Point =>
    vector((axis) => from(to)[axis].sub(origin[axis]).div(parameter(steps)));
  const right = perStep({ x: parameter(width), y: constant(0) }, width);
  const down = perStep({ x: constant(0), y: parameter(height) }, height);
  // Along one row of the source, the column that each column of the result shows.
  const skew = down.x.div(down.y);
  const step = right.x.sub(skew.mul(right.y)).within(0, LONGEST_STEP);

  const { planes, toPixels } = planesOf(signal);
  const samples = planes.map(({ image, channel, black }) => {
    const { shiftX, shiftY, bytes } = image.operation;
    const [columnWidth, rowHeight] = [2 ** shiftX, 2 ** shiftY];
    const sourceY = coordinate('y').add(0.5).mul(rowHeight);
    const rowStart = sourceY.sub(origin.y).mul(skew).add(origin.x).div(columnWidth).add(step.mul(0.5));
    const columns = taps(coordinate('x').mul(step).add(rowStart));
    const across = new Raster(
      { width: (width + shiftX) >> shiftX, height: (height + shiftY) >> shiftY },
      sum(columns.map(({ index, weight }) => fetch(image, index, coordinate('y'), channel).mul(weight))),
      bytes === 1 ? SHALLOW_CODES : undefined,
    );

    const middle = (axis: Axis, shift: number): Value =>
      coordinate(axis, { shift })
        .add(0.5)
        .mul(2 ** shift);
    const centre = { x: middle('x', shiftX), y: middle('y', shiftY) };
    const rowAt = (x: Value): Value =>
      x.mul(right.y.div(rowHeight)).add(centre.y.mul(down.y).add(origin.y).div(rowHeight));
    const rows = taps(rowAt(centre.x), rowAt(middle('x', RUN_SHIFT)));
    const value = sum(
      rows.map(({ index, weight }) => across.at(coordinate('x', { shift: shiftX }), index).mul(weight)),
    );
    return value.sub(black).mul(locate(centre).coverage).add(black);
  });
  const { rgb, alpha } = toPixels(samples);
  return { rgb: clamped(rgb), alpha: alpha?.clamp() };
}
