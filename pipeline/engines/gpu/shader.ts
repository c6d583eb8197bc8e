import { isHistogram, type Plan } from '../../compiler/plan.ts';
import type { Arithmetic, Reduction, Value } from '../../graph/value.ts';
import { INFINITY_BITS, type MemoryPlan } from '../../compiler/memory-plan.ts';
import { type Dialect, Lowering, type Part } from '../lowering.ts';

export const COMPONENTS = ['x', 'y', 'z', 'w'] as const;
const OPERATORS: Partial<Record<Arithmetic | 'fma', string>> = { add: '+', sub: '-', mul: '*', div: '/' };

/**
 * Histograms, memories and switches need a dispatch of their own between passes. Anything else that is worked out once a frame is
 * a few operations on the totals, and each thread repeats them in less time than a dispatch takes.
 */
export function needsControl({ nodes }: Plan): boolean {
  return nodes.some((value) => value.is('previous') || value.is('switch') || isHistogram(value));
}

/** Whether code works on four pixels at a time or on one: its type, and what gets the first float of that. */
export const VECTOR = { type: 'vec4f', first: '.x' } as const;
export const SCALAR = { type: 'f32', first: '' } as const;
export type Width = typeof VECTOR | typeof SCALAR;

/** The places of the once-a-frame values that one shader leaves for another, in the order in which they are asked for. */
export type Slots = Map<Value, number>;

/** One WGSL compute shader in the making. */
export abstract class Shader implements Dialect<string> {
  protected readonly lowering = new Lowering<string>(this);
  protected readonly body: string[] = [];
  protected readonly known = new Map<string, string>();
  protected readonly memory: MemoryPlan;
  protected readonly slots: Slots;
  protected readonly width: Width;

  constructor(memory: MemoryPlan, width: Width = VECTOR, slots: Slots = new Map()) {
    this.memory = memory;
    this.width = width;
    this.slots = slots;
  }

  /** Emits an expression even if the same text came before, as it must for a read of memory that changes. */
  protected bindAnew(code: string): string {
    const name = `t${this.body.length}`;
    this.body.push(`let ${name} = ${code};`);
    return name;
  }

  protected bind(code: string): string {
    return this.known.getOrInsertComputed(code, () => this.bindAnew(code));
  }

  abstract given(value: Value, part: Part): string | undefined;

  apply(op: Arithmetic | 'fma', operands: readonly string[]): string {
    const [a, b, c, d] = operands;
    if (op === 'ifLess') return this.bind(`select(${d}, ${c}, ${a} < ${b})`);
    return this.bind(OPERATORS[op] ? `${a} ${OPERATORS[op]} ${b}` : `${op}(${operands.join(', ')})`);
  }

  protected headerWord(word: number): string {
    return `header[${word >> 2}].${COMPONENTS[word % 4]}`;
  }

  protected abstract slot(index: number): string;

  protected floats(code: string): string {
    return this.bind(`${this.width.type}(${code})`);
  }

  /** A constant, a parameter or a once-a-frame value. */
  protected uniform(value: Value): string {
    if (value.is('constant')) return this.floats(Math.fround(value.operation.number).toExponential());
    if (value.is('parameter')) return this.floats(`bitcast<f32>(${this.headerWord(this.memory.word(value))})`);
    return this.floats(this.slot(this.slots.getOrInsert(value, this.slots.size)));
  }

  /** The result of a sum or an extreme, from the code that reads its word. */
  protected total({ operation: { kind } }: Value<Reduction>, word: string): string {
    if (kind === 'sum') return this.floats(`f32(${word})`);
    return this.floats(`bitcast<f32>(${kind === 'lowest' ? `${INFINITY_BITS} - ` : ''}${word})`);
  }

  protected finish(declarations: string, threads: number, body: readonly string[] = this.body): string {
    return `@group(0) @binding(0) var<uniform> header: array<vec4u, ${this.memory.headerBytes / 16}>;
${declarations}
@compute @workgroup_size(${threads})
fn main(@builtin(workgroup_id) tile: vec3u, @builtin(local_invocation_index) thread: u32) {
${body.join('\n')}
}`;
  }
}
