import type { Size } from '../frame/format.ts';
import { type Vector, vector } from '../graph/raster.ts';
import { mean, signedMean } from '../graph/statistics.ts';
import { constant, type Operand, type Value } from '../graph/value.ts';
import { type Equations, solve, textureOf } from './optical-flow.ts';

/** Texture, in variances of the noise: that which tells nothing of motion, and that from which a block counts by half. */
const [FAINT, AMPLE] = [0.005, 0.3];

/**
 * Once a frame: the motion of the whole picture, as a similarity. What is at `place`, counted from the picture's
 * centre in units of its longer side, was `displacementAt(camera, place)` further on in the frame before.
 */
export interface CameraMotion {
  /** The displacement of the centre. */
  readonly shift: Vector;
  /** The displacement outwards, one longer side from the centre. */
  readonly zoom: Value;
  /** The displacement clockwise, there. */
  readonly roll: Value;
}

export function displacementAt({ shift, zoom, roll }: CameraMotion, { x, y }: Vector): Vector {
  return { x: zoom.mul(x).sub(roll.mul(y)).add(shift.x), y: zoom.mul(y).add(roll.mul(x)).add(shift.y) };
}

/**
 * An iteration of reweighted least squares over the blocks at `place` on `grid`. A block counts as far as it has texture
 * and lies within about `tolerance` of `camera`, so things that move on their own drop out. `counts`, up to 1, scales that.
 */
export function refitCamera(
  camera: CameraMotion,
  grid: Size,
  place: Vector,
  block: Equations,
  tolerance: number,
  counts: Operand = 1,
): CameraMotion {
  const expected = displacementAt(camera, place);
  const found = solve(block, expected, FAINT);
  const off = vector((axis) => found[axis].sub(expected[axis]).mul(1 / tolerance));
  const texture = textureOf(block);
  const weight = texture.mul(counts).div(texture.add(AMPLE).mul(dot(off, off).add(1).squared()));
  const total = mean(grid, weight).add(1e-4);
  const average = (value: Value): Value => signedMean(grid, value.mul(weight)).div(total);

  const [centre, drift] = [place, off].map((own) => vector((axis) => average(own[axis])));
  const perSpread = constant(tolerance).div(average(dot(place, place)).sub(dot(centre, centre)).add(1e-2));
  const zoom = average(dot(place, off)).sub(dot(centre, drift)).mul(perSpread);
  const roll = average(cross(place, off)).sub(cross(centre, drift)).mul(perSpread);
  const shift = vector((axis) => drift[axis].mul(tolerance).add(camera.shift[axis]));
  return {
    shift: displacementAt(
      { shift, zoom, roll },
      vector((axis) => centre[axis].mul(-1)),
    ),
    zoom: camera.zoom.add(zoom),
    roll: camera.roll.add(roll),
  };
}

function dot(a: Vector, b: Vector): Value {
  return a.x.mul(b.x).add(a.y.mul(b.y));
}

function cross(a: Vector, b: Vector): Value {
  return a.x.mul(b.y).sub(a.y.mul(b.x));
}
