import type { Size } from '../frame/format.ts';
import { boxMean } from '../graph/convolution.ts';
import { Raster, type Vector, vector } from '../graph/raster.ts';
import { constant, coordinate, parameter, sum, type Value } from '../graph/value.ts';

/** The furthest displacement that is tried. Each candidate costs a sweep over the level. */
const SEARCH_RANGE = { x: 3, y: 2 };
/** The radius of the window that is matched. A smaller one follows smaller things, and errs more often. */
const WINDOW = 2;
/** The share by which a cost grows for each pixel of displacement, so that noise on a wall finds no motion. */
const RELUCTANCE = 0.4;
/** In sigmas of the noise. It keeps a perfect match from outweighing its neighbours without bound. */
const LEAST_COST = 0.03;

/** One size of a frame's brightness, and of the frame before. */
export interface Level {
  readonly grid: Size;
  readonly now: Raster;
  readonly before: Raster;
  /** Once a frame: the factor that brings this level's noise to a fixed size. */
  readonly perNoise: Value;
}

/**
 * Block matching: where the window around each pixel was in the frame before. Each candidate displacement costs its
 * window's mean absolute difference. The result is a soft argmin, the candidates' mean by the inverse eighth power of
 * their costs, so it lies between pixels and cannot flip on rounding. The costs are one tall image, with a band of rows
 * for each candidate, which keeps the graph small.
 */
export function searchBlocks({ grid, now, before, perNoise }: Level): Vector {
  const count = vector((axis) => 2 * SEARCH_RANGE[axis] + 1);
  const bandRows = grid.height + 2 * WINDOW;
  const band = parameter(bandRows);
  const quotient = (whole: Value, by: Value): Value => whole.add(0.5).div(by).floor();
  const candidate = quotient(coordinate('y'), band);
  const y = coordinate('y').sub(candidate.mul(band)).sub(WINDOW);
  const row = quotient(candidate, constant(count.x));
  const [dx, dy] = [candidate.sub(row.mul(count.x)).sub(SEARCH_RANGE.x), row.sub(SEARCH_RANGE.y)];

  const difference = now.at(coordinate('x'), y).sub(before.at(coordinate('x').add(dx), y.add(dy)));
  const reluctance = dx.squared().add(dy.squared()).sqrt().mul(RELUCTANCE).add(1);
  const cost = boxMean(difference.abs(), WINDOW).mul(perNoise).add(LEAST_COST).mul(reluctance);
  const merit = constant(1).div(cost.min(1e4)).squared().squared().squared();
  const merits = new Raster({ width: grid.width, height: bandRows * count.x * count.y }, merit);

  const candidates = Array.from({ length: count.x * count.y }, (_, index) => ({
    x: (index % count.x) - SEARCH_RANGE.x,
    y: Math.floor(index / count.x) - SEARCH_RANGE.y,
    merit: merits.at(coordinate('x'), coordinate('y').add(parameter(index * bandRows + WINDOW))),
  }));
  const totals = vector((axis) =>
    [...Map.groupBy(candidates, (own) => own[axis])].map(([by, line]) => ({
      by,
      total: sum(line.map((own) => own.merit)),
    })),
  );
  const all = sum(totals.y.map(({ total }) => total));
  return vector((axis) => sum(totals[axis].map(({ by, total }) => total.mul(by))).div(all));
}
