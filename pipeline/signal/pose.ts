/** Where a part of a reference frame lies in this frame: shifted, rolled and zoomed about its own centre. */
import { type Vector, vector } from '../graph/raster.ts';
import { constant, coordinate, parameter, type Value } from '../graph/value.ts';
import { type CameraMotion, displacementAt } from './camera-motion.ts';

/** In pixels. */
export type Region = Readonly<Record<'x' | 'y' | 'width' | 'height', number>>;

/** Its lengths are in pixel heights, so that a roll does not shear pixels that are not square. */
export type Pose = CameraMotion;

export function poseOf(part: (of: (pose: Pose) => Value) => Value): Pose {
  return {
    shift: vector((axis) => part((pose) => pose.shift[axis])),
    zoom: part((pose) => pose.zoom),
    roll: part((pose) => pose.roll),
  };
}

export function atRest(): Pose {
  return poseOf(() => constant(0));
}

/** The region of the reference that poses refer to. Points are in pixels from the frame's top left corner. */
export class Template {
  readonly region: Region;
  /** A pixel's sides, in pixel heights. */
  readonly pixel: Vector<number>;
  /** The region's sides, in pixel heights. */
  readonly sides: Vector<number>;
  readonly longerSide: number;

  constructor(region: Region, pixelAspect: number) {
    this.region = region;
    this.pixel = { x: pixelAspect, y: 1 };
    this.sides = { x: region.width * pixelAspect, y: region.height };
    this.longerSide = Math.max(this.sides.x, this.sides.y);
  }

  /** Seen from the region's grid that is reduced by `shift`, with `border` cells around it: each cell's centre. */
  centres(shift: number, border = 0): Vector {
    const cell = 2 ** shift;
    return vector((axis) =>
      coordinate(axis)
        .mul(cell)
        .add(parameter(this.region[axis] + (0.5 - border) * cell)),
    );
  }

  /** A point from the region's centre, in units of its longer side. */
  place(point: Vector): Vector {
    return vector((axis) => {
      const start = this.region[axis] * this.pixel[axis] + this.sides[axis] / 2;
      return point[axis].mul(parameter(this.pixel[axis] / this.longerSide)).add(parameter(-start / this.longerSide));
    });
  }

  /** Where a point of the reference lies in this frame. */
  locate(pose: Pose, point: Vector): Vector {
    const by = displacementAt(pose, this.place(point));
    return vector((axis) => by[axis].mul(parameter(1 / this.pixel[axis])).add(point[axis]));
  }

  /** The pose that first moves the reference by `correction`, and then by `pose`. */
  corrected(pose: Pose, correction: Pose): Pose {
    const perSide = parameter(1 / this.longerSide);
    const carried = (from: Vector, by: Vector): Vector => {
      const moved = displacementAt(
        { ...pose, shift: from },
        vector((axis) => by[axis].mul(perSide)),
      );
      return vector((axis) => moved[axis].add(by[axis]));
    };
    const { x: zoom, y: roll } = carried({ x: pose.zoom, y: pose.roll }, { x: correction.zoom, y: correction.roll });
    return { shift: carried(pose.shift, correction.shift), zoom, roll };
  }
}
