/**
 * A chain as the difference from another. A camera is saved as its preset plus these edits, so it gains whatever the
 * preset gains later, and two pages merge their changes by them. A step is known by its stage's name, and a second one
 * as `blur#2`. Edits apply in the order `set`, `without`, `order`.
 */
import { isDeepStrictEqual } from 'node:util';
import { type Chain, parseChain, type Step } from '../../pipeline/chain/chain.ts';
import { applySetting } from '../../pipeline/chain/settings.ts';
import { STAGES } from '../../pipeline/stages/index.ts';
import type { ChainEdits } from '../streams/spec.ts';

export function stepNames(chain: Chain): string[] {
  return chain.map(({ stage }, index) => {
    const ordinal = chain.slice(0, index + 1).filter((each) => each.stage === stage).length;
    return ordinal > 1 ? `${stage}#${ordinal}` : stage;
  });
}

/** The result has every default filled in and `bypass` only where it is true, so equal chains compare equal. */
export function applyEdits(base: Chain, { set = [], without = [], order = [] }: ChainEdits = {}): Chain {
  const chain = set.reduce(applySetting, base);
  const names = stepNames(chain);
  const kept = names.filter((name) => !without.includes(name));
  const arranged = [...new Set(order)].filter((name) => kept.includes(name));
  // A step that the order does not name stays behind the step of the base that it follows.
  const inBase = stepNames(base);
  for (const [index, name] of kept.entries()) {
    if (arranged.includes(name)) continue;
    const before = kept.slice(0, index).findLast((other) => order.length === 0 || inBase.includes(other));
    arranged.splice(arranged.indexOf(before!) + 1, 0, name);
  }
  const steps = parseChain(arranged.map((name) => chain[names.indexOf(name)]));
  return steps.map(({ bypass, ...step }) => (bypass ? { ...step, bypass } : step));
}

/** The edits that make one parsed chain of another, or undefined if they are alike. */
export function editsBetween(base: Chain, chain: Chain): ChainEdits | undefined {
  const [before, after] = [stepNames(base), stepNames(chain)];
  const set = after.flatMap((name, index) => settingsFor(name, chain[index], base[before.indexOf(name)]));
  const without = before.filter((name) => !after.includes(name));
  const inPlace = stepNames(set.reduce(applySetting, base)).filter((name) => after.includes(name));
  const edits = { set, without, order: isDeepStrictEqual(inPlace, after) ? [] : after };
  const needed = Object.entries(edits).filter(([, list]) => list.length > 0);
  return needed.length > 0 ? Object.fromEntries(needed) : undefined;
}

/** The settings that make a step of another. With no other, they add the step. */
function settingsFor(name: string, step: Step, other?: Step): string[] {
  const from = other ?? parseChain([{ stage: step.stage }])[0];
  const { parameters } = STAGES.get(step.stage)!;
  const changes = (values: Step): string[] => Object.keys(parameters).filter((key) => step[key] !== values[key]);
  // Setting a parameter of one mode switches to that mode, so the mode itself is set afterwards.
  const modal = changes(from).filter((key) => parameters[key].info.when);
  const afterModal = Object.assign(
    { ...from },
    ...modal.map((key) => ({ ...parameters[key].info.when, [key]: step[key] })),
  );
  const keys = [...modal, ...changes(afterModal)];
  if (!step.bypass !== !from.bypass) keys.push('bypass');
  // Only a setting can add a stage.
  if (keys.length === 0 && !other) keys.push(Object.keys(parameters)[0]);
  return keys.map((key) => `${name}.${key}=${step[key] ?? false}`);
}
