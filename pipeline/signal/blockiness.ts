import { sample } from '../graph/image.ts';
import { mean } from '../graph/statistics.ts';
import { vector } from '../graph/raster.ts';
import { coordinate, parameter, sum, type Value } from '../graph/value.ts';
import { split } from './colour.ts';
import { smoothed } from './overview.ts';
import type { Signal } from './signal.ts';

/** JPEG and MPEG transform blocks of this side, and the blocks of later codecs start on the same grid. */
export const CODEC_BLOCK = 8;
/** A step of more than this is an edge of the picture's own. */
const LARGEST_STEP = 16 / 255;
/** Seconds. */
const SMOOTHING = 0.5;

/**
 * Once a frame: by how much the steps across the borders of a codec's blocks exceed the steps beside them, on average.
 * One border of each direction is measured for each cell of the overview.
 */
export function blockiness({ size, overview, rgb, splitOf = split(rgb) }: Signal): Value {
  const last = { x: size.width - 1, y: size.height - 1 };
  const corner = vector((axis) =>
    coordinate(axis)
      .mul(parameter(2 ** overview.shift / CODEC_BLOCK))
      .floor()
      .mul(CODEC_BLOCK),
  );
  const excesses = (['x', 'y'] as const).map((across) => {
    const [a, b, c, d] = [-2, -1, 0, 1].map((offset) => {
      const { x, y } = vector((axis) =>
        corner[axis].add(axis === across ? CODEC_BLOCK + offset : 3).min(parameter(last[axis])),
      );
      return sample(size, splitOf.y, x, y);
    });
    const [before, border, after] = [b.sub(a), c.sub(b), d.sub(c)].map((step) => step.abs());
    const beside = before.add(after).mul(0.5);
    return border
      .max(before)
      .max(after)
      .ramp(LARGEST_STEP, LARGEST_STEP / 2)
      .mul(border.sub(beside));
  });
  const excess = mean(
    overview.grid,
    sum(excesses)
      .mul(0.25 / LARGEST_STEP)
      .add(0.5),
  )
    .sub(0.5)
    .mul(2 * LARGEST_STEP);
  return smoothed(overview, excess, SMOOTHING).max(0);
}
