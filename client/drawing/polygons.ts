import type { Size } from '../../pipeline/frame/format.ts';
import {
  boxAround,
  CORNERS,
  type Figure,
  type Handle,
  inside,
  middleOf,
  minus,
  ORIGIN,
  type Pixel,
  plus,
  type Shape,
  shifted,
  type Values,
} from './figure.ts';

type Polygon = readonly Pixel[];

/** A parameter of the kind `points`, and its value. */
export interface Points {
  readonly name: string;
  readonly text: string;
  readonly unit: 'px' | '%';
}

/** In percent, enough for steps of one pixel in the widest picture. */
const DECIMALS = { px: 1, '%': 3 };
/** The sine of the least bend of a corner. The stage allows half of it, which leaves room for rounding. */
const LEAST_BEND = 0.02;
/** In pixels. Rounding would bend a shorter edge too much. */
const SHORTEST_EDGE = 8;

/** Reads the text into pixels, and writes pixels back as it. */
function codec({ name, text, unit }: Points, size: Size): [Polygon[], (polygons: readonly Polygon[]) => Values] {
  const [across, down] = unit === '%' ? [size.width / 100, size.height / 100] : [1, 1];
  const read = (polygon: string): Polygon =>
    [...polygon.matchAll(/([-\d.]+)\s*,\s*([-\d.]+)/g)].map(([, x, y]) => ({ x: +x * across, y: +y * down }));
  const round = (value: number): number => Number(value.toFixed(DECIMALS[unit]));
  const write = (polygon: Polygon): string => polygon.map(({ x, y }) => [x / across, y / down].map(round)).join(' ');
  const polygons = text.split(';').map(read);
  return [polygons.filter(({ length }) => length > 0), (all) => ({ [name]: all.map(write).join('; ') })];
}

/** Any number of polygons, of any number of corners. */
export function polygonsFigure(points: Points, size: Size): Figure {
  const [polygons, write] = codec(points, size);

  function shapeOf(outline: Polygon, place: number): Shape {
    const replace = (changed: Polygon): Values => write(polygons.with(place, changed));
    const name = `Polygon ${place + 1}`;
    const removal = { label: 'Delete the polygon', values: write(polygons.toSpliced(place, 1)) };
    const handles = outline.flatMap((at, index): Handle[] => {
      const between = middleOf([at, outline[(index + 1) % outline.length]]);
      return [
        {
          label: `${name}, corner ${index + 1}`,
          kind: 'corner',
          at,
          move: (by) => replace(outline.with(index, inside(plus(at, by), size))),
          // A triangle stays, since a key that was meant for one corner must not uncover all of it.
          removal:
            outline.length > 3
              ? { label: 'Delete the corner', values: replace(outline.toSpliced(index, 1)) }
              : undefined,
        },
        {
          label: `${name}, add a corner after ${index + 1}`,
          kind: 'insert',
          at: between,
          becomes: `${name}, corner ${index + 2}`,
          move: (by) => replace(outline.toSpliced(index + 1, 0, inside(plus(between, by), size))),
        },
      ];
    });
    const move = (by: Pixel): Values => replace(shifted(outline, by, size));
    const middle: Handle = { label: name, kind: 'middle', at: middleOf(outline), move, removal };
    return { look: 'hidden', outline, handles: [middle, ...handles] };
  }

  return {
    shapes: polygons.map(shapeOf),
    hint: 'Drag across the picture for a new polygon. The dot on an edge adds a corner.',
    create: (from, to) => write([...polygons, boxAround([from, to])]),
    next: `Polygon ${polygons.length + 1}`,
  };
}

function isConvexAndClockwise(corners: Polygon): boolean {
  const edges = corners.map((corner, index) => minus(corners[(index + 1) % 4], corner));
  return edges.every((edge, index) => {
    const next = edges[(index + 1) % 4];
    const [length, nextLength] = [edge, next].map(({ x, y }) => Math.hypot(x, y));
    return length >= SHORTEST_EDGE && edge.x * next.y - edge.y * next.x >= LEAST_BEND * length * nextLength;
  });
}

/** The four corners of a flat thing, which cannot cross. Without a value they are the picture's own. */
export function cornersFigure(points: Points, size: Size): Figure {
  const [[outline = boxAround([ORIGIN, { x: size.width, y: size.height }])], write] = codec(points, size);
  const checked = (corners: Polygon): Values | undefined =>
    isConvexAndClockwise(corners) ? write([corners]) : undefined;
  const handles = outline.map((corner, index): Handle => {
    // A typed corner may lie outside the picture, where its handle could not be reached.
    const at = inside(corner, size);
    const move = (by: Pixel): Values | undefined => checked(outline.with(index, inside(plus(at, by), size)));
    return { label: CORNERS[index], kind: 'corner', at, move };
  });
  const middle: Handle = {
    label: 'All four corners',
    kind: 'middle',
    at: inside(middleOf(outline), size),
    move: (by) => write([shifted(outline, by, size)]),
  };
  return {
    shapes: [{ look: 'kept', outline, handles: [middle, ...handles] }],
    hint: 'Put a handle on each corner of the thing to straighten.',
    create: (from, to) => checked(boxAround([from, to])),
  };
}
