import type { Bounds, Value } from './value.ts';

const ANY: Bounds = [-Infinity, Infinity];

function around(numbers: readonly number[]): Bounds {
  const low = Math.min(...numbers);
  return Number.isNaN(low) ? ANY : [low, Math.max(...numbers)];
}

/** Zero times anything finite is zero. */
function product([a, b]: Bounds, [c, d]: Bounds): Bounds {
  return around([a * c || 0, a * d || 0, b * c || 0, b * d || 0]);
}

export function magnitude([low, high]: Bounds): number {
  return Math.max(-low, high);
}

function derive({ operation, args }: Value, known: ReadonlyMap<Value, Bounds>): Bounds {
  const a = known.get(args[0])!;
  const b = known.get(args[1])!;
  switch (operation.op) {
    case 'constant':
      return [operation.number, operation.number];
    case 'parameter': {
      // It is fixed if it is the same in the first frame and in a later one.
      const number = operation.read({ count: 0, step: Infinity });
      return number === operation.read({ count: 1, step: 1e-3 }) ? [number, number] : ANY;
    }
    case 'add':
      return around([a[0] + b[0], a[1] + b[1]]);
    case 'sub':
      return around([a[0] - b[1], a[1] - b[0]]);
    case 'mul':
      return args[0] === args[1] ? [0, magnitude(a) ** 2] : product(a, b);
    case 'div':
      return b[0] > 0 ? product(a, [1 / b[1], 1 / b[0]]) : ANY;
    case 'min':
    case 'max':
      return [Math[operation.op](a[0], b[0]), Math[operation.op](a[1], b[1])];
    case 'abs':
      return [0, magnitude(a)];
    case 'exp2':
      return [2 ** a[0], 2 ** a[1]];
    case 'ifLess':
      return around([...known.get(args[2])!, ...known.get(args[3])!]);
    case 'alternate':
      return around([...a, ...b]);
    case 'shift':
    case 'pair':
    case 'fetch':
      return a;
    case 'image':
      return operation.bytes === 4 ? (a ?? ANY) : [0, 256 ** operation.bytes - 1];
    default:
      return ANY;
  }
}

/** What each node can be under today's parameters, by interval arithmetic. The nodes come after their arguments. */
export function boundsOf(nodes: readonly Value[], given?: ReadonlyMap<Value, Bounds>): Map<Value, Bounds> {
  const known = new Map<Value, Bounds>();
  for (const value of nodes) {
    const derived = given?.get(value) ?? derive(value, known);
    const stated = value.bounds;
    known.set(value, stated ? [Math.max(derived[0], stated[0]), Math.min(derived[1], stated[1])] : derived);
  }
  return known;
}
