/**
 * Conditional work in a shader. A switch is the same for every thread, so a branch on it costs next to nothing and may
 * hold barriers. All the work that a switch's gates need goes into one branch, and what that work takes from outside is
 * worked out before it, so that nothing is done twice.
 */
import type { Conditions, Switches } from '../../compiler/conditions.ts';
import type { Pass } from '../../compiler/plan.ts';
import { asGate } from '../../graph/switches.ts';
import { isPerPixel, postOrder, type Sink } from '../../graph/traverse.ts';
import type { Value } from '../../graph/value.ts';
import { type Lowering, markMaps } from '../lowering.ts';
import type { Width } from './shader.ts';

/** How a thread holds its pixels. */
export type Holding = Width & { readonly rows: readonly number[] };

export class Branches {
  readonly #conditions: Conditions;
  readonly #pass: Pass;
  readonly #lowering: Lowering<string>;
  readonly #body: string[];
  readonly #holding: Holding;
  /** The variables that hold each gate's rows. */
  readonly #gated = new Map<Value, string[]>();
  /** Whatever holds names, which go out of scope at the end of a branch. */
  readonly #named: readonly Map<unknown, unknown>[];
  /** The switches that are on where the code now stands. */
  #on: Switches = 0n;

  constructor(
    conditions: Conditions,
    pass: Pass,
    lowering: Lowering<string>,
    body: string[],
    holding: Holding,
    named: Map<unknown, unknown>[],
  ) {
    this.#conditions = conditions;
    this.#pass = pass;
    this.#lowering = lowering;
    this.#body = body;
    this.#holding = holding;
    this.#named = [...named, this.#gated];
  }

  #rows(value: Value): string[] {
    return this.#holding.rows.map((row) => this.#lowering.value(value, { row, column: 0 }));
  }

  #branch(switches: Switches, emit: () => void): void {
    const tests = this.#conditions
      .membersOf(switches & ~this.#on)
      .map((each) => `${this.#lowering.value(each)}${this.#holding.first} > 0`);
    if (tests.length === 0) return emit();
    const [before, forgets] = [this.#on, [this.#lowering.mark(), markMaps(this.#named)]];
    this.#on |= switches;
    this.#body.push(`if (${tests.join(' && ')}) {`);
    emit();
    this.#body.push('}');
    this.#on = before;
    for (const forget of forgets) forget();
  }

  /** Whether the value needs a switch beyond the ones that are on. */
  isConditional(value: Value): boolean {
    return (this.#conditions.requiredBy(value) & ~this.#on) !== 0n;
  }

  /** Works out those of the values' sources that need no switch beyond the ones that are on. */
  #prepare(values: readonly Value[]): void {
    for (const value of postOrder(values, (node) => isPerPixel(node) && this.isConditional(node)))
      if (isPerPixel(value) && !this.isConditional(value)) this.#rows(value);
  }

  /** The name of a row of a gate. */
  gate(value: Value, row: number): string {
    const { by, on } = asGate(value)!;
    const own = this.#conditions.setOf([by]);
    if (own & this.#on) return this.#lowering.value(on, { row, column: 0 });
    if (!this.#gated.has(value)) {
      const required = this.#conditions.requiredBy(value) | this.#on;
      const isDue = (node: Value): boolean => (this.#conditions.requiredBy(node) & ~required) === 0n;
      const gates = this.#pass.nodes.filter((node) => asGate(node)?.by === by && isDue(node) && !this.#gated.has(node));
      const sides = gates.map((each) => asGate(each)!);
      this.#prepare(sides.map((side) => side.on));
      const names = sides.map(({ off }) => this.#rows(off).map((first) => this.#variable(first)));
      this.#branch(own, () => {
        for (const [at, side] of sides.entries())
          this.#body.push(...this.#rows(side.on).map((code, each) => `${names[at][each]} = ${code};`));
      });
      gates.forEach((each, at) => this.#gated.set(each, names[at]));
    }
    return this.#gated.get(value)![row];
  }

  #variable(first: string): string {
    const name = `gated${this.#body.length}`;
    this.#body.push(`var ${name} = ${first};`);
    return name;
  }

  /** Writes the pass's sinks, each under the switches that it requires. `begin` runs under those that all require. */
  sinks(begin: () => void, write: (sinks: readonly Sink[]) => void): void {
    const groups = [...Map.groupBy(this.#pass.sinks, (sink) => this.#conditions.requiredBy(sink))];
    const common = groups.reduce((all, [switches]) => all & switches, -1n);
    this.#branch(common, () => {
      begin();
      for (const [switches, sinks] of groups) {
        if (switches !== common) this.#prepare(sinks.flatMap(({ args }) => args));
        this.#branch(switches, () => write(sinks));
      }
    });
  }
}
