import type { Size } from '../frame/format.ts';
import { fetch, store } from '../graph/image.ts';
import { simplify } from '../graph/simplify.ts';
import { isPerPixel, isSink, pixelNodes, postOrder, rewrite, withArgs } from '../graph/traverse.ts';
import type { Axis, Value } from '../graph/value.ts';

/** How many pixels away, on each axis, the source can affect a value within one pass. */
export type Reach = Readonly<Record<Axis, number>>;

const NONE: Reach = { x: 0, y: 0 };

function widest(reaches: readonly Reach[]): Reach {
  return reaches.reduce((a, b) => ({ x: Math.max(a.x, b.x), y: Math.max(a.y, b.y) }), NONE);
}

function plus(a: Reach, b: Reach): Reach {
  return { x: a.x + b.x, y: a.y + b.y };
}

function ownReach(value: Value): Reach {
  return value.is('shift') ? { ...NONE, [value.operation.axis]: Math.abs(value.operation.by) } : NONE;
}

function reachThrough(value: Value, known: ReadonlyMap<Value, Reach>): Reach {
  return plus(ownReach(value), widest(value.args.map((arg) => known.get(arg) ?? NONE)));
}

export function reachOf(values: readonly Value[]): Reach {
  const known = new Map<Value, Reach>();
  for (const value of pixelNodes(values)) known.set(value, reachThrough(value, known));
  return widest([...known.values()]);
}

function limitPass(values: readonly Value[], grid: Size, fits: (reach: Reach) => boolean): Value[] {
  const shifts = new Map<Value, Reach>();
  for (const value of pixelNodes(values)) {
    if (value.is('shift')) shifts.set(value.args[0], widest([ownReach(value), shifts.get(value.args[0]) ?? NONE]));
  }
  const known = new Map<Value, Reach>();
  const cut = (value: Value): Value => (known.get(value)?.x || known.get(value)?.y ? fetch(store(grid, value)) : value);
  const limit = (node: Value, original: Value): Value => {
    const value = fits(reachThrough(node, known)) ? node : withArgs(node, node.args.map(cut));
    const reach = reachThrough(value, known);
    known.set(value, reach);
    return fits(plus(reach, shifts.get(original) ?? NONE)) ? value : cut(value);
  };
  const limited = rewrite(values, limit, isPerPixel);
  return fits(reachOf(limited)) ? limited : limited.map(cut);
}

/**
 * Sends values through memory where a run of filters would reach further than an engine's pass can. It adds up the
 * reach from the source forwards, and stores a value just before the filter that would go too far (greedy pass fission).
 */
export function limitReach(roots: Value[], fits: (reach: Reach) => boolean): Value[] {
  if (postOrder(roots).every((value) => !isSink(value) || fits(reachOf(value.args)))) return roots;
  return simplify(
    rewrite(roots, (value) =>
      isSink(value) ? withArgs(value, limitPass(value.args, value.operation.grid, fits)) : value,
    ),
  );
}
