import type { Size } from '../frame/format.ts';
import { fetch, scratch } from './image.ts';
import {
  type Axis,
  type Bounds,
  constant,
  coordinate,
  type Image,
  type Memory,
  type Operand,
  sum,
  type Value,
} from './value.ts';

/** Even, so that the middle of a range has a code of its own. */
const TOP_CODE = 65534;

/** A position or a displacement, in pixels. */
export type Vector<Part = Value> = Readonly<Record<Axis, Part>>;

export function vector<Part>(part: (axis: Axis) => Part): Vector<Part> {
  return { x: part('x'), y: part('y') };
}

/** The weights of an even number of samples, for a position that lies `after` pixels past the last of their first half. */
export type Interpolator = (after: Value) => Value[];

export const linear: Interpolator = (after) => [constant(1).sub(after), after];

/** Keys's cubic. `sharpness` 0.5 gives Catmull and Rom's spline, and more keeps more of the finest detail. */
export function cubic(sharpness: Operand): Interpolator {
  return (after) => {
    const before = constant(1).sub(after);
    const lobe = after.mul(after.sub(1)).mul(sharpness);
    const [first, last] = [lobe.mul(before), lobe.mul(after)];
    const step = after.mul(after).mul(after.mul(-2).add(3));
    return [first, constant(1).sub(step).sub(last), step.sub(first), last];
  };
}

/** One channel in memory, which later passes can read anywhere. A position outside it takes the nearest sample. */
export class Raster {
  readonly image: Value<Image>;
  readonly #range?: Bounds;

  /** With a `range`, values are clamped to it and held in 16 bits, which halves the memory traffic of floats. */
  constructor(grid: Size, value: Value | undefined, range?: Bounds, memory?: Memory) {
    const [low, high] = range ?? [0, TOP_CODE];
    const perUnit = TOP_CODE / (high - low);
    const content =
      value && range
        ? value
            .mul(perUnit)
            .add(-low * perUnit)
            .clamp(0, TOP_CODE)
        : value;
    this.image = scratch(grid, content ? [content] : [], { bytes: range ? 2 : 4, ...(memory && { memory }) });
    this.#range = range;
  }

  #decoded(code: Value): Value {
    const [low, high] = this.#range ?? [0, TOP_CODE];
    return code.mul((high - low) / TOP_CODE).add(low);
  }

  /** The sample at whole-number indices, by default this pixel's. */
  at(x?: Operand, y?: Operand): Value {
    return this.#decoded(fetch(this.image, x, y));
  }

  /** Seen from a finer grid: the sample for the square of 2^shift pixels that this pixel lies in. */
  over(shift: number): Value {
    return this.at(coordinate('x', { shift }), coordinate('y', { shift }));
  }

  /** The sample a fixed number of pixels from this one. Unlike `shift`, it need not treat both directions alike. */
  beside(x: number, y: number): Value {
    // Arithmetic on a coordinate makes a general index, which may leave the image.
    const index = (axis: Axis, offset: number): Value =>
      offset ? coordinate(axis, { offset }).max(0) : coordinate(axis);
    return this.at(index('x', x), index('y', y));
  }

  /**
   * The value at this pixel's position plus a vector, interpolated. A vector that is the same in each block of 8x2
   * pixels lets the CPU engine load rows, and any other makes it gather.
   */
  displaced(by: Vector, interpolator: Interpolator): Value {
    const taps = vector((axis) => {
      const whole = by[axis].floor();
      return interpolator(by[axis].sub(whole)).map((weight, tap, { length }) => ({
        weight,
        index: coordinate(axis, { offset: tap + 1 - length / 2 }).add(whole),
      }));
    });
    const column = (x: Value): Value => sum(taps.y.map(({ index, weight }) => fetch(this.image, x, index).mul(weight)));
    return this.#decoded(sum(taps.x.map(({ index, weight }) => column(index).mul(weight))));
  }

  /** The sample nearest to this pixel's position plus a vector. */
  nearest(by: Vector): Value {
    const { x, y } = vector((axis) => coordinate(axis).add(by[axis].add(0.5).floor()));
    return this.at(x, y);
  }
}

/** A raster as the frame before left it. `keep` says what this frame leaves, and returns that for later passes. */
export function rasterHistory(grid: Size, range?: Bounds): { readonly previous: Raster; keep(value: Value): Raster } {
  const memory: Memory = {};
  return {
    previous: new Raster(grid, undefined, range, memory),
    keep(value) {
      const kept = new Raster(grid, value, range, memory);
      memory.next = kept.image;
      return kept;
    },
  };
}
