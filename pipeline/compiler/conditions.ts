/**
 * Conditional work. A node requires a switch if every way from a root to the node goes through the `on` side of one of
 * that switch's gates (its control dependence). While the switch is off, nothing that is used can depend on the node.
 */
import { asGate } from '../graph/switches.ts';
import { isPerPixel, pixelNodes, rewrite, type Sink, withArgs } from '../graph/traverse.ts';
import type { Switch, Value } from '../graph/value.ts';

/** A set of a plan's switches, a bit for each. */
export type Switches = bigint;

/** A pass's work. */
interface Work {
  readonly sinks: readonly Sink[];
  readonly nodes: readonly Value[];
}

export class Conditions {
  readonly switches: readonly Value<Switch>[];
  readonly #bits: ReadonlyMap<Value, Switches>;
  readonly #required = new Map<Value, Switches>();

  /** The nodes come after their arguments. */
  constructor(roots: readonly Value[], nodes: readonly Value[]) {
    this.switches = nodes.filter((value) => value.is('switch'));
    this.#bits = new Map(this.switches.map((each, bit) => [each, 1n << BigInt(bit)]));
    if (this.switches.length === 0) return;
    for (const root of [...roots, ...this.switches]) this.#required.set(root, 0n);
    for (const value of nodes.toReversed()) {
      const own = this.requiredBy(value);
      const gate = asGate(value);
      for (const arg of value.args) {
        const wanted = gate?.on === arg && gate.off !== arg ? own | this.setOf([gate.by]) : own;
        this.#required.set(arg, (this.#required.get(arg) ?? wanted) & wanted);
      }
    }
  }

  requiredBy(value: Value): Switches {
    return this.#required.get(value) ?? 0n;
  }

  /** The switches among these values. */
  setOf(values: readonly Value[]): Switches {
    return values.reduce((set, value) => set | (this.#bits.get(value) ?? 0n), 0n);
  }

  membersOf(set: Switches): Value[] {
    return set === 0n ? [] : this.switches.filter((each) => set & this.#bits.get(each)!);
  }

  /** The switches that make a difference to a pass. */
  affecting({ sinks, nodes }: Work): Switches {
    const gated = this.setOf(nodes.flatMap((value) => asGate(value)?.by ?? []));
    return sinks.reduce((set, sink) => set | this.requiredBy(sink), gated);
  }

  /** What is left of a pass when just these switches are on (partial evaluation). It has no gates. */
  specialise<Pass extends Work>(pass: Pass, on: Switches): Pass {
    const members = this.membersOf(on);
    const sideOf = (value: Value): Value => {
      const gate = isPerPixel(value) ? asGate(value) : undefined;
      return gate ? sideOf(members.includes(gate.by) ? gate.on : gate.off) : value;
    };
    // A side may be the same for every pixel, and then so are its neighbours.
    const settle = (value: Value): Value =>
      (value.is('shift') || value.is('pair')) && value.rate !== 'pixel' ? value.args[0] : value;
    const wanted = pass.sinks.filter((sink) => (this.requiredBy(sink) & ~on) === 0n);
    const contents = wanted.flatMap(({ args }) => args);
    const rewritten = rewrite(contents, settle, isPerPixel, sideOf);
    const nodes = pixelNodes(rewritten);
    return { ...pass, nodes, sinks: wanted.map((sink) => withArgs(sink, rewritten.splice(0, sink.args.length))) };
  }
}
