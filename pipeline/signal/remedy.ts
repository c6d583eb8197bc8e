import { remembered } from '../graph/statistics.ts';
import { gate, switchOn } from '../graph/switches.ts';
import { memoriesOf } from '../graph/traverse.ts';
import { constant, Value } from '../graph/value.ts';
import { split } from './colour.ts';
import type { Fault, Unit } from './findings.ts';
import type { Signal } from './signal.ts';

export interface Diagnosis {
  readonly fault: Fault;
  /** Once a frame, from 0 to 1: how far the remedy is brought in. Exactly 0 where it is not needed. */
  readonly need: Value;
  /** Once a frame: the fault's size, for people. */
  readonly measure?: { readonly value: Value; readonly unit: Unit };
}

/** `treated`, with each value that differs from `untreated`'s put through `choose`. */
function merge(treated: unknown, untreated: unknown, choose: (on: Value, off: Value) => Value): unknown {
  if (treated === untreated || !(treated instanceof Object && untreated instanceof Object)) return treated;
  if (treated instanceof Value) return choose(treated, untreated as Value);
  const parts = Object.entries(treated).map(([key, part]) => [key, merge(part, Reflect.get(untreated, key), choose)]);
  return Array.isArray(treated) ? parts.map(([, part]) => part) : Object.fromEntries(parts);
}

/**
 * Applies a remedy in the frames that need it, and reports the need as a finding. `apply` blends by the need itself,
 * keeps the size, and changes next to nothing as the need nears 0. At 0 none of its work is done and its memories
 * lapse, so to `apply` the first frame after a pause is a cut.
 */
export function remedy(signal: Signal, { fault, need, measure }: Diagnosis, apply: (signal: Signal) => Signal): Signal {
  if (need.is('constant')) return need.operation.number > 0 ? apply(signal) : signal;
  const on = switchOn({ name: fault, unit: measure?.unit }, need, measure?.value);
  const { overview } = signal;
  let cut = overview.cut;
  remembered((wasOn) => {
    cut = cut.max(constant(1).sub(wasOn));
    return on;
  });

  const treated = apply({ ...signal, overview: { ...overview, cut } });
  for (const channel of treated.rgb) channel.within(0, 1);
  const results: Value[] = [];
  const merged = merge(
    { ...treated, blurOf: undefined, overview: { ...treated.overview, cut: overview.cut } },
    { ...signal, splitOf: signal.splitOf ?? split(signal.rgb) },
    (result, original) => {
      results.push(result);
      return gate(on, result, original);
    },
  );
  for (const memory of memoriesOf(results, ({ serial }) => serial > cut.serial))
    memory.next = gate(on, memory.next!, constant(0));
  return merged as Signal;
}
