import type { Size } from '../frame/format.ts';
import { fetch, history, sample, store } from '../graph/image.ts';
import { distribution, mean, progress, remembered } from '../graph/statistics.ts';
import { coordinate, parameter, sum, type Value } from '../graph/value.ts';
import { brightest, each, luma, type Rgb } from './colour.ts';

/** Enough for a 0.5% percentile, and few enough that measuring costs a few percent of a frame. */
const MOST_CELLS = 10_000;

/** A reduced copy of the picture, with one cell for each square of 2^shift pixels. Adaptive stages measure it. */
export interface Overview {
  readonly grid: Size;
  readonly shift: number;
  /** The mean of 3x3 pixels at the cell's centre. */
  readonly rgb: Rgb;
  /** 0 for a cell of a black bar, else 1. */
  readonly lit: Value;
  /** Once a frame: 1 where the scene has just changed, else 0. */
  readonly cut: Value;
}

/** Follows `target` with a time constant in seconds, and jumps to it in the first frame and at a cut. */
export function smoothed({ cut }: Pick<Overview, 'cut'>, target: Value, seconds: number): Value {
  return remembered((previous) => previous.mix(target, progress(seconds).max(cut)));
}

function gridAt({ width, height }: Size, shift: number): Size {
  return { width: Math.ceil(width / 2 ** shift), height: Math.ceil(height / 2 ** shift) };
}

function detectCut(grid: Size, now: Value, lit: Value): Value {
  const past = history(grid);
  past.keep(now);
  const changed = now
    .sub(past.previous)
    .abs()
    .ifLess(
      now
        .add(past.previous)
        .mul(0.1)
        .add(3 / 255),
      0,
      lit,
    );
  return mean(grid, changed).ifLess(mean(grid, lit).mul(0.5), 0, 1);
}

/** Samples a picture: its overview, and the standard deviation of its luma noise. */
export function survey(size: Size, rgb: Rgb): { overview: Overview; noise: Value } {
  let shift = 0;
  while (gridAt(size, shift).width * gridAt(size, shift).height > MOST_CELLS) shift++;
  const grid = gridAt(size, shift);
  const kept = (value: Value): Value => fetch(store(grid, value));

  const [columns, rows] = (['x', 'y'] as const).map((axis) => {
    const last = { x: size.width, y: size.height }[axis] - 1;
    const centre = coordinate(axis)
      .mul(parameter(2 ** shift))
      .add(parameter((2 ** shift) >> 1))
      .min(parameter(last - 1));
    return [-1, 0, 1].map((offset) => centre.add(offset).max(0));
  });
  const patch = rows.flatMap((y) => columns.map((x) => each(rgb, (channel) => sample(size, channel, x, y))));
  const cell = each(rgb, (_, index) => sum(patch.map((pixel) => pixel[index])).mul(1 / patch.length));
  const lit = brightest(cell).ifLess(0.5 / 255, 0, 1);
  const cut = detectCut(grid, luma(cell), lit);

  // Immerkaer's mask cancels edges and gradients. On white noise the median of its size is 6 * 0.6745 sigma.
  const mask = [1, -2, 1, -2, 4, -2, 1, -2, 1];
  const residual = sum(patch.map((pixel, index) => luma(pixel).mul(mask[index] / (6 * 0.6745)))).abs();
  const noise = smoothed({ cut }, distribution(grid, residual, lit)(0.5), 0.5);
  return { overview: { grid, shift, rgb: each(cell, kept), lit: kept(lit), cut }, noise };
}
