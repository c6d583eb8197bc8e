/** Reduced grids, which have a cell for each square of 2^shift pixels. */
import type { Size } from '../frame/format.ts';
import { sample } from './image.ts';
import { type Axis, coordinate, parameter, sum, type Value } from './value.ts';

export function reducedGrid({ width, height }: Size, shift: number): Size {
  return { width: Math.ceil(width / 2 ** shift), height: Math.ceil(height / 2 ** shift) };
}

/** Seen from the reduced grid: the pixel at this column and row of each cell, or the nearest that there is. */
export function inCell(size: Size, value: Value, shift: number, column = 0, row = 0): Value {
  const scale = 2 ** shift;
  const index = (axis: Axis, offset: number, length: number): Value => {
    const wanted = coordinate(axis, { scale, offset });
    return offset > (length - 1) % scale ? wanted.min(parameter(length - 1)) : wanted;
  };
  return sample(size, value, index('x', column, size.width), index('y', row, size.height));
}

/** Seen from the reduced grid: each cell's pixels, row by row. */
export function cellPixels(size: Size, value: Value, shift: number): Value[] {
  return Array.from({ length: 4 ** shift }, (_, at) => inCell(size, value, shift, at % 2 ** shift, at >> shift));
}

export function cellMean(size: Size, value: Value, shift: number): Value {
  return sum(cellPixels(size, value, shift)).mul(4 ** -shift);
}
