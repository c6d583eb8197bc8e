/**
 * Finds the work that cheaper integer instructions can do. Interval arithmetic shows which values fit 16 bits. A
 * backward sweep bounds how far each value's rounding can move the output (sensitivity analysis), and values are
 * narrowed, the most harmless first, until their errors together use up the budget.
 */
import type { Pass } from '../../compiler/plan.ts';
import { magnitude } from '../../graph/bounds.ts';
import { filteredBy, pixelNodes } from '../../graph/traverse.ts';
import type { Bounds, Value } from '../../graph/value.ts';

/** 1.0 in a 16-bit lane. The sum of two pixels still fits. */
export const ONE = 16320;
const LIMIT = 32700 / ONE;
/** The standard deviation that 16-bit lanes may add to an output code. Rounding has taken half a code already. */
const ERROR_BUDGET = 0.12;
/** Of a multiplication, in steps of a lane: the product and the factor are both rounded. */
const ERROR_A_NODE = 0.35;

/** The part of a pass that runs in 16-bit fixed point, eight pixels to a vector. */
export interface Narrowing {
  /** Values that lose nothing visible when held in 16 bits. */
  readonly held: ReadonlySet<Value>;
  /** Those of them that are also worked out in 16 bits: filters, and the linear steps that follow them. */
  readonly computed: ReadonlySet<Value>;
}

/** By how many bits a factor must be scaled down to be a fraction, and the product scaled up again. */
export function headroom(factor: Bounds): number {
  return Math.max(0, Math.ceil(Math.log2(magnitude(factor))));
}

/**
 * Floats compare as their bits do unless both are negative, and integers have twice as many units to run on. A value
 * that is bounded by 0 may still be -0 or a rounding error under it, so only a constant vouches for the pair.
 */
export function comparesAsIntegers({ operation: { op }, args }: Value, bounds: ReadonlyMap<Value, Bounds>): boolean {
  if (op !== 'min' && op !== 'max') return false;
  const positive = args.filter((arg) => bounds.get(arg)![0] >= 0);
  return positive.length === 2 || positive.some((arg) => arg.is('constant'));
}

/** For each node, a bound on how far `root` moves when it moves by 1, times `weight`. */
function sensitivities(root: Value, weight: number, bounds: ReadonlyMap<Value, Bounds>): Map<Value, number> {
  const known = new Map([[root, weight]]);
  const pull = (value: Value, by: number): void => void known.set(value, (known.get(value) ?? 0) + by);
  for (const value of pixelNodes([root]).reverse()) {
    value.args.forEach((arg, index) => {
      const { op } = value.operation;
      const follows =
        ['add', 'sub', 'min', 'max', 'shift', 'pair', 'alternate'].includes(op) || (op === 'ifLess' && index > 1);
      const slope = op === 'mul' ? magnitude(bounds.get(value.args[1 - index])!) : follows ? 1 : Infinity;
      pull(arg, slope === 0 ? 0 : slope * known.get(value)! || Infinity);
    });
  }
  return known;
}

export function narrowing({ sinks, nodes }: Pass, bounds: ReadonlyMap<Value, Bounds>): Narrowing {
  const isOutput = (sink: Value): boolean => sink.is('image') && sink.operation.home === 'output';
  // What later passes make of an error is not known.
  if (!sinks.some(isOutput)) return { held: new Set(), computed: new Set() };
  const sensitivity = new Map<Value, number>();
  for (const sink of sinks) {
    const weight = isOutput(sink) ? 1 : Infinity;
    for (const [value, own] of sink.args.flatMap((root) => [...sensitivities(root, weight, bounds)])) {
      sensitivity.set(value, Math.max(own, sensitivity.get(value) ?? 0));
    }
  }
  const fits = (value: Value): boolean => magnitude(bounds.get(value)!) <= LIMIT;
  const filtered = filteredBy(nodes);

  const held = new Set<Value>();
  let variance = 0;
  const error = (value: Value): number => {
    const factor = value.is('mul') ? value.args.find(({ rate }) => rate !== 'pixel') : undefined;
    return (sensitivity.get(value)! * ERROR_A_NODE * 2 ** (factor ? headroom(bounds.get(factor)!) : 0)) / ONE;
  };
  for (const value of nodes.filter(fits).sort((a, b) => error(a) - error(b) || 0)) {
    if (value.is('mul') || filtered.has(value)) variance += error(value) ** 2;
    if (variance > ERROR_BUDGET ** 2 || error(value) > ERROR_BUDGET) break;
    held.add(value);
  }

  const computed = new Set<Value>();
  for (const value of nodes.filter((node) => held.has(node))) {
    const pixels = value.args.filter(({ rate }) => rate === 'pixel');
    const isLinear = value.is('mul')
      ? pixels.length === 1
      : (['add', 'sub', 'min', 'max', 'shift'].includes(value.operation.op) && value.args.every(fits)) ||
        (value.is('pair') && value.operation.axis === 'y');
    if (
      isLinear &&
      pixels.every((arg) => held.has(arg)) &&
      pixels.some((arg) => computed.has(arg) || filtered.has(arg))
    ) {
      computed.add(value);
    }
  }
  return { computed, held: new Set([...held].filter((value) => computed.has(value) || filtered.has(value))) };
}
