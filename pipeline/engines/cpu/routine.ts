import type { MemoryPlan } from '../../compiler/memory-plan.ts';
import type { Value } from '../../graph/value.ts';
import { floats, get, type Instruction, op, scalar, set, vector } from './instruction.ts';

/** Addresses that every routine takes. `own` is the calling thread's totals, followed by its rings. */
const ADDRESSES = ['input', 'output', 'scratch', 'values', 'own'] as const;

export function signature(name: string, parameters: readonly string[]): string {
  return `func $${name} ${[...ADDRESSES, ...parameters].map((parameter) => `(param $${parameter} i32)`).join(' ')}`;
}

export function call(name: string, ...args: Instruction[]): Instruction {
  return op(`call $${name}`, ...ADDRESSES.map((address) => get(address)), ...args);
}

export function headerWord(word: number): Instruction {
  return scalar(`i32.load offset=${word * 4}`, get('input'));
}

/**
 * One WebAssembly function in the making. Equal instructions share a local (value numbering), and those that do not
 * vary are worked out on entry (loop-invariant code motion). V8 would leave them in the loop, and would build each
 * vector constant there with four instructions.
 */
export class Routine {
  /** Statements, in order. */
  readonly body: Instruction[] = [];
  readonly memory: MemoryPlan;
  private readonly entry: Instruction[] = [];
  private readonly locals: string[] = [];
  private readonly known = new Map<string, Instruction>();

  constructor(memory: MemoryPlan) {
    this.memory = memory;
  }

  /** Declares a local, which starts as `first`, or else as 0. */
  local(type: 'i32' | 'v128', name = `t${this.locals.length}`, first?: Instruction): string {
    this.locals.push(`(local $${name} ${type})`);
    if (first) this.entry.push(set(name, first));
    return name;
  }

  /** Works something out once, and returns the read of its local. */
  readonly bind = (code: Instruction): Instruction => {
    const { type, varies } = code;
    if (!type) return code;
    const text = code.toString();
    let read = this.known.get(text);
    if (!read) {
      const name = this.local(type);
      (varies ? this.body : this.entry).push(set(name, code));
      this.known.set(text, (read = get(name, varies)));
    }
    return read;
  };

  /** A constant, a parameter, or a once-a-frame value as it was on entry. */
  uniform(value: Value): Instruction {
    if (value.is('constant')) return this.bind(floats(value.operation.number));
    const [base, index] = value.is('parameter')
      ? ['input', this.memory.word(value)]
      : ['values', this.memory.slot(value)];
    return this.bind(vector(`v128.load32_splat offset=${index * 4}`, get(base)));
  }

  /** Prints an instruction, with a local in place of each part that does not vary. */
  private hoisted(code: Instruction): string {
    if (!code.hasInvariant) return code.toString();
    if (code.type && !code.varies) return this.bind(code).toString();
    let text = `(${code.name}`;
    for (const operand of code.operands) text += ` ${this.hoisted(operand)}`;
    return `${text})`;
  }

  print(name: string, parameters: readonly string[], statements = this.body): string {
    const body = statements.map((statement) => this.hoisted(statement));
    return `(${[signature(name, parameters), this.locals.join(' '), ...this.entry, ...body].join('\n')})`;
  }
}
