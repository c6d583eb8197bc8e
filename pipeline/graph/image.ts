import type { Size } from '../frame/format.ts';
import { isPerPixel, pixelNodes, rewrite } from './traverse.ts';
import {
  type Axis,
  type Coordinate,
  coordinate,
  type Image,
  type Memory,
  type Operand,
  toValue,
  Value,
} from './value.ts';

function scratch(grid: Size, content: Value[], rest: Partial<Image> = {}): Value<Image> {
  return new Value(
    { op: 'image', home: 'scratch', grid, channels: 1, bytes: 4, shiftX: 0, shiftY: 0, ...rest },
    content,
  );
}

/** Keeps a value in memory, so that later passes can fetch it at any position. */
export function store(grid: Size, value: Value): Value<Image> {
  return scratch(grid, [value]);
}

/** Numbers from the host, row by row. */
export function table(grid: Size, numbers: Float32Array): Value<Image> {
  return scratch(grid, [], { table: numbers });
}

/**
 * A sample at whole-number indices, by default this pixel's. An index outside the image takes the nearest sample,
 * except that a bare `coordinate` with a shift under 2 must stay inside.
 */
export function fetch(
  image: Value<Image>,
  x: Operand = coordinate('x'),
  y: Operand = coordinate('y'),
  channel = 0,
): Value {
  return new Value({ op: 'fetch', channel }, [image, toValue(x), toValue(y)]);
}

/** A value's pixels as the frame before left them: `keep` says what this frame leaves, between 0 and 1. */
export function history(grid: Size): { readonly previous: Value; keep(value: Value): void } {
  // 16 bits halve the memory traffic of floats and still hold a 16-bit source.
  const [bytes, top] = [2, 65535] as const;
  const memory: Memory = {};
  return {
    previous: fetch(scratch(grid, [], { bytes, memory })).mul(1 / top),
    keep(value) {
      memory.next = scratch(grid, [value.mul(top)], { bytes, memory });
    },
  };
}

/** The index that runs from the end of a side of this length to its start. */
export function backwards(axis: Axis, length: number): Value {
  return coordinate(axis, { scale: -1, offset: length - 1 });
}

function compose({ scale, offset, shift }: Coordinate, position: Value): Value {
  if (position.is('coordinate') && position.operation.shift === 0) {
    const inner = position.operation;
    return coordinate(inner.axis, { scale: inner.scale * scale, offset: inner.offset * scale + offset, shift });
  }
  const index = position.mul(scale).add(offset);
  return shift === 0 ? index : index.mul(2 ** -shift).floor();
}

/** A value of `grid`, seen from another grid at (x, y). Per-pixel arithmetic moves there; a filter's result is stored. */
export function sample(grid: Size, value: Value, x: Value, y: Value): Value {
  if (pixelNodes([value]).some((node) => node.is('shift'))) return fetch(store(grid, value), x, y);
  const moved = (node: Value): Value =>
    node.is('coordinate') ? compose(node.operation, { x, y }[node.operation.axis]) : node;
  return rewrite([value], moved, isPerPixel)[0];
}

/** An image with one sample for each square of 2^shift pixels, interpolated to every pixel. */
export function enlarge(image: Value<Image>, shift: number): Value {
  const cell = 2 ** shift;
  if (cell === 1) return fetch(image);
  const [x, y] = (['x', 'y'] as const).map((axis) => {
    const [before, after] = [-cell / 2, cell / 2].map((offset) => coordinate(axis, { offset, shift }));
    const share = coordinate(axis)
      .mul(1 / cell)
      .add(0.5 / cell - 0.5)
      .sub(before);
    // Arithmetic on a coordinate makes a general index, which may leave the image.
    return shift < 2 ? { before: before.max(0), after: after.max(0), share } : { before, after, share };
  });
  const column = (at: Value): Value => fetch(image, at, y.before).mix(fetch(image, at, y.after), y.share);
  return column(x.before).mix(column(x.after), x.share);
}
