import { CONTROL_PRELUDE } from '../../../shaders/index.ts';
import { HISTOGRAM_BINS } from '../../graph/statistics.ts';
import type { Value } from '../../graph/value.ts';
import type { MemoryPlan } from '../../compiler/memory-plan.ts';
import { isHistogram } from '../../compiler/plan.ts';
import { SCALAR, Shader, type Slots } from './shader.ts';

/** Histograms that are summed up together. Each takes 1 KiB of a workgroup's 16. */
const BATCH = 12;

/** Every thread works out every value, and the first one stores those that have a slot. */
export class ControlShader extends Shader {
  readonly #values: ReadonlySet<Value>;
  readonly #quantiles: readonly Value[];
  /** The name of this thread's bin of each histogram. */
  readonly #bins = new Map<Value, string>();

  constructor(memory: MemoryPlan, slots: Slots, values: readonly Value[]) {
    super(memory, SCALAR, slots);
    this.#values = new Set(values);
    this.#quantiles = values.filter((value) => value.is('quantile'));
  }

  protected slot(index: number): string {
    return `values[${index}]`;
  }

  given(value: Value): string | undefined {
    if (!this.#values.has(value)) return this.uniform(value);
    if (value.is('previous')) return this.uniform(this.memory.plan.kept.get(value.operation.memory)!);
    if (value.is('reduce')) return this.total(value, `totals[${this.memory.total(value)}]`);
    if (!value.is('quantile')) return undefined;
    const [histogram, share] = value.args;
    const index = this.#quantiles.indexOf(value);
    return this.bind(`quantile(${index}, ${this.#bins.get(histogram)}, thread, ${this.lowering.value(share)})`);
  }

  /** All loads are issued before the first barrier, where their latencies overlap. */
  #load(): void {
    for (const value of this.#values) {
      if (value.is('previous') || (value.is('reduce') && !isHistogram(value))) this.lowering.value(value);
      if (value.is('reduce')) continue;
      for (const arg of value.args) if (!this.#values.has(arg) && !isHistogram(arg)) this.lowering.value(arg);
    }
  }

  #readHistograms(): void {
    const unread = [...new Set(this.#quantiles.map(({ args }) => args[0]))];
    while (unread.length > 0) {
      const batch = unread.splice(0, BATCH);
      const firsts = batch.map((histogram) => `${this.memory.total(histogram)}u`);
      this.body.push(
        `accumulate(array(${firsts.join(', ')})[thread / RUNS % ${batch.length}], ${batch.length}, thread);`,
      );
      for (const [at, histogram] of batch.entries()) this.#bins.set(histogram, this.bindAnew(`own_bin(${at}, thread)`));
    }
  }

  emit(): string {
    this.#load();
    this.#readHistograms();
    const writes: string[] = [];
    for (const value of this.#values) {
      if (this.slots.has(value)) writes.push(`${this.slot(this.slots.get(value)!)} = ${this.lowering.value(value)};`);
      if (!value.is('switch')) continue;
      for (const [at, arg] of value.args.entries())
        writes.push(`output[${this.memory.finding(value) + at}] = bitcast<u32>(${this.lowering.value(arg)});`);
    }
    this.body.push('storageBarrier();', 'if (thread == 0) {', ...writes, '}');
    const sizes = {
      BINS: HISTOGRAM_BINS,
      BATCH: Math.min(BATCH, Math.max(1, this.#bins.size)),
      QUANTILES: Math.max(1, this.#quantiles.length),
    };
    const constants = Object.entries(sizes).map(([name, size]) => `const ${name} = ${size}u;\n`);
    return this.finish(constants.join('') + CONTROL_PRELUDE, HISTOGRAM_BINS);
  }
}
