import { CONTROL_PRELUDE } from '../../../shaders/index.ts';
import { HISTOGRAM_BINS } from '../../graph/statistics.ts';
import type { Value } from '../../graph/value.ts';
import type { MemoryPlan } from '../../compiler/memory-plan.ts';
import { Shader } from './shader.ts';

/** Every thread works out every value, and the first one stores them. */
export class ControlShader extends Shader {
  readonly #values: ReadonlySet<Value>;

  constructor(memory: MemoryPlan, values: readonly Value[]) {
    super(memory);
    this.#values = new Set(values);
  }

  protected slot(index: number): string {
    return `values[${index}]`;
  }

  given(value: Value): string | undefined {
    if (value.is('previous')) return this.uniform(this.memory.plan.kept.get(value.operation.memory)!);
    if (!this.#values.has(value)) return this.uniform(value);
    if (value.is('quantile')) {
      const [bin, share] = value.args.map((arg) => this.lowering.value(arg));
      const found = this.bind(`vec4f(quantile(${bin}, thread, ${share}.x))`);
      this.body.push('workgroupBarrier();');
      return found;
    }
    if (!value.is('reduce')) return undefined;

    const first = this.memory.total(value);
    if (value.operation.kind !== 'histogram') return this.total(value, `totals[${first}]`);
    return this.bind(`read_histogram(${first}, thread)`);
  }

  emit(): string {
    const writes: string[] = [];
    for (const value of this.#values) {
      const name = this.lowering.value(value);
      if (value.is('reduce') && value.operation.kind === 'histogram') continue;
      writes.push(`${this.slot(this.memory.slot(value))} = ${name}.x;`);
      if (!value.is('switch')) continue;
      for (const [at, arg] of value.args.entries())
        writes.push(`output[${this.memory.finding(value) + at}] = bitcast<u32>(${this.lowering.value(arg)}.x);`);
    }
    this.body.push('storageBarrier();', 'if (thread == 0) {', ...writes, '}');
    return this.finish(`const BINS = ${HISTOGRAM_BINS}u;\n${CONTROL_PRELUDE}`, HISTOGRAM_BINS);
  }
}
