/**
 * Hides polygons of the source before any other stage sees it, so that no filter, history or motion can carry their
 * pixels out. The host fills the polygons into a table, by scanlines, with one entry for each 2x2 pixels: those share
 * their chroma, and so a square that a polygon touches at all is hidden whole.
 */
import type { Size } from '../frame/format.ts';
import { fetch, sample, store, table } from '../graph/image.ts';
import { type Axis, constant, coordinate, parameter, sum, type Value } from '../graph/value.ts';
import { each } from '../signal/colour.ts';
import { createSignal } from '../signal/signal.ts';
import { points, type Polygon, readPolygons } from './points.ts';
import { defineStage, number, toggle } from './stage.ts';

/** A pixelated cell is the mean of this many samples each way. More flicker less in noise, and take longer to compile. */
const CELL_SAMPLES = 4;
/** In pixels. Smaller cells would hide nothing of a small picture. */
const SMALLEST_CELL = 4;

function faultOf(polygons: readonly Polygon[]): string | undefined {
  if (polygons.some(({ length }) => length < 3)) return 'must each have three points or more';
  const stray = polygons.flat(2).find((at) => at < 0 || at > 100);
  return stray === undefined ? undefined : `are in percent of the picture, from 0 to 100, and ${stray} is not`;
}

/** Marks each cell that the polygon touches: those that an edge passes through, and those with a non-zero winding. */
function fill(cells: Float32Array, { width, height }: Size, polygon: Polygon): void {
  const edges = polygon.map((from, index) => [from, polygon[(index + 1) % polygon.length]]);
  for (let row = 0; row < height; row++) {
    const mark = (a: number, b: number): unknown =>
      cells.fill(1, row * width + Math.floor(Math.min(a, b)), row * width + Math.min(Math.ceil(Math.max(a, b)), width));
    const crossings: { x: number; direction: number }[] = [];
    for (const [[x0, y0], [x1, y1]] of edges) {
      if (Math.max(y0, y1) <= row || Math.min(y0, y1) >= row + 1) continue;
      const xAt = (y: number): number => x0 + (x1 - x0) * Math.min(Math.max((y - y0) / (y1 - y0), 0), 1);
      // A level edge divides by zero, which gives its two ends.
      mark(xAt(row), xAt(row + 1));
      if (y0 <= row + 0.5 !== y1 <= row + 0.5) crossings.push({ x: xAt(row + 0.5), direction: Math.sign(y1 - y0) });
    }
    let winding = 0;
    for (const [index, { x, direction }] of crossings.sort((a, b) => a.x - b.x).entries()) {
      if ((winding += direction) !== 0) mark(x, crossings[index + 1].x);
    }
  }
}

/** For each pixel, 1 where it is hidden and else 0. */
function coverage({ width, height }: Size, polygons: readonly Polygon[]): Value {
  const grid = { width: Math.ceil(width / 2), height: Math.ceil(height / 2) };
  const cells = new Float32Array(grid.width * grid.height);
  const inCells = polygons.map((polygon): Polygon => polygon.map(([x, y]) => [(x * width) / 200, (y * height) / 200]));
  for (const polygon of inCells) fill(cells, grid, polygon);
  return fetch(table(grid, cells), coordinate('x', { shift: 1 }), coordinate('y', { shift: 1 }));
}

/** A channel in squares of one colour, `side` pixels wide. */
function mosaic(size: Size, channel: Value, side: number): Value {
  const grid = { width: Math.ceil(size.width / side), height: Math.ceil(size.height / side) };
  const spread = (axis: Axis): Value[] => {
    const start = coordinate(axis).mul(parameter(side));
    const offsets = Array.from({ length: CELL_SAMPLES }, (_, at) => Math.floor(((at + 0.5) * side) / CELL_SAMPLES));
    return offsets.map((offset) => start.add(parameter(offset)));
  };
  const columns = spread('x');
  const samples = spread('y').flatMap((y) => columns.map((x) => sample(size, channel, x, y)));
  const cell = (axis: Axis): Value =>
    coordinate(axis)
      .add(0.5)
      .mul(parameter(1 / side))
      .floor();
  return fetch(store(grid, sum(samples).mul(1 / samples.length)), cell('x'), cell('y'));
}

export const mask = defineStage({
  name: 'mask',
  summary:
    "Blacks out or pixelates polygons, such as a neighbour's window. It runs first, wherever it stands in the chain. Original recordings are not masked.",
  hides: true,
  drawing: { shape: 'polygons', parameter: 'polygons' },
  parameters: {
    polygons: points(
      {
        unit: '%',
        meaning:
          'Points in percent of the width and height of the source, as "x,y x,y x,y", with a semicolon between polygons.',
      },
      faultOf,
    ),
    pixelate: toggle({ default: false, meaning: 'Shows coarse squares in place of black. They still show movement.' }),
    cell: number({
      unit: '%',
      min: 1,
      max: 25,
      step: 0.5,
      default: 3,
      when: { pixelate: true },
      meaning: "A square's side, as a share of the picture's longer side.",
    }),
  },
  apply(signal, { polygons: text, pixelate, cell }) {
    const polygons = readPolygons(text);
    if (polygons.length === 0) return signal;
    const { size, source } = signal;
    const hidden = coverage(size, polygons);
    const choose = (seen: Value, unseen: Value): Value => hidden.ifLess(0.5, seen, unseen);
    // An even side keeps chroma inside its square.
    const side = Math.max(SMALLEST_CELL, 2 * Math.round((Math.max(size.width, size.height) * cell) / 200));
    const pixels = {
      rgb: each(signal.rgb, (channel) => choose(channel, pixelate ? mosaic(size, channel, side) : constant(0))),
      // Transparency has shapes too.
      alpha: signal.alpha && choose(signal.alpha, constant(1)),
      shown: choose(signal.shown ?? constant(1), constant(0)),
    };
    return { ...createSignal(size, pixels, signal), source };
  },
});
