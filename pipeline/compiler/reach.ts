import type { Size } from '../frame/format.ts';
import { fetch, store } from '../graph/image.ts';
import { simplify } from '../graph/simplify.ts';
import { isPerPixel, isSink, pixelNodes, postOrder, rewrite, withArgs } from '../graph/traverse.ts';
import type { Axis, Value } from '../graph/value.ts';

/** How many pixels away, on each axis, the source can affect a value within one pass. */
export type Reach = Readonly<Record<Axis, number>>;

const NONE: Reach = { x: 0, y: 0 };

export function widest(reaches: readonly Reach[]): Reach {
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

/** Of each per-pixel node, and of the pass that each sink needs. The nodes come after their arguments. */
export function reachesOf(nodes: readonly Value[]): Map<Value, Reach> {
  const [known, ofSinks] = [new Map<Value, Reach>(), new Map<Value, Reach>()];
  for (const value of nodes) {
    if (isSink(value) || isPerPixel(value)) (isSink(value) ? ofSinks : known).set(value, reachThrough(value, known));
  }
  return new Map([...known, ...ofSinks]);
}

export function reachOf(values: readonly Value[]): Reach {
  return widest([...reachesOf(pixelNodes(values)).values()]);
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
  if ([...reachesOf(postOrder(roots))].every(([value, reach]) => !isSink(value) || fits(reach))) return roots;
  return simplify(
    rewrite(roots, (value) =>
      isSink(value) ? withArgs(value, limitPass(value.args, value.operation.grid, fits)) : value,
    ),
  );
}
