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

/** An image in the engine's own memory. */
export function scratch(grid: Size, content: Value[], rest: Partial<Image> = {}): Value<Image> {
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

/** 16 bits halve the memory traffic of floats. They span a little more than -1 to 1, as codes outside the range do. */
const HISTORY = { bytes: 2, zero: 32768, one: 26000 } as const;

/**
 * A value's pixels as the frame before left them; `keep` says what this frame leaves. With `shift` 1, the first pixel
 * of each 2x2 stands for all four.
 */
export function history(grid: Size, shift: 0 | 1 = 0): { readonly previous: Value; keep(value: Value): void } {
  const { bytes, zero, one } = HISTORY;
  const memory: Memory = {};
  const form = { bytes, memory, shiftX: shift, shiftY: shift };
  return {
    previous: fetch(scratch(grid, [], form), coordinate('x', { shift }), coordinate('y', { shift }))
      .sub(zero)
      .mul(1 / one),
    keep(value) {
      memory.next = scratch(grid, [value.mul(one).add(zero)], form);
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
