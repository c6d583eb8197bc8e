import { CONTROL_PRELUDE } from '../../../shaders/index.ts';
import type { Control } from '../../compiler/plan.ts';
import { HISTOGRAM_BINS } from '../../graph/statistics.ts';
import type { Value } from '../../graph/value.ts';
import type { MemoryPlan } from '../../compiler/memory-plan.ts';
import { Shader } from './shader.ts';

/** Every thread works out every value, and the first one stores them. */
export class ControlShader extends Shader {
  readonly #control: Control;

  constructor(memory: MemoryPlan, control: Control) {
    super(memory);
    this.#control = control;
  }

  protected slot(index: number): string {
    return `values[${index}]`;
  }

  given(value: Value): string | undefined {
    if (value.is('previous')) return this.uniform(this.memory.plan.kept.get(value.operation.memory)!);
    if (!this.#control.values.includes(value)) return this.uniform(value);
    if (value.is('quantile')) {
      const [bin, share] = value.args.map((arg) => this.lowering.value(arg));
      const found = this.bind(`vec4f(quantile(${bin}, thread, ${share}.x))`);
      this.body.push('workgroupBarrier();');
      return found;
    }
    if (!value.is('reduce')) return undefined;

    const first = this.memory.total(value);
    if (value.operation.kind !== 'histogram') return this.total(value, `totals[${first}]`);
    const bin = this.bind(`read_histogram(${first}, thread)`);
    if (this.memory.plan.scopes.includes(value)) {
      this.body.push(`output[(${this.headerWord(this.memory.word(value))} >> 2) + thread] = u32(${bin}.count);`);
    }
    return bin;
  }

  emit(): string {
    const writes: string[] = [];
    for (const value of this.#control.values) {
      const name = this.lowering.value(value);
      if (value.is('reduce') && value.operation.kind === 'histogram') continue;
      writes.push(`${this.slot(this.memory.slot(value))} = ${name}.x;`);
    }
    this.body.push('storageBarrier();', 'if (thread == 0) {', ...writes, '}');
    return this.finish(`const BINS = ${HISTOGRAM_BINS}u;\n${CONTROL_PRELUDE}`, HISTOGRAM_BINS);
  }
}
