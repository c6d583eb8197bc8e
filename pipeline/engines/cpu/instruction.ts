/** WebAssembly as data: trees of instructions that know what they depend on, and print themselves as text (WAT). */

export class Instruction {
  /** With its immediates, as in `v128.load offset=16`. */
  readonly name: string;
  readonly operands: readonly Instruction[];
  /** Of a local that could hold the result. A statement has none, nor has what costs no more than reading a local. */
  readonly type?: 'i32' | 'v128';
  /** Whether it depends on a loop's variable, or on memory that the function may write. */
  readonly varies: boolean;
  /** Whether some part of it has a type and does not vary, and so can be worked out ahead of a loop. */
  readonly hasInvariant: boolean;
  #text?: string;

  constructor(name: string, operands: readonly Instruction[], type?: Instruction['type'], varies = false) {
    this.name = name;
    this.operands = operands;
    this.type = type;
    let hasInvariant = false;
    for (const operand of operands) {
      varies ||= operand.varies;
      hasInvariant ||= operand.hasInvariant;
    }
    this.varies = varies;
    this.hasInvariant = hasInvariant || (type !== undefined && !varies);
  }

  toString(): string {
    if (this.#text !== undefined) return this.#text;
    let text = `(${this.name}`;
    for (const operand of this.operands) text += ` ${operand.toString()}`;
    return (this.#text = `${text})`);
  }
}

type Build = (name: string, ...operands: Instruction[]) => Instruction;
type Combine = (a: Instruction, b: Instruction) => Instruction;

export const op: Build = (name, ...operands) => new Instruction(name, operands);
export const scalar: Build = (name, ...operands) => new Instruction(name, operands, 'i32');
export const vector: Build = (name, ...operands) => new Instruction(name, operands, 'v128');
export const loadScalar: Build = (name, ...operands) => new Instruction(name, operands, 'i32', true);
export const loadVector: Build = (name, ...operands) => new Instruction(name, operands, 'v128', true);

/** Reads a local, which `varies` if a loop sets it. */
export const get = (name: string, varies = false): Instruction =>
  new Instruction(`local.get $${name}`, [], undefined, varies);
export const set: Build = (name, value) => op(`local.set $${name}`, value);
export const when = (condition: Instruction, then: Instruction): Instruction => op('if', condition, op('then', then));
export const int = (number: number): Instruction => op(`i32.const ${number}`);
export const add = (...terms: Instruction[]): Instruction => terms.reduce((a, b) => scalar('i32.add', a, b));
export const sub: Combine = (a, b) => scalar('i32.sub', a, b);
export const mul: Combine = (a, b) => scalar('i32.mul', a, b);
export const least: Combine = (a, b) => scalar('select', a, b, scalar('i32.lt_s', a, b));
export const most: Combine = (a, b) => scalar('select', a, b, scalar('i32.gt_s', a, b));
export const splat = (word: Instruction): Instruction => vector('i32x4.splat', word);
export const lane = (index: number, of: Instruction): Instruction => scalar(`i32x4.extract_lane ${index}`, of);
export const ints = (a: number, b = a, c = a, d = a): Instruction => vector(`v128.const i32x4 ${a} ${b} ${c} ${d}`);
export const floats = (number: number): Instruction => vector(`v128.const f32x4${` ${Math.fround(number)}`.repeat(4)}`);

/** Runs `body` with the local `name` going from `from` up to, but not including, `to`. It runs at least once. */
export function loop(name: string, from: Instruction, to: Instruction, step: number, body: Instruction[]): Instruction {
  const next = op(`local.tee $${name}`, add(get(name, true), int(step)));
  const again = op(`br_if $${name}`, op('i32.lt_s', next, to));
  return op('block', set(name, from), new Instruction(`loop $${name}`, [...body, again]));
}
