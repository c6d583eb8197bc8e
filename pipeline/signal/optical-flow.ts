/**
 * A step of Lucas and Kanade's method. Near a guess, brightness is taken to change in a line with the displacement, so
 * each pixel gives one equation for it, and a window's equations are solved by least squares.
 */
import type { Size } from '../frame/format.ts';
import { boxMean } from '../graph/convolution.ts';
import { inCell } from '../graph/pyramid.ts';
import { linear, Raster, type Vector } from '../graph/raster.ts';
import { constant, type Value } from '../graph/value.ts';
import type { Level } from './block-search.ts';

/** A central difference is 0.5. A little less makes the step longer, as noise in the slopes makes it too short. */
const SLOPE = 0.48;
/** A pixel counts less for its squared error, as where it was hidden, and for its squared slope, so that no one edge decides. */
const DAMPING = { error: 0.04, steepness: 0.02 };

/** A window's normal equations: the structure tensor [xx xy; xy yy], times the displacement, is [x y]. */
export type Equations = Readonly<Record<'xx' | 'xy' | 'yy' | 'x' | 'y', Value>>;

/** The equations of the window of this radius around each pixel. */
export function equationsNear({ now, before, perNoise }: Level, guess: Vector, radius: number): Equations {
  const slope = (x: number, y: number): Value => now.beside(x, y).sub(now.beside(-x, -y)).mul(perNoise.mul(SLOPE));
  const [gx, gy] = [slope(1, 0), slope(0, 1)];
  const error = now.at().sub(before.displaced(guess, linear)).mul(perNoise);
  const target = gx.mul(guess.x).add(gy.mul(guess.y)).add(error);
  const steepness = gx.squared().add(gy.squared());
  const weight = constant(1).div(error.squared().mul(DAMPING.error).add(steepness.mul(DAMPING.steepness)).add(1));
  const [wx, wy] = [gx.mul(weight), gy.mul(weight)];
  const [xx, xy, yy, x, y] = [wx.mul(gx), wx.mul(gy), wy.mul(gy), wx.mul(target), wy.mul(target)].map((product) =>
    boxMean(product, radius),
  );
  return { xx, xy, yy, x, y };
}

/**
 * The displacement. In a direction whose texture is fainter than `faint` it stays at `prior`, as it must along an edge
 * or on a wall (Tikhonov's regularisation).
 */
export function solve({ xx, xy, yy, x, y }: Equations, prior: Vector, faint: number): Vector {
  const [restX, restY] = [x.sub(xx.mul(prior.x)).sub(xy.mul(prior.y)), y.sub(xy.mul(prior.x)).sub(yy.mul(prior.y))];
  const [pullX, pullY] = [xx.mul(restX).add(xy.mul(restY)), xy.mul(restX).add(yy.mul(restY))];
  const trace = xx.add(yy);
  // The share of the trace keeps the determinant clear of rounding along a strong edge.
  const diagonal = trace
    .squared()
    .mul(1e-3)
    .add(faint ** 2)
    .add(xy.squared());
  const [a, b, c] = [xx.squared().add(diagonal), xy.mul(trace), yy.squared().add(diagonal)];
  const inverse = constant(1).div(a.mul(c).sub(b.squared()));
  return {
    x: c.mul(pullX).sub(b.mul(pullY)).mul(inverse).add(prior.x),
    y: a.mul(pullY).sub(b.mul(pullX)).mul(inverse).add(prior.y),
  };
}

/** The window's texture in the direction where it has least: about the tensor's smaller eigenvalue. */
export function textureOf({ xx, xy, yy }: Equations): Value {
  return xx.mul(yy).sub(xy.squared()).div(xx.add(yy).add(1e-3)).max(0);
}

/** By how much the window's mean squared error rises at this distance from its best displacement. */
export function errorAt({ xx, xy, yy }: Equations, { x, y }: Vector): Value {
  return xx.mul(x.squared()).add(yy.mul(y.squared())).add(xy.mul(x).mul(y).mul(2));
}

/** Seen from the reduced grid: the equations at the centre of each cell. */
export function atCentres(grid: Size, { xx, xy, yy, x, y }: Equations, shift: number): Equations {
  const centre = 2 ** (shift - 1);
  const at = (value: Value): Value => inCell(grid, new Raster(grid, value).at(), shift, centre, centre);
  return { xx: at(xx), xy: at(xy), yy: at(yy), x: at(x), y: at(y) };
}
