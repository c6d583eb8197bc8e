import type { Size } from '../../pipeline/frame/format.ts';
import {
  boxAround,
  clamp,
  CORNERS,
  type Figure,
  type Handle,
  inside,
  middleOf,
  type Pixel,
  shifted,
  type Values,
} from './figure.ts';

/** In pixels. A drag stops here, so that a slip cannot leave a picture too small to encode. */
const SHORTEST_SIDE = 16;
const EDGES = ['Top edge', 'Right edge', 'Bottom edge', 'Left edge'];

/** `x`, `y`, `width` and `height`, in whole pixels. A width or height of 0 reaches the picture's edge. */
export function rectangleFigure(values: Values, size: Size): Figure {
  const [x, y, width, height] = ['x', 'y', 'width', 'height'].map((key) => Number(values[key]));
  const start = inside({ x, y }, size);
  const end = inside({ x: x + (width || Infinity), y: y + (height || Infinity) }, size);
  const outline = boxAround([start, end]);

  function write(points: readonly Pixel[]): Values {
    const [from, , to] = boxAround(
      points.map((each) => inside({ x: Math.round(each.x), y: Math.round(each.y) }, size)),
    );
    return {
      ...from,
      width: width === 0 && to.x === size.width ? 0 : to.x - from.x,
      height: height === 0 && to.y === size.height ? 0 : to.y - from.y,
    };
  }

  /** Moves the sides with these numbers, counted clockwise from the top. */
  function resize(sides: readonly number[], by: Pixel): Values {
    const near = (side: number, axis: keyof Pixel): number =>
      sides.includes(side) ? clamp(start[axis] + by[axis], 0, end[axis] - SHORTEST_SIDE) : start[axis];
    const far = (side: number, axis: keyof Pixel): number =>
      sides.includes(side) ? Math.max(end[axis] + by[axis], start[axis] + SHORTEST_SIDE) : end[axis];
    return write([
      { x: near(3, 'x'), y: near(0, 'y') },
      { x: far(1, 'x'), y: far(2, 'y') },
    ]);
  }

  const handles = outline.flatMap((at, side): Handle[] => [
    { label: CORNERS[side], kind: 'corner', at, move: (by) => resize([side, (side + 3) % 4], by) },
    {
      label: EDGES[side],
      kind: 'edge',
      at: middleOf([at, outline[(side + 1) % 4]]),
      move: (by) => resize([side], by),
    },
  ]);
  const middle: Handle = {
    label: 'Whole rectangle',
    kind: 'middle',
    at: middleOf(outline),
    move: (by) => write(shifted(outline, by, size)),
  };
  return {
    shapes: [{ look: 'kept', outline, handles: [middle, ...handles] }],
    hint: 'Drag the handles, or drag across the picture for a new rectangle.',
    create: (from, to) =>
      Math.min(Math.abs(to.x - from.x), Math.abs(to.y - from.y)) < SHORTEST_SIDE ? undefined : write([from, to]),
  };
}
