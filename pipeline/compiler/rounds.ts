/**
 * When each node of a graph is known, in rounds (as-soon-as-possible scheduling). A reduction or stored image is due
 * one round after the last that it reads, and not before the switches that it requires. A once-a-frame value is due
 * with its last argument, or a moment after if that is a switch, so that an engine can act on the switch in between.
 */
import { isPerPixel, isSink } from '../graph/traverse.ts';
import type { Memory, Value } from '../graph/value.ts';
import type { Conditions } from './conditions.ts';

const MOMENT = 2 ** -16;

/** Memories are read in the first round, and so no switch is known before it. */
function earliest(nodes: readonly Value[], conditions: Conditions, first: number): Map<Value, number> {
  const rounds = new Map<Value, number>();
  for (const value of nodes) {
    let ready = value.is('previous') || value.is('switch') ? first : 0;
    const awaited = isSink(value) ? [...value.args, ...conditions.membersOf(conditions.requiredBy(value))] : value.args;
    for (const arg of awaited) ready = Math.max(ready, rounds.get(arg)! + (arg.is('switch') ? MOMENT : 0));
    rounds.set(value, isSink(value) ? Math.floor(ready) + 1 : ready);
  }
  return rounds;
}

/** Nothing in this frame waits for the output, which is written in one pass, or for a history that is not fetched. */
function postpone(nodes: readonly Value[], rounds: Map<Value, number>): void {
  const outputs = nodes.filter((value) => value.is('image') && value.operation.home === 'output');
  const last = Math.max(...outputs.map((plane) => rounds.get(plane)!));
  for (const plane of outputs) rounds.set(plane, last);

  const lastUse = new Map<Value | Memory, number>();
  for (const value of nodes.toReversed()) {
    const round = isSink(value) ? rounds.get(value) : isPerPixel(value) ? lastUse.get(value) : undefined;
    if (round === undefined) continue;
    for (const arg of value.args) {
      const used = arg.is('image') && arg.args.length === 0 ? (arg.operation.memory ?? arg) : arg;
      lastUse.set(used, Math.max(round, lastUse.get(used) ?? 0));
    }
  }
  // The last pass that reads a history has most likely worked out its next value.
  for (const value of nodes) {
    if (!isSink(value) || !value.is('image') || !value.operation.memory || lastUse.has(value)) continue;
    rounds.set(value, Math.max(rounds.get(value)!, lastUse.get(value.operation.memory) ?? 0));
  }
}

/** The nodes come after their arguments. */
export function roundsOf(nodes: readonly Value[], conditions: Conditions): Map<Value, number> {
  let rounds = earliest(nodes, conditions, 1);
  const reductions = nodes.filter((value) => value.is('reduce')).map((value) => rounds.get(value)!);
  // The first control step waits for the first reduction, so that it is not there for memories alone.
  if (reductions.length > 0) rounds = earliest(nodes, conditions, Math.min(...reductions));
  postpone(nodes, rounds);
  return rounds;
}
