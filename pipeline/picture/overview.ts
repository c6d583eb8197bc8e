import type { Size } from '../frame/format.ts';
import { fetch, history, sample, store } from '../graph/image.ts';
import { distribution, mean, progress, remembered } from '../graph/statistics.ts';
import { coordinate, parameter, sum, type Value } from '../graph/value.ts';
import { brightest, each, luma, type Rgb, split } from './colour.ts';
import type { Pixels } from './planes.ts';

/** Enough for a 0.5% percentile, and few enough that measuring costs a few percent of a frame. */
const MOST_CELLS = 10_000;
/** Neighbouring pixels share chroma, and compression smears their noise, so a patch takes every second one. */
const PATCH = [-2, 0, 2];
/** Immerkaer's mask, which cancels edges and gradients, over the median of its size on white noise of sigma 1. */
const NOISE_MASK = [1, -2, 1, -2, 4, -2, 1, -2, 1].map((weight) => weight / (6 * 0.6745));
/** Seconds. */
const NOISE_SMOOTHING = 0.5;

/** A reduced copy of the picture, with one cell for each square of 2^shift pixels. Adaptive stages measure it. */
export interface Overview {
  readonly grid: Size;
  readonly shift: number;
  /** The mean of nine pixels around the cell's centre. */
  readonly rgb: Rgb;
  /** 0 for a cell of a black bar, else 1. */
  readonly lit: Value;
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

/** The quantiles of a measure of the overview's cells, black bars left out. */
export function quantilesOf({ grid, rgb, lit }: Overview, measure: (rgb: Rgb) => Value): (share: number) => Value {
  return distribution(grid, measure(rgb), lit);
}

function gridAt({ width, height }: Size, shift: number): Size {
  return { width: Math.ceil(width / 2 ** shift), height: Math.ceil(height / 2 ** shift) };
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

/** Samples a picture. `step` is the size of one of the source's codes. */
export function survey(
  size: Size,
  { rgb, splitOf = split(rgb) }: Pixels,
  step: Value,
): { overview: Overview; noise: Noise } {
  let shift = 0;
  while (gridAt(size, shift).width * gridAt(size, shift).height > MOST_CELLS) shift++;
  const grid = gridAt(size, shift);

  const [columns, rows] = (['x', 'y'] as const).map((axis) => {
    const last = { x: size.width, y: size.height }[axis] - 1;
    const centre = coordinate(axis)
      .mul(parameter(2 ** shift))
      .add(parameter((2 ** shift) >> 1));
    return PATCH.map((offset) => centre.add(offset).clamp(0, parameter(last)));
  });
  const patchOf = (value: Value): Value[] => rows.flatMap((y) => columns.map((x) => sample(size, value, x, y)));
  const cell = each(rgb, (channel) =>
    sum(patchOf(channel))
      .mul(1 / NOISE_MASK.length)
      .clamp(),
  );
  const lit = brightest(cell).ifLess(step.mul(0.25), 0, 1);
  const cut = detectCut(grid, luma(cell), lit);

  // Where the picture is clipped, so is its noise.
  const unclipped = brightest(cell).ifLess(0.98, lit, 0);
  const noiseOf = (value: Value): Value => {
    const residual = sum(patchOf(value).map((pixel, index) => pixel.mul(NOISE_MASK[index]))).abs();
    return smoothed({ cut }, distribution(grid, residual, unclipped)(0.5), NOISE_SMOOTHING);
  };
  const kept = (value: Value): Value => fetch(store(grid, value));
  return {
    overview: { grid, shift, rgb: each(cell, kept), lit: kept(lit), cut },
    noise: { luma: noiseOf(splitOf.y), chroma: noiseOf(splitOf.red.sub(splitOf.blue)) },
  };
}
