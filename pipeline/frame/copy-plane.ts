import { type Plane, type PlaneShape, rowBytes } from './format.ts';

export function copyBytes(from: Uint8Array, to: Uint8Array): void {
  // `fill` is a plain memcpy. `set` and `copy` move shared memory a word at a time, at half the speed.
  if (from.length > 0) Buffer.from(to.buffer, to.byteOffset, from.length).fill(from);
}

/** A plane as few runs of bytes as the two strides allow, each with its offset in the target. */
export function planeRuns(
  { data, stride }: Plane,
  toStride: number,
  shape: PlaneShape,
): { from: Uint8Array; offset: number }[] {
  const rowsAtOnce = stride === toStride ? shape.height : 1;
  return Array.from({ length: shape.height / rowsAtOnce }, (_, y) => ({
    from: data.subarray(y * stride, (y + rowsAtOnce - 1) * stride + rowBytes(shape)),
    offset: y * toStride,
  }));
}

export function copyPlane(source: Plane, target: Plane, shape: PlaneShape): void {
  for (const { from, offset } of planeRuns(source, target.stride, shape)) copyBytes(from, target.data.subarray(offset));
}
