import { type Plane, type PlaneShape, rowBytes } from './frame/format.ts';

export function copyPlane(from: Plane, to: Plane, shape: PlaneShape): void {
  const bytes = rowBytes(shape);
  if (from.stride === to.stride) return to.data.set(from.data.subarray(0, from.stride * (shape.height - 1) + bytes));
  for (let y = 0; y < shape.height; y++) {
    to.data.set(from.data.subarray(y * from.stride, y * from.stride + bytes), y * to.stride);
  }
}
