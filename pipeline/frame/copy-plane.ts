import { type Plane, type PlaneShape, rowBytes } from './format.ts';

/** Contiguous bytes, and where in a target they go. */
export interface Copy {
  readonly from: Uint8Array;
  readonly offset: number;
}

export function copyInto(target: Uint8Array, copies: readonly Copy[]): void {
  const bytes = Buffer.from(target.buffer, target.byteOffset, target.length);
  // `fill` is a plain memcpy. `set` and `copy` move shared memory a word at a time, at half the speed.
  for (const { from, offset } of copies) if (from.length > 0) bytes.fill(from, offset, offset + from.length);
}

/** A plane as few copies as the two strides allow. */
export function planeCopies({ data, stride }: Plane, toStride: number, shape: PlaneShape, start = 0): Copy[] {
  const rowsAtOnce = stride === toStride ? shape.height : 1;
  return Array.from({ length: shape.height / rowsAtOnce }, (_, y) => ({
    from: data.subarray(y * stride, (y + rowsAtOnce - 1) * stride + rowBytes(shape)),
    offset: start + y * toStride,
  }));
}

export function copyPlane(source: Plane, target: Plane, shape: PlaneShape): void {
  copyInto(target.data, planeCopies(source, target.stride, shape));
}
