/**
 * Shows a flat thing that was seen at a slant, such as a number plate, from the front. The map from the result's
 * rectangle to the four corners is a homography, found in closed form (Heckbert's square-to-quadrilateral mapping).
 */
import { checkSize, MAX_SIDE } from '../frame/format.ts';
import { linear, warp } from '../signal/warp.ts';
import { points, type Polygon, readPolygons } from './points.ts';
import { resize } from './scale.ts';
import { defineStage, pixels } from './stage.ts';

/** A corner that bends by less than this sine, about half a degree, lies in line with its neighbours. */
const LEAST_BEND = 0.01;
/** Interpolation aliases when it shrinks. For more than this, the result is made larger and then scaled down. */
const MOST_SHRINKING = 1.2;
const ORDER = 'top left, top right, bottom right, bottom left';

const edgesOf = (corners: Polygon): number[][] =>
  corners.map(([x, y], index) => [corners[(index + 1) % 4][0] - x, corners[(index + 1) % 4][1] - y]);

function faultOf([corners, ...others]: readonly Polygon[]): string | undefined {
  if (!corners) return undefined;
  if (corners.length !== 4 || others.length > 0) return `must be four points: ${ORDER}`;
  if (corners.flat().some((at) => Math.abs(at) > 2 * MAX_SIDE))
    return `must lie within ${2 * MAX_SIDE} px of the origin`;
  const bends = edgesOf(corners).map(([x, y], index, edges) => {
    const [nextX, nextY] = edges[(index + 1) % 4];
    return (x * nextY - y * nextX) / (Math.hypot(x, y) * Math.hypot(nextX, nextY));
  });
  if (!bends.every((bend) => Math.abs(bend) >= LEAST_BEND)) return 'must not have three in a line, or two at one place';
  return [
    `run anticlockwise, which would mirror the picture: give them as ${ORDER}`,
    'must not have one inside the triangle of the others',
    `cross each other: give them as ${ORDER}`,
    'must not have one inside the triangle of the others',
    undefined,
  ][bends.filter((bend) => bend > 0).length];
}

/** The rows of the matrix that takes (u, v, 1) in the unit square to (x w, y w, w). */
function homography([[x0, y0], [x1, y1], [x2, y2], [x3, y3]]: Polygon): number[][] {
  const [skewX, skewY] = [x0 - x1 + x2 - x3, y0 - y1 + y2 - y3];
  const determinant = (x1 - x2) * (y3 - y2) - (x3 - x2) * (y1 - y2);
  const g = (skewX * (y3 - y2) - (x3 - x2) * skewY) / determinant;
  const h = ((x1 - x2) * skewY - skewX * (y1 - y2)) / determinant;
  return [
    [x1 - x0 + g * x1, x3 - x0 + h * x3, x0],
    [y1 - y0 + g * y1, y3 - y0 + h * y3, y0],
    [g, h, 1],
  ];
}

export const perspective = defineStage({
  name: 'perspective',
  summary: 'Straightens four corners into a rectangle: a number plate, a sign or a page that is seen at a slant.',
  geometric: true,
  drawing: { shape: 'corners', parameter: 'corners' },
  parameters: {
    corners: points({ unit: 'px', meaning: `Four points, as "x,y x,y x,y x,y": ${ORDER}.` }, faultOf),
    width: pixels('Of the result. 0 follows the height, or else the longer of the top and bottom edges.'),
    height: pixels('Of the result. 0 follows the width, or else the longer of the left and right edges.'),
  },
  apply(signal, { corners: text, width, height }) {
    const [corners] = readPolygons(text);
    if (!corners) return signal;
    const { pixelAspect } = signal;
    const [top, right, bottom, left] = edgesOf(corners).map(([x, y]) => Math.hypot(x * pixelAspect, y));
    const [across, down] = [Math.max(top, bottom) / pixelAspect, Math.max(left, right)];
    const factor = width / across || height / down || 1;
    const whole = (length: number): number => Math.max(1, Math.round(length));
    const wanted = { width: width || whole(across * factor), height: height || whole(down * factor) };
    checkSize(wanted);
    const unaliased = (side: number, length: number): number =>
      length > side * MOST_SHRINKING ? Math.min(whole(length), MAX_SIDE) : side;
    const size = { width: unaliased(wanted.width, across), height: unaliased(wanted.height, down) };
    const rows = homography(corners).map(([u, v, one]) => [u / size.width, v / size.height, one]);
    const straight = warp(signal, {
      size,
      from(point) {
        const [x, y, w] = rows.map((row) => linear(point, row));
        // Blocks overhang the picture, and may reach the horizon.
        const depth = w.max(1e-6);
        return { x: x.div(depth), y: y.div(depth) };
      },
    });
    return resize(straight, wanted);
  },
});
