import { type Image, type Memory, type Reduction, Value } from './value.ts';

/** What a pass leaves behind. */
export type Sink = Value<Image | Reduction>;

export function isSink(value: Value): value is Sink {
  return value.is('reduce') || (value.is('image') && value.args.length > 0);
}

type Test = (value: Value) => boolean;
/** Names the node to take in place of another. */
type Redirect = (value: Value) => Value;

let walks = 0;

/**
 * Every node that the roots reach through nodes that pass `enter`, each after its arguments. It marks the nodes that it
 * has seen, which costs less than a set of them, so neither callback may start a walk of its own.
 */
export function postOrder(roots: Iterable<Value>, enter?: Test, redirect?: Redirect): Value[] {
  const order: Value[] = [];
  // A long chain of wide filters is deeper than the call stack. A node lies under a `null` while its arguments are visited.
  const stack: (Value | null)[] = [...roots].reverse();
  const walk = ++walks;
  while (stack.length > 0) {
    const wanted = stack.pop();
    if (!wanted) {
      order.push(stack.pop()!);
      continue;
    }
    const value = redirect ? redirect(wanted) : wanted;
    if (value.walk === walk) continue;
    value.walk = walk;
    stack.push(value, null);
    if (!enter || enter(value)) for (let at = value.args.length - 1; at >= 0; at--) stack.push(value.args[at]);
  }
  if (walk !== walks) throw new Error('a walk of the graph began inside another');
  return order;
}

/** Whether a node is worked out for each pixel of the pass that uses it, and not read from an earlier one. */
export function isPerPixel(value: Value): boolean {
  return value.rate === 'pixel' && !value.is('image');
}

/** The per-pixel nodes that a pass must work out to get these values. */
export function pixelNodes(values: Iterable<Value>): Value[] {
  return postOrder(values, isPerPixel).filter(isPerPixel);
}

/** The memories that the roots read through nodes that pass `enter`, and those that the next values of these read. */
export function memoriesOf(roots: readonly Value[], enter: Test = () => true): Memory[] {
  const memories = new Set<Memory>();
  const seen = new Set<Value>();
  const visit = (values: readonly Value[]): void => {
    for (const value of postOrder(values, (node) => !seen.has(node) && enter(node))) {
      seen.add(value);
      const memory = value.is('previous') || value.is('image') ? value.operation.memory : undefined;
      if (memory && enter(value)) memories.add(memory);
    }
  };
  visit(roots);
  for (const memory of memories) visit([memory.next!]);
  return [...memories];
}

/** The values whose neighbours these nodes read. */
export function filteredBy(nodes: readonly Value[]): Set<Value> {
  return new Set(nodes.filter((value) => value.is('shift')).map(({ args }) => args[0]));
}

/** The same operation on other arguments. */
export function withArgs(value: Value, args: readonly Value[]): Value {
  if (args.every((arg, index) => arg === value.args[index])) return value;
  const copy = new Value(value.operation, args);
  copy.label = value.label;
  copy.bounds = value.bounds;
  return copy;
}

/** Rebuilds a graph from its leaves up. `change` gets each node, with its arguments changed, and the original. */
export function rewrite(
  roots: readonly Value[],
  change: (value: Value, original: Value) => Value,
  enter: Test = () => true,
  redirect?: Redirect,
): Value[] {
  const changed = new Map<Value, Value>();
  const lookUp = (wanted: Value): Value => {
    const value = redirect ? redirect(wanted) : wanted;
    return changed.get(value) ?? value;
  };
  for (const value of postOrder(roots, enter, redirect)) {
    if (enter(value)) changed.set(value, change(withArgs(value, value.args.map(lookUp)), value));
  }
  return roots.map(lookUp);
}
