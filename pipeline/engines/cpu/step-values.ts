import type { Arithmetic, Image, Value } from '../../graph/value.ts';
import { type Dialect, Lowering, type Part, ROWS } from '../lowering.ts';
import { arithmetic, interleave, narrowUniform, ROUNDER, times, toFloats, widen } from './arithmetic.ts';
import { ImageAccess } from './image-access.ts';
import { floats, type Instruction, int, vector } from './instruction.ts';
import { comparesAsIntegers, headroom, ONE } from './narrow.ts';
import { indices, inside } from './positions.ts';
import { RingAccess } from './ring-access.ts';
import type { Routine } from './routine.ts';
import { isRepeated, type Schedule } from './schedule.ts';

export const COLUMNS = [0, 1] as const;

/** One block's values in one step of a pass, each as two vectors of floats a row or as one of 16-bit lanes. */
export class StepValues implements Dialect<Instruction> {
  readonly routine: Routine;
  readonly rings: RingAccess;
  private readonly lowering = new Lowering<Instruction>(this);
  private readonly narrowRows = ROWS.map(() => new Map<Value, Instruction>());
  /** Floats that came from 16-bit lanes, before their scaling, which a multiplication that follows can take over. */
  private readonly unscaled = new Map<Instruction, { whole: Instruction; scale: number }>();
  private readonly schedule: Schedule;
  private readonly step: number;

  /** The block lies `ahead` pixels after `$x`. */
  constructor(routine: Routine, schedule: Schedule, step: number, ahead: number) {
    this.routine = routine;
    this.rings = new RingAccess(routine, schedule, ahead);
    this.schedule = schedule;
    this.step = step;
  }

  value(value: Value, part?: Part): Instruction {
    return this.lowering.value(value, part);
  }

  neighbour(value: Value, at: Part): Instruction {
    return this.rings.load(value, at);
  }

  fuses(product: Value): boolean {
    return !this.isEarlier(product) && !this.isNarrow(product);
  }

  given(value: Value, part: Part): Instruction | undefined {
    const { bind, memory } = this.routine;
    const [first, second, third] = value.args;
    if (value.rate !== 'pixel')
      return value.is('constant') || memory.holds(value) ? this.routine.uniform(value) : undefined;
    if (this.isNarrow(value)) return this.scaled(widen(this.narrow(value, part.row), part.column), 1 / ONE / 2 ** 16);
    if (this.isEarlier(value)) return this.neighbour(value, part);
    if (value.is('fetch'))
      return new ImageAccess(this, first as Value<Image>).fetch(second, third, value.operation.channel, part);
    if (value.is('coordinate')) return bind(toFloats(bind(indices(value.operation, part))));
    if (value.is('inside')) return bind(inside(memory, this.schedule.pass, part));
    const isMember = (arg: Value, member: number): boolean =>
      arg.is('pair') && arg.operation.axis === 'x' && arg.operation.member === member && !this.isEarlier(arg);
    const isPairSum = value.is('add') && value.args.every(isMember) && first.args[0] === second.args[0];
    if (!isPairSum || !this.isNarrow(first.args[0])) return undefined;
    return this.scaled(vector('i32x4.extadd_pairwise_i16x8_s', this.narrow(first.args[0], part.row)), 1 / ONE);
  }

  apply(op: Arithmetic | 'fma', operands: readonly Instruction[], of?: Value): Instruction {
    const { bind } = this.routine;
    if (of && comparesAsIntegers(of, this.schedule.bounds)) return bind(vector(`i32x4.${op}_s`, ...operands));
    const [pixels, factor, ...rest] = operands;
    const unscaled = op === 'fma' || op === 'mul' ? this.unscaled.get(pixels) : undefined;
    const merged = unscaled && [unscaled.whole, bind(times(factor, unscaled.scale)), ...rest];
    return bind(arithmetic(op, merged ?? operands, bind));
  }

  isEarlier(value: Value): boolean {
    return (this.schedule.stepOf.get(value) ?? this.step) < this.step && !isRepeated(value);
  }

  /** Whether this step has the value in 16 bits first. */
  private isNarrow(value: Value): boolean {
    const { held, computed } = this.schedule.narrowing;
    if (value.is('shift')) return held.has(value.args[0]);
    return (this.isEarlier(value) ? held : computed).has(value);
  }

  private scaled(integers: Instruction, scale: number): Instruction {
    const whole = this.routine.bind(toFloats(integers));
    const code = this.routine.bind(times(whole, scale));
    this.unscaled.set(code, { whole, scale });
    return code;
  }

  /** A row of a value, as 16-bit lanes. */
  narrow(value: Value, row: number): Instruction {
    return this.narrowRows[row].getOrInsertComputed(value, () =>
      this.routine.bind(this.isNarrow(value) ? this.computeNarrow(value, row) : this.toNarrow(value, row)),
    );
  }

  private toNarrow(value: Value, row: number): Instruction {
    if (value.rate !== 'pixel') return narrowUniform(this.value(value), ONE);
    const factors = this.lowering.isFusable(value) ? value.args : [value];
    const [even, odd] = COLUMNS.map((column) => {
      const [first, second] = factors.map((arg) => this.value(arg, { row, column }));
      // Channels often share a factor, and then they share its scaling too.
      return this.apply('fma', [first, second ? this.routine.bind(times(second, ONE)) : floats(ONE), ROUNDER]);
    });
    return interleave(even, odd);
  }

  private computeNarrow(value: Value, row: number): Instruction {
    const { operation, args } = value;
    if (this.isEarlier(value)) return this.neighbour(value, { row, column: 0 });
    if (operation.op === 'pair') return this.narrow(args[0], operation.member);
    if (operation.op === 'shift') {
      const at = operation.axis === 'x' ? { row, column: operation.by } : { row: row + operation.by, column: 0 };
      return this.neighbour(args[0], at);
    }
    if (operation.op !== 'mul') {
      const name = operation.op === 'min' || operation.op === 'max' ? `${operation.op}_s` : operation.op;
      return vector(`i16x8.${name}`, ...args.map((arg) => this.narrow(arg, row)));
    }
    const [pixels, factor] = args[0].rate === 'pixel' ? args : args.toReversed();
    const bits = headroom(this.schedule.bounds.get(factor)!);
    const fraction = this.routine.bind(narrowUniform(this.value(factor), 2 ** (15 - bits)));
    const product = vector('i16x8.relaxed_q15mulr_s', this.narrow(pixels, row), fraction);
    return bits > 0 ? vector('i16x8.shl', product, int(bits)) : product;
  }
}
