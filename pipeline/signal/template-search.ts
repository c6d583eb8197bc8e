/**
 * Template matching, for the shift of a whole region in whole pixels. A lattice of points votes on each candidate, and
 * no vote weighs more than 1, so a thing with strong edges counts only by its area. The work is one tall image, with a
 * band of candidates for each row of the lattice, which keeps the graph small.
 */
import type { Size } from '../frame/format.ts';
import { Raster, type Vector, vector } from '../graph/raster.ts';
import { extremes, mean } from '../graph/statistics.ts';
import { coordinate, parameter, sum, type Value } from '../graph/value.ts';

/** More points are steadier in noise, and take longer to compile. */
const LATTICE: Size = { width: 20, height: 12 };
/** What the furthest candidate costs extra, as a share and outright, so that a wall or a fence finds the nearest match. */
const RELUCTANCE = { share: 0.2, outright: 0.003 };
/** Candidates whose costs are this close to the least share the result, so that it cannot flip on rounding. */
const TIE = 3e-4;

export interface Search {
  readonly grid: Size;
  /** In units of the noise, and with no mean. */
  readonly template: Raster;
  /** The same of the picture to search, with a border of `reach` pixels around the template's grid. */
  readonly surroundings: Raster;
  readonly reach: number;
  /** How far a pixel of the template counts, from 0 to 1. */
  weightAt(x: Value, y: Value): Value;
}

/** Once a frame: how far from the middle of its surroundings the template fits best. */
export function searchTemplate({ grid, template, surroundings, reach, weightAt }: Search): Vector {
  const side = 2 * reach + 1;
  const row = coordinate('y').add(0.5).div(side).floor();
  const y = row
    .add(0.5)
    .mul(parameter(grid.height / LATTICE.height))
    .add(1e-3)
    .floor();
  const votes = Array.from({ length: LATTICE.width }, (_, column) => {
    const x = parameter(Math.floor(((column + 0.5) * grid.width) / LATTICE.width));
    const wanted = template.at(x, y);
    const found = surroundings.at(coordinate('x').add(x), coordinate('y').sub(row.mul(side)).add(y));
    const error = found.sub(wanted).squared();
    return error.div(found.squared().add(wanted.squared()).mul(0.5).add(error).add(1)).mul(weightAt(x, y));
  });
  const bands = new Raster({ width: side, height: side * LATTICE.height }, sum(votes));

  const candidates = { width: side, height: side };
  const shift = vector((axis) => coordinate(axis).sub(reach));
  const distance = shift.x.squared().add(shift.y.squared()).sqrt().div(reach);
  const rows = Array.from({ length: LATTICE.height }, (_, at) =>
    bands.at(coordinate('x'), coordinate('y').add(at * side)),
  );
  const mismatch = sum(rows).mul(0.5 / (LATTICE.width * LATTICE.height));
  const reluctant = mismatch.mul(RELUCTANCE.share).add(RELUCTANCE.outright).mul(distance).add(mismatch);
  const cost = new Raster(candidates, reluctant).at();
  const isBest = cost.sub(extremes(candidates, cost).lowest).ramp(TIE, 0);
  const total = mean(candidates, isBest);
  return vector((axis) => mean(candidates, coordinate(axis).div(side).mul(isBest)).div(total).mul(side).sub(reach));
}
