import type { Pass } from '../../compiler/plan.ts';
import type { Arithmetic, Value } from '../../graph/value.ts';
import type { Layout } from '../../compiler/memory-plan.ts';
import { type Part, ROWS } from '../lowering.ts';
import { headroom, ONE } from './narrow.ts';
import { RingRoutine } from './ring-access.ts';
import { isRepeated, type Schedule } from './schedule.ts';
import { floats, int, interleave, narrowUniform, ROUNDER, widen } from './wat.ts';

export const COLUMNS = [0, 1] as const;

/** The values of one step of a pass, each as two vectors of floats a row or as one of 16-bit lanes. */
export abstract class StepValues extends RingRoutine {
  private readonly narrowNames = ROWS.map(() => new Map<Value, string>());
  /** Floats that came from 16-bit lanes, before their scaling, which a multiplication that follows can take over. */
  private readonly unscaled = new Map<string, { vector: string; scale: number }>();
  protected readonly step: number;

  constructor(layout: Layout, pass: Pass, schedule: Schedule, step: number) {
    super(layout, pass, schedule);
    this.step = step;
  }

  private isEarlier(value: Value): boolean {
    return (this.schedule.stepOf.get(value) ?? this.step) < this.step && !isRepeated(value);
  }

  /** Whether this step has the value in 16 bits first. */
  private isNarrow(value: Value): boolean {
    const { held, computed } = this.schedule.narrowing;
    if (value.is('shift')) return held.has(value.args[0]);
    return (this.isEarlier(value) ? held : computed).has(value);
  }

  protected override isFusable(value: Value): boolean {
    return super.isFusable(value) && !this.isEarlier(value) && !this.isNarrow(value);
  }

  protected given(value: Value, part: Part): string | undefined {
    if (value.rate !== 'pixel') return this.uniform(value);
    if (this.isNarrow(value)) return this.scaled(widen(this.narrow(value, part.row), part.column), 1 / ONE / 2 ** 16);
    if (this.isEarlier(value)) return this.neighbour(value, part);
    if (value.is('fetch')) return this.fetch(value.args, value.operation.channel, part);
    if (value.is('coordinate')) return this.coordinate(value.operation, part);
    if (value.is('inside')) return this.inside(part);
    const [first, second] = value.args;
    const isPairSum =
      value.is('add') &&
      value.args.every(
        (arg, member) => arg.is('pair') && arg.operation.axis === 'x' && arg.operation.member === member,
      );
    if (
      isPairSum &&
      first.args[0] === second.args[0] &&
      this.isNarrow(first.args[0]) &&
      !value.args.some((arg) => this.isEarlier(arg))
    ) {
      return this.scaled(`(i32x4.extadd_pairwise_i16x8_s ${this.narrow(first.args[0], part.row)})`, 1 / ONE);
    }
    return undefined;
  }

  private scaled(integers: string, scale: number): string {
    const vector = this.bind(`(f32x4.convert_i32x4_s ${integers})`);
    const name = this.bind(`(f32x4.mul ${vector} ${floats(scale)})`);
    this.unscaled.set(name, { vector, scale });
    return name;
  }

  protected override arithmetic(op: Arithmetic | 'fma', operands: readonly string[]): string {
    const [pixels, factor, ...rest] = operands;
    const unscaled = op === 'fma' || op === 'mul' ? this.unscaled.get(pixels) : undefined;
    // A product of uniforms is worked out on entry.
    return super.arithmetic(
      op,
      unscaled ? [unscaled.vector, this.bind(`(f32x4.mul ${factor} ${floats(unscaled.scale)})`), ...rest] : operands,
    );
  }

  /** Goes on to the next block along the row, within the same turn of the loop. */
  protected override nextBlock(): void {
    super.nextBlock();
    for (const known of this.narrowNames) known.clear();
  }

  /** A row of a value, as 16-bit lanes. */
  protected narrow(value: Value, row: number): string {
    const known = this.narrowNames[row];
    if (!known.has(value))
      known.set(value, this.isNarrow(value) ? this.computeNarrow(value, row) : this.toNarrow(value, row));
    return known.get(value)!;
  }

  private toNarrow(value: Value, row: number): string {
    if (value.rate !== 'pixel') return this.once(narrowUniform(this.uniform(value), ONE), 'v128');
    const [even, odd] = COLUMNS.map((column) => {
      const [first, second] = (this.isFusable(value) ? value.args : [value]).map((arg) =>
        this.value(arg, { row, column }),
      );
      // Channels often share a factor, and then they share its scaling too.
      const factor = second ? this.bind(`(f32x4.mul ${second} ${floats(ONE)})`) : floats(ONE);
      return this.arithmetic('fma', [first, factor, floats(ROUNDER)]);
    });
    return this.bind(interleave(even, odd));
  }

  private computeNarrow(value: Value, row: number): string {
    const { operation, args } = value;
    if (this.isEarlier(value)) return this.neighbour(value, { row, column: 0 });
    if (operation.op === 'pair') return this.narrow(args[0], operation.member);
    if (operation.op === 'shift') {
      return this.neighbour(
        args[0],
        operation.axis === 'x' ? { row, column: operation.by } : { row: row + operation.by, column: 0 },
      );
    }
    if (operation.op !== 'mul') {
      const instruction = operation.op === 'min' || operation.op === 'max' ? `${operation.op}_s` : operation.op;
      return this.bind(`(i16x8.${instruction} ${args.map((arg) => this.narrow(arg, row)).join(' ')})`);
    }
    const [pixels, factor] = args[0].rate === 'pixel' ? args : args.toReversed();
    const bits = headroom(this.layout.plan.bounds.get(factor)!);
    const fraction = this.once(narrowUniform(this.uniform(factor), 2 ** (15 - bits)), 'v128');
    const product = `(i16x8.relaxed_q15mulr_s ${this.narrow(pixels, row)} ${fraction})`;
    return this.bind(bits > 0 ? `(i16x8.shl ${product} ${int(bits)})` : product);
  }
}
