/**
 * A program's code. A pass has a variant for each setting of the switches that affect it, which holds no trace of the
 * work that is switched off. A variant is written and assembled when a frame first needs it.
 */
import { setImmediate as breathe } from 'node:timers/promises';
import type { Switches } from '../../compiler/conditions.ts';
import type { MemoryPlan } from '../../compiler/memory-plan.ts';
import type { Pass, Phase, Plan } from '../../compiler/plan.ts';
import { boundsOf } from '../../graph/bounds.ts';
import { isPerPixel, postOrder } from '../../graph/traverse.ts';
import type { Value } from '../../graph/value.ts';
import { MOST_PAGES } from './arena.ts';
import { assumptions } from './assumptions.ts';
import { CONTROL_HELPERS, emitControl } from './emit-control.ts';
import { emitFourier } from './emit-fourier.ts';
import { emitPass } from './emit-pass.ts';
import { RING_HELPERS } from './ring-access.ts';

export interface Variant {
  /** Of its function. */
  readonly name: string;
  /** Among the plan's phases. */
  readonly index: number;
  readonly phase: Phase;
  /** The plan's bounds that its code is known to suit. Not set while it has none. */
  suits?: Plan['bounds'];
}

/** A module's text, what it exports, and the bytes of rings that a thread needs to run it. */
export interface Batch {
  readonly source: string;
  readonly variants: readonly Variant[];
  readonly ringBytes: number;
}

export function switchesOf(phase: Phase): readonly Value[] {
  return phase.kind === 'control' ? phase.switches : [];
}

function boundsIn({ sinks }: Pass, given: Plan['bounds']): Plan['bounds'] {
  const isNew = (node: Value): boolean => isPerPixel(node) || !given.has(node);
  const nodes = postOrder(
    sinks.flatMap(({ args }) => args),
    isNew,
  );
  return boundsOf(nodes, given);
}

function emit(
  name: string,
  phase: Phase,
  memory: MemoryPlan,
  bounds: Plan['bounds'],
): { code: string; helpers?: string[]; ringBytes: number } {
  if (phase.kind === 'pass') return emitPass(name, phase, memory, boundsIn(phase, bounds));
  if (phase.kind === 'fourier') return emitFourier(name, phase, memory);
  return { code: emitControl(name, phase, memory), ringBytes: 0 };
}

export class Variants {
  readonly memory: MemoryPlan;
  #bounds: Plan['bounds'];
  readonly #affecting: readonly Switches[];
  readonly #known = new Map<string, Variant>();
  /** The last whole frame that had code. The next is most likely the same. */
  #last?: { on: Switches; names: string[] };

  constructor(memory: MemoryPlan) {
    const { phases, conditions, bounds } = memory.plan;
    this.memory = memory;
    this.#bounds = bounds;
    this.#affecting = phases.map((phase) => (phase.kind === 'pass' ? conditions.affecting(phase) : 0n));
  }

  /** Under the parameters of the frames that are to run. */
  get bounds(): Plan['bounds'] {
    return this.#bounds;
  }

  set bounds(bounds: Plan['bounds']) {
    this.#bounds = bounds;
    this.#last = undefined;
  }

  /** What runs while these switches are on, from phase `from` to the next that works out a switch, or to the end. */
  stretch(on: Switches, from: number): { variants: Variant[]; end: number } {
    const { phases, conditions } = this.memory.plan;
    const end = phases.findIndex((phase, index) => index >= from && switchesOf(phase).length > 0) + 1 || phases.length;
    const variants = phases.slice(from, end).map((whole, at) => {
      const index = from + at;
      const name = `${index}_${on & this.#affecting[index]}`;
      const isFixed = whole.kind !== 'pass' || this.#affecting[index] === 0n;
      const make = (): Variant => ({ name, index, phase: isFixed ? whole : conditions.specialise(whole, on) });
      return this.#known.getOrInsertComputed(name, make);
    });
    return { variants: variants.filter(({ phase }) => phase.kind !== 'pass' || phase.sinks.length > 0), end };
  }

  /** The stretches from phase `from` on that have code, up to the first that has not. */
  runnable(on: Switches, from = 0): { names: readonly string[]; isWhole: boolean } {
    if (from === 0 && this.#last?.on === on) return { names: this.#last.names, isWhole: true };
    const names: string[] = [];
    for (let at = from; at < this.#affecting.length;) {
      const { variants, end } = this.stretch(on, at);
      if (!variants.every((variant) => this.isReady(variant))) return { names, isWhole: false };
      names.push(...variants.map(({ name }) => name));
      at = end;
    }
    if (from === 0) this.#last = { on, names };
    return { names, isWhole: true };
  }

  /** Every variant of a whole frame. */
  all(on: Switches, from = 0): Variant[] {
    if (from === this.#affecting.length) return [];
    const { variants, end } = this.stretch(on, from);
    return [...variants, ...this.all(on, end)];
  }

  /** Whether it has code, and that code is right for today's parameters. */
  isReady(variant: Variant): boolean {
    const { phase, suits } = variant;
    if (!suits || suits === this.bounds) return Boolean(suits);
    const assumedBy = (pass: Pass, bounds: Plan['bounds']): string => assumptions(pass, boundsIn(pass, bounds));
    const holds = phase.kind !== 'pass' || assumedBy(phase, suits) === assumedBy(phase, this.bounds);
    variant.suits = holds ? this.bounds : undefined;
    return holds;
  }

  /** Writes these variants as one module. `gently`, it lets the event loop run between them. */
  async write(variants: readonly Variant[], gently: boolean): Promise<Batch> {
    const { bounds } = this;
    const helpers = new Set([RING_HELPERS, CONTROL_HELPERS]);
    let [functions, ringBytes] = ['', 0];
    for (const { name, phase } of variants) {
      if (gently) await breathe();
      const written = emit(name, phase, this.memory, bounds);
      for (const helper of written.helpers ?? []) helpers.add(helper);
      functions += `\n${written.code}\n(export "${name}" (func $${name}))`;
      ringBytes = Math.max(ringBytes, written.ringBytes);
    }
    const memory = `(import "engine" "memory" (memory 0 ${MOST_PAGES} shared))`;
    return { source: `(module ${memory}${[...helpers].join('')}${functions})`, variants, ringBytes };
  }
}
