import type { Size } from '../frame/format.ts';
import { withArgs } from './traverse.ts';
import { constant, type Memory, type Operand, parameter, type Reduction, toValue, Value } from './value.ts';

export const HISTOGRAM_BINS = 256;
/** A bin past the last, for what is not counted. */
export const NO_BIN = HISTOGRAM_BINS;

function reduce(kind: Reduction['kind'], grid: Size, value: Value): Value {
  return new Value({ op: 'reduce', kind, grid }, [value]);
}

/** max(a + c, b + c) is max(a, b) + c, and so for min and max: the brightest channel needs one clamp, not three. */
function factorMax(value: Value): Value {
  if (!value.is('max')) return value;
  const [a, b] = value.args.map(factorMax);
  const isSame = (p: Value, q: Value): boolean =>
    p === q || (p.is('constant') && q.is('constant') && p.operation.number === q.operation.number);
  const factors = (['add', 'min', 'max'] as const).some((op) => a.is(op) && b.is(op)) && isSame(a.args[1], b.args[1]);
  return factors ? withArgs(a, [factorMax(a.args[0].max(b.args[0])), a.args[1]]) : withArgs(value, [a, b]);
}

/** The exact lowest and highest of a value between 0 and 1, where `counted` is over one half. */
export function extremes(grid: Size, value: Value, counted?: Value): { lowest: Value; highest: Value } {
  // Clamping the two results does the work of clamping every pixel.
  const peel = (outer: Value, op: 'min' | 'max', limit: number): Value =>
    outer.is(op) && outer.args[1].is('constant') && outer.args[1].operation.number === limit ? outer.args[0] : outer;
  const bare = peel(peel(factorMax(value), 'min', 1), 'max', 0);
  const extreme = (kind: 'lowest' | 'highest', ignored: number): Value =>
    reduce(kind, grid, counted?.ifLess(0.5, ignored, bare) ?? bare).min(1);
  return { lowest: extreme('lowest', 1), highest: extreme('highest', 0) };
}

/** The mean of a value between 0 and 1, on a small grid. It is summed in fixed point, so thread order cannot show. */
export function mean(grid: Size, value: Value): Value {
  const count = grid.width * grid.height;
  const unit = Math.floor(Math.min(2 ** 22, (2 ** 31 - 1) / count));
  return reduce('sum', grid, value.mul(parameter(unit))).div(parameter(unit * count));
}

/** Counts a value between 0 and 1, where `counted` is over one half. */
export function histogram(grid: Size, value: Value, counted: Operand = 1): Value {
  const bin = value
    .mul(HISTOGRAM_BINS)
    .clamp(0, HISTOGRAM_BINS - 1)
    .floor();
  return reduce('histogram', grid, toValue(counted).ifLess(0.5, NO_BIN, bin));
}

/** Returns the value's quantiles, 0 where nothing is counted. Bins are finest near 0, where dark footage lives. */
export function distribution(grid: Size, value: Value, counted: Operand = 1): (share: number) => Value {
  const counts = histogram(grid, value.max(0).sqrt(), counted);
  return (share) => {
    const root = new Value({ op: 'quantile' }, [counts, parameter(share)]).mul(1 / HISTOGRAM_BINS);
    return root.mul(root);
  };
}

/** A once-a-frame value as the frame before left it, which starts as 0. `keep` says what this frame leaves. */
export function carried(): { readonly previous: Value; keep(value: Value): Value } {
  const memory: Memory = {};
  return { previous: new Value({ op: 'previous', memory }), keep: (value) => (memory.next = value) };
}

/** A once-a-frame value made from its own value at the frame before, which starts as 0. */
export function remembered(update: (previous: Value) => Value): Value {
  const { previous, keep } = carried();
  return keep(update(previous));
}

/** The share of the way to its target that a quantity with this time constant moves in this frame: 1 in the first. */
export function progress(seconds: number): Value {
  return parameter(({ step }) => (seconds === 0 ? 1 : 1 - Math.exp(-step / seconds)));
}

/** Like `mean`, for a value between -1 and 1. */
export function signedMean(grid: Size, value: Value): Value {
  return mean(grid, value.mul(0.5).add(0.5)).mul(2).sub(1);
}

/** The median of a value between `-limit` and `limit`, to about a 128th of that. It is 0 where nothing is counted. */
export function signedMedian(grid: Size, value: Value, limit: number, counted: Value): Value {
  const counts = histogram(grid, value.mul(0.5 / limit).add(0.5), counted);
  const bins = new Value({ op: 'quantile' }, [counts, parameter(0.5)]);
  return constant(0).ifLess(bins, bins.mul((2 * limit) / HISTOGRAM_BINS).sub(limit), 0);
}

/** 1 in a clip's first frame, when what is remembered means nothing, and else 0. */
export function startsClip(): Value {
  return parameter(({ step }) => (step === Infinity ? 1 : 0));
}
