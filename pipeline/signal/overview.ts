import type { Size } from '../frame/format.ts';
import { convolveAlong } from '../graph/convolution.ts';
import { history, sample } from '../graph/image.ts';
import { reducedGrid } from '../graph/pyramid.ts';
import { rasterHistory } from '../graph/raster.ts';
import { distribution, mean, progress, remembered, startsClip } from '../graph/statistics.ts';
import { type Axis, constant, coordinate, parameter, type Value } from '../graph/value.ts';
import { brightest, each, luma, type Rgb, split } from './colour.ts';
import type { Pixels } from './planes.ts';

/** Enough for a 0.5% percentile, and few enough that measuring costs a few percent of a frame. */
const MOST_CELLS = 10_000;
/** A cell is measured on a patch of 3x3 pixels. Neighbours share chroma and compression smears their noise, so they lie apart. */
const PATCH = { side: 3, spacing: 2 };
/** Immerkaer's mask, 1 -2 1 on each axis, cancels edges and gradients. This is its median size on white noise of sigma 1. */
export const MASK_MEDIAN = 6 * 0.6745;
/** Seconds. */
const NOISE_SMOOTHING = 0.5;

/** A reduced copy of the picture, with one cell for each square of 2^shift pixels. Adaptive stages measure it. */
export interface Overview {
  readonly grid: Size;
  readonly shift: number;
  /** The mean of nine pixels around the cell's centre. */
  readonly rgb: Rgb;
  /** 0 for a cell of a black bar or a mask, else 1. */
  readonly lit: Value;
  /** How far a cell counts when the scene is metered, from 0 to 1. Black bars do not. Quantiles count those over a half. */
  readonly weight: Value;
  /** Brightness as it was measured, before any gain. */
  readonly grain: {
    /** The size of the fine detail at the cell, and of the part that is new in this frame: at a cut, all. */
    readonly all: Value;
    readonly fresh: Value;
    /** The cell's centre and its mean, which may lie under black. */
    readonly pixel: Value;
    readonly level: Value;
  };
  /** Once a frame: 1 where the scene has just changed, else 0. */
  readonly cut: Value;
}

/** Standard deviations, once a frame. */
export interface Noise {
  readonly luma: Value;
  /** Of red minus blue. */
  readonly chroma: Value;
}

/** Follows `target` with a time constant in seconds, and jumps to it in the first frame and at a cut. */
export function smoothed({ cut }: Pick<Overview, 'cut'>, target: Value, seconds: number): Value {
  return remembered((previous) => previous.mix(target, progress(seconds).max(cut)));
}

/** The quantiles of a measure of the overview's metered cells. */
export function quantilesOf({ grid, rgb, weight }: Overview, measure: (rgb: Rgb) => Value): (share: number) => Value {
  return distribution(grid, measure(rgb), weight);
}

/** The mean over the metered cells of a value between 0 and 1. */
export function meanOf({ grid, weight }: Overview, value: Value): Value {
  return mean(grid, value.mul(weight)).div(mean(grid, weight).max(1e-6));
}

/** A value of the picture's pixels, at the centre of each cell. */
export function atCells({ shift }: Overview, size: Size, value: Value): Value {
  const centre = (axis: Axis, length: number): Value =>
    coordinate(axis)
      .mul(parameter(2 ** shift))
      .add(parameter((2 ** shift) >> 1))
      .min(parameter(length - 1));
  return sample(size, value, centre('x', size.width), centre('y', size.height));
}

/** A cut changes most cells by a good part of their brightness. A lamp or a passer-by changes few. */
function detectCut(grid: Size, now: Value, lit: Value): Value {
  const past = history(grid);
  past.keep(now);
  const tolerance = now
    .add(past.previous)
    .mul(0.07)
    .add(3 / 255);
  const changed = now.sub(past.previous).abs().ifLess(tolerance, 0, lit);
  return mean(grid, changed).ifLess(mean(grid, lit).mul(0.5), 0, 1);
}

function measureGrain(grid: Size, residual: Value, cut: Value): Record<'all' | 'fresh', Value> {
  const past = rasterHistory(grid);
  past.keep(residual);
  const change = residual.sub(past.previous.at()).mul(Math.SQRT1_2);
  return { all: residual.abs(), fresh: cut.max(startsClip()).ifLess(0.5, change, residual).abs() };
}

/** Samples a picture. `step` is the size of one of the source's codes. */
export function survey(
  size: Size,
  { rgb, shown, splitOf = split(rgb) }: Pixels,
  step: Value,
): { overview: Overview; noise: Noise } {
  let shift = 0;
  while (reducedGrid(size, shift).width * reducedGrid(size, shift).height > MOST_CELLS) shift++;
  const grid = reducedGrid(size, shift);

  // The patches are laid side by side on a grid of their own, filtered there, and read at their centres.
  const patches = { width: grid.width * PATCH.side, height: grid.height * PATCH.side };
  const [x, y] = (['x', 'y'] as const).map((axis) => {
    const cell = coordinate(axis)
      .add(0.5)
      .mul(1 / PATCH.side)
      .floor();
    const offset = coordinate(axis).sub(cell.mul(PATCH.side)).sub(1).mul(PATCH.spacing);
    const last = { x: size.width, y: size.height }[axis] - 1;
    return cell
      .mul(parameter(2 ** shift))
      .add(parameter((2 ** shift) >> 1))
      .add(offset)
      .clamp(0, parameter(last));
  });
  const [centreX, centreY] = (['x', 'y'] as const).map((axis) => coordinate(axis, { scale: PATCH.side, offset: 1 }));
  const filtered = (value: Value, centre: number): Value => {
    const weights = [constant(centre), constant(1)];
    return sample(
      patches,
      convolveAlong('x', convolveAlong('y', sample(size, value, x, y), weights), weights),
      centreX,
      centreY,
    );
  };
  const cell = each(rgb, (channel) =>
    filtered(channel, 1)
      .mul(1 / PATCH.side ** 2)
      .clamp(),
  );
  const unmasked = shown ? filtered(shown, 1).ifLess(PATCH.side ** 2 - 0.5, 0, 1) : 1;
  const lit = brightest(cell).ifLess(step.mul(0.25), 0, unmasked);
  const cut = detectCut(grid, luma(cell), lit);

  // Where the picture is clipped, so is its noise.
  const unclipped = brightest(cell).ifLess(0.98, lit, 0);
  const residual = (value: Value): Value => filtered(value, -2).mul(1 / MASK_MEDIAN);
  const noiseOf = (value: Value): Value =>
    smoothed({ cut }, distribution(grid, residual(value).abs(), unclipped)(0.5), NOISE_SMOOTHING);
  const grain = {
    ...measureGrain(grid, residual(splitOf.y), cut),
    pixel: sample(patches, sample(size, splitOf.y, x, y), centreX, centreY),
    level: filtered(splitOf.y, 1).mul(1 / PATCH.side ** 2),
  };

  return {
    overview: { grid, shift, rgb: cell, lit, weight: lit, grain, cut },
    noise: { luma: noiseOf(splitOf.y), chroma: noiseOf(splitOf.red.sub(splitOf.blue)) },
  };
}
