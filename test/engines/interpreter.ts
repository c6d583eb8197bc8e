/** Runs a chain's graph as it was traced, in float64, a whole grid at a time: no planner, no schedule and no emitter. */
import { parseChain } from '../../pipeline/chain/chain.ts';
import { trace } from '../../pipeline/compiler/trace.ts';
import { asGate } from '../../pipeline/graph/switches.ts';
import { ARITHMETIC } from '../../pipeline/graph/value.ts';
import { filterByTiles } from './fourier-reference.ts';
import { clamp, codeAt, draw, reflect } from './reference.ts';

function quantile(counts, share) {
  const total = counts.reduce((a, b) => a + b);
  let rest = Math.min(total * share, total - 0.01);
  const bin = counts.findIndex((count) => rest < count || ((rest -= count), false));
  return total === 0 ? 0 : bin + rest / counts[bin];
}

function reduce(kind, samples) {
  if (kind === 'histogram')
    return samples.reduce((counts, bin) => (bin < 256 && counts[bin]++, counts), Array(256).fill(0));
  if (kind === 'sum') return samples.reduce((a, b) => a + b);
  return Math.max(
    0,
    samples.reduce((a, b) => (kind === 'lowest' ? Math.min(a, b) : Math.max(a, b))),
  );
}

const ONCE = { width: 1, height: 1 };

/** A value's function of x and y, from its samples row by row. One sample stands for all. */
function sampled({ width }, samples) {
  return Object.assign(samples.length === 1 ? () => samples[0] : (x, y) => samples[y * width + x], { samples });
}

function arithmetic(compute, args, { width, height }) {
  const length = width * height;
  const spread = ({ samples }) => (samples.length === length ? samples : new Float64Array(length).fill(samples[0]));
  const [a, b, c, d] = args.map(spread);
  const result = new Float64Array(length);
  if (c) for (let at = 0; at < length; at++) result[at] = compute(a[at], b[at], c[at], d[at]);
  else if (b) for (let at = 0; at < length; at++) result[at] = compute(a[at], b[at]);
  else for (let at = 0; at < length; at++) result[at] = compute(a[at]);
  return result;
}

/** Returns a function from each frame of a clip to its expected codes. */
export function interpret(chain, input, output, stack?) {
  const { planes } = trace({ chain: parseChain(chain), input, output, stack });
  let [kept, time] = [new Map(), -Infinity];
  return (frame) => {
    const clock = { count: 0, step: frame.time - time };
    const known = new Map();
    const memories = new Set();
    const remembered = (memory) => (memories.add(memory), kept.get(memory));

    function image({ operation, args }) {
      const { grid, home, plane, channels, bytes, shiftX, shiftY, table, memory } = operation;
      if (home === 'input') return (x, y, channel) => codeAt(frame, plane, x * channels + channel, y);
      if (table) return (x, y) => table[y * grid.width + x];
      if (args.length === 0) return remembered(memory) ?? (() => 0);
      if (args[0].is('fourier')) {
        const [source, response] = args[0].args.slice(0, 2).map((arg) => over(arg, grid));
        return filterByTiles(grid, source, response, args[0].operation);
      }
      const contents = args.map((arg) => over(arg, grid));
      const round = bytes < 4 && home === 'scratch' ? Math.round : Number;
      return (x, y, channel = 0) => round(contents[channel](x << shiftX, y << shiftY));
    }

    function define(value, grid) {
      const { operation } = value;
      const { op, axis } = operation;
      if (op === 'image') return image(value);
      if (op === 'reduce')
        return () =>
          reduce(
            operation.kind,
            draw(operation.grid.width, operation.grid.height, over(value.args[0], operation.grid)).flat(),
          );
      const gate = asGate(value);
      if (gate) return over(over(gate.by, ONCE)() ? gate.on : gate.off, grid);
      const args = value.args.map((arg) => over(arg, grid));
      const along = (move) => (x, y) =>
        axis === 'x' ? args[0](move(x, grid.width), y) : args[0](x, move(y, grid.height));
      if (op === 'constant') return () => operation.number;
      if (op === 'parameter') return () => operation.read(clock);
      if (op === 'previous') return () => remembered(operation.memory)?.() ?? 0;
      if (op === 'switch') return () => Number(args[0]() > 0);
      if (op === 'quantile') return () => quantile(args[0](), args[1]());
      if (op === 'coordinate')
        return (x, y) => ((axis === 'x' ? x : y) * operation.scale + operation.offset) >> operation.shift;
      if (op === 'shift') return along((at, length) => reflect(at + operation.by, length));
      if (op === 'pair') return along((at, length) => Math.min((at & ~1) + operation.member, length - 1));
      if (op === 'alternate') return (x, y) => args[(axis === 'x' ? x : y) % 2](x, y);
      if (op !== 'fetch') return sampled(grid, arithmetic(ARITHMETIC[op], args, grid));
      const { grid: from, shiftX, shiftY } = value.args[0].operation;
      return (x, y) =>
        args[0](
          clamp(args[1](x, y), 0, (from.width - 1) >> shiftX),
          clamp(args[2](x, y), 0, (from.height - 1) >> shiftY),
          operation.channel,
        );
    }

    function over(value, wanted) {
      const grid = value.rate === 'pixel' && !value.is('image') ? wanted : ONCE;
      const key = `${grid.width}x${grid.height}`;
      if (!known.has(value)) known.set(value, {});
      const own = known.get(value);
      if (own[key]) return own[key];
      const at = define(value, grid);
      if (value.is('image') || at.samples) return (own[key] = at);
      if (grid === ONCE) return (own[key] = sampled(grid, [at(0, 0)]));
      const samples = new Float64Array(grid.width * grid.height);
      for (let y = 0; y < grid.height; y++) for (let x = 0; x < grid.width; x++) samples[y * grid.width + x] = at(x, y);
      return (own[key] = sampled(grid, samples));
    }

    const codes = planes.map((plane) => {
      const { grid, channels, shiftX, shiftY } = plane.operation;
      const at = over(plane, grid);
      return draw((((grid.width - 1) >> shiftX) + 1) * channels, ((grid.height - 1) >> shiftY) + 1, (x, y) =>
        at(Math.floor(x / channels), y, x % channels),
      );
    });
    const next = new Map();
    for (const memory of memories) {
      // A remedy's memories lapse while it is off.
      const { by, on = memory.next } = asGate(memory.next) ?? {};
      if (!by || over(by, ONCE)()) next.set(memory, over(on, ONCE));
    }
    [kept, time] = [next, frame.time];
    return codes;
  };
}
