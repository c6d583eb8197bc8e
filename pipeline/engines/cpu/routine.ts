import type { Arithmetic, Value } from '../../graph/value.ts';
import type { Layout } from '../../compiler/memory-plan.ts';
import { Lowering, type Part } from '../lowering.ts';
import { arithmetic, floats, get } from './wat.ts';

/** Addresses that every routine takes. `own` is the calling thread's totals, followed by its line buffers. */
const ADDRESSES = ['input', 'output', 'scratch', 'values', 'own'] as const;

const LOCAL_READ = /\(local\.get [^)]+\)/g;
const VECTOR_CONSTANT = /\(v128\.const [^)]+\)/g;

export function signature(name: string, parameters: readonly string[]): string {
  return `(func $${name} ${[...ADDRESSES, ...parameters].map((parameter) => `(param $${parameter} i32)`).join(' ')}`;
}

export function call(name: string, ...args: string[]): string {
  return `(call $${name} ${[...ADDRESSES.map(get), ...args].join(' ')})`;
}

export function headerWord(word: number): string {
  return `(i32.load offset=${word * 4} ${get('input')})`;
}

/** One WebAssembly function in the making: locals that are set once on entry, and a body. */
export abstract class Routine extends Lowering {
  protected readonly body: string[] = [];
  private readonly entry: string[] = [];
  private readonly locals: string[] = [];
  private readonly known = new Map<string, string>();
  /** The reads of locals that are set on entry. */
  private readonly fixed = new Set<string>();
  protected readonly layout: Layout;

  constructor(layout: Layout) {
    super();
    this.layout = layout;
  }

  /** Declares a local, which starts as 0. */
  protected local(type: 'i32' | 'v128', name = `t${this.locals.length}`): string {
    this.locals.push(`(local $${name} ${type})`);
    return name;
  }

  private assign(lines: string[], type: 'i32' | 'v128', code: string): string {
    let read = this.known.get(code);
    if (read) return read;
    const name = this.local(type);
    lines.push(`(local.set $${name} ${code})`);
    this.known.set(code, (read = get(name)));
    if (lines === this.entry) this.fixed.add(read);
    return read;
  }

  /** Works something out on entry. */
  protected once(code: string, type: 'i32' | 'v128' = 'i32'): string {
    return this.assign(this.entry, type, code);
  }

  /** What is the same in every turn goes to the entry: Node 24's compiler leaves it in the loop. */
  protected bind(code: string, type: 'i32' | 'v128' = 'v128'): string {
    const isFixed = !code.includes('.load') && (code.match(LOCAL_READ) ?? []).every((read) => this.fixed.has(read));
    return isFixed ? this.once(code, type) : this.assign(this.body, type, code);
  }

  protected arithmetic(op: Arithmetic | 'fma', operands: readonly string[]): string {
    return arithmetic(op, operands, (code) => this.bind(code));
  }

  /** A constant, a parameter, or a once-a-frame value as it was on entry. */
  protected uniform(value: Value): string {
    if (value.is('constant')) return floats(value.operation.number);
    const [base, index] = value.is('parameter')
      ? ['input', this.layout.word(value)]
      : ['values', this.layout.slot(value)];
    return this.once(`(v128.load32_splat offset=${index * 4} ${get(base)})`, 'v128');
  }

  protected override compute(value: Value, part: Part): string {
    // Floats compare as their bits do unless both are negative, and integers have twice as many units to run on.
    // A value that is bounded by 0 may still be -0 or a rounding error under it, so only a constant vouches for the pair.
    const isPositive = (arg: Value): boolean => this.layout.plan.bounds.get(arg)![0] >= 0;
    const isSafe = value.args.every(isPositive) || value.args.some((arg) => arg.is('constant') && isPositive(arg));
    if (!((value.is('min') || value.is('max')) && isSafe)) return super.compute(value, part);
    return this.bind(`(i32x4.${value.operation.op}_s ${value.args.map((arg) => this.value(arg, part)).join(' ')})`);
  }

  protected finish(name: string, parameters: readonly string[], body: string): string {
    // Building a vector constant takes four instructions, and reading it from the stack one.
    const hoisted = body.replace(VECTOR_CONSTANT, (code) => this.once(code, 'v128'));
    return [signature(name, parameters), this.locals.join(' '), ...this.entry, hoisted, ')'].join('\n');
  }
}
