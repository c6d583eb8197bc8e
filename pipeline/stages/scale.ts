import type { Size } from '../frame/format.ts';
import { checkSize } from '../frame/format.ts';
import { fetch, store, table } from '../graph/image.ts';
import { type Axis, coordinate, parameter, sum, type Value } from '../graph/value.ts';
import { reshape, type Signal } from '../signal/signal.ts';
import { warp } from '../signal/warp.ts';
import { defineStage, pixels } from './stage.ts';

/** A larger reduction takes several rounds, which bounds the taps of each. */
const MOST_A_ROUND = 4;
const SIDES = { x: 'width', y: 'height' } as const;

function catmullRom(distance: number): number {
  const d = Math.abs(distance);
  return d < 1 ? (1.5 * d - 2.5) * d * d + 1 : d < 2 ? ((-0.5 * d + 2.5) * d - 4) * d + 2 : 0;
}

/** For each result pixel a column: the first source pixel that counts, then the weight of each from there on. */
function tapTable(from: number, to: number): { taps: number; numbers: Float32Array } {
  const spread = Math.max(1, from / to);
  const taps = Math.ceil(4 * spread);
  const numbers = new Float32Array((taps + 1) * to);
  for (let at = 0; at < to; at++) {
    const centre = ((at + 0.5) * from) / to - 0.5;
    const first = Math.floor(centre - 2 * spread) + 1;
    const weights = Array.from({ length: taps }, (_, tap) => catmullRom((first + tap - centre) / spread));
    const total = weights.reduce((a, b) => a + b);
    [first, ...weights.map((weight) => weight / total)].forEach((number, row) => (numbers[row * to + at] = number));
  }
  return { taps, numbers };
}

type Resampler = (channel: Value) => Value;

function resampler(grid: Size, axis: Axis, to: number): Resampler {
  const { taps, numbers } = tapTable(grid[SIDES[axis]], to);
  const image = table({ width: to, height: taps + 1 }, numbers);
  const entry = (row: number): Value => fetch(image, coordinate(axis), row);
  return (channel) => {
    const source = store(grid, channel);
    const tap = (at: Value): Value => (axis === 'x' ? fetch(source, at) : fetch(source, coordinate('x'), at));
    return sum(Array.from({ length: taps }, (_, index) => tap(entry(0).add(index)).mul(entry(index + 1))));
  };
}

export function resize(signal: Signal, size: Size): Signal {
  let grid = signal.size;
  const rounds: Resampler[] = [];
  for (const axis of ['y', 'x'] as const) {
    const side = SIDES[axis];
    while (grid[side] !== size[side]) {
      const to = Math.max(size[side], Math.ceil(grid[side] / MOST_A_ROUND));
      rounds.push(resampler(grid, axis, to));
      grid = { ...grid, [side]: to };
    }
  }
  if (rounds.length === 0) return signal;
  const direct = (channel: Value): Value => rounds.reduce((value, round) => round(value), channel).clamp();
  const [across, down] = [signal.size.width / size.width, signal.size.height / size.height];
  // Shrinking needs its own, wider filter. Enlarging can share the interpolation of the geometric stages beside it.
  if (across > 1 || down > 1) return reshape(signal, size, direct);
  return warp(signal, {
    size,
    direct,
    from: ({ x, y }) => ({ x: x.mul(parameter(across)), y: y.mul(parameter(down)) }),
  });
}

export const scale = defineStage({
  name: 'scale',
  summary: 'Resizes, with a bicubic filter that does not alias.',
  geometric: true,
  parameters: {
    width: pixels('0 follows the height, keeping the shape.'),
    height: pixels('0 follows the width, keeping the shape.'),
  },
  apply(signal, { width, height }) {
    const grid = signal.size;
    const factor = width / grid.width || height / grid.height || 1;
    const size = {
      width: width || Math.max(1, Math.round(grid.width * factor)),
      height: height || Math.max(1, Math.round(grid.height * factor)),
    };
    checkSize(size);
    return resize(signal, size);
  },
});
