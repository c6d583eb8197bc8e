import type { Pass } from '../../compiler/plan.ts';
import type { Value } from '../../graph/value.ts';
import type { Layout } from '../../compiler/memory-plan.ts';
import type { Part } from '../lowering.ts';
import { BlockRoutine } from './block-access.ts';
import type { Schedule } from './schedule.ts';
import { add, get, int, least, loop, most, mul, sub } from './wat.ts';

/** Fills `count` pixels of a line from `first` on with their reflections. Odd pixels lie `half` bytes after even ones. */
function mirrorFunction(bits: 16 | 32): string {
  const pixel = (x: string): string =>
    add(get('line'), mul(`(i32.and ${x} ${int(1)})`, get('half')), mul(`(i32.shr_s ${x} ${int(1)})`, int(4)));
  const copy = `(local.set $from (call $reflect ${get('x')} ${get('last')}))
    (i32.store${bits === 16 ? 16 : ''} ${pixel(get('x'))} (i32.load ${pixel(get('from'))}))`;
  return `(func $mirror${bits} (param $line i32) (param $half i32) (param $first i32) (param $count i32) (param $last i32)
    (local $x i32) (local $from i32) ${loop('x', get('first'), add(get('first'), get('count')), 1, copy)})`;
}

export const RING_HELPERS = `
(func $reflect (param $index i32) (param $last i32) (result i32)
  (if (i32.le_u (local.get $index) (local.get $last)) (then (return (local.get $index))))
  (if (i32.eqz (local.get $last)) (then (return (i32.const 0))))
  (local.set $last (i32.shl (local.get $last) (i32.const 1)))
  (local.set $index ${most(get('index'), sub(int(0), get('index')))})
  (if (i32.gt_u (local.get $index) (local.get $last)) (then (local.set $index (i32.rem_u (local.get $index) (local.get $last)))))
  ${least(get('index'), sub(get('last'), get('index')))})
${mirrorFunction(16)}
${mirrorFunction(32)}`;

/**
 * A step's loads and stores of the rings, for the strip that starts at `$left`. A line of floats has its even pixels
 * in one half and its odd pixels in the other. A line of 16-bit values has them in order.
 */
export abstract class RingRoutine extends BlockRoutine {
  /** Pixels from `$x` to the block being emitted. */
  protected ahead = 0;
  protected readonly schedule: Schedule;

  constructor(layout: Layout, pass: Pass, schedule: Schedule) {
    super(layout, pass);
    this.schedule = schedule;
  }

  /** The address of the row of a value's ring that holds a row of the block. */
  private ringRow(value: Value, row: number): string {
    const ring = this.schedule.ringOf.get(value)!;
    const slot = `(i32.rem_u ${add(get('y'), int(row))} ${int(ring.rows)})`;
    return this.slotAddress(value, slot);
  }

  private slotAddress(value: Value, slot: string): string {
    const ring = this.schedule.ringOf.get(value)!;
    const start = add(sub(get('own'), mul(get('left'), int(2))), int(this.layout.totalWords * 4 + ring.offset));
    return this.once(add(this.once(start), mul(slot, int(ring.rowBytes))));
  }

  private offsetOf(value: Value, column: number): number {
    const { lineOf, halfLineBytes, padding, narrowing } = this.schedule;
    const x = padding + column;
    return lineOf.get(value)! + (narrowing.held.has(value) ? x * 2 : (x & 1) * halfLineBytes + (x >> 1) * 4);
  }

  private operand(value: Value, column: number, rowAddress: string): string {
    return `offset=${this.offsetOf(value, this.ahead + column)} ${this.bind(add(rowAddress, mul(get('x'), int(2))), 'i32')}`;
  }

  /** A row outside the grid is read from its reflection, which is never further away. */
  protected override neighbour(value: Value, { row, column }: Part): string {
    const y = add(get('y'), int(row));
    const slot = `(i32.rem_u ${this.once(`(call $reflect ${y} ${this.lastY})`)} ${int(this.schedule.ringOf.get(value)!.rows)})`;
    const address =
      row === 0 || this.schedule.single.has(value) ? this.ringRow(value, 0) : this.slotAddress(value, slot);
    return this.bind(`(v128.load ${this.operand(value, column, address)})`);
  }

  protected leave(value: Value, { row, column }: Part, vector: string): void {
    this.body.push(`(v128.store ${this.operand(value, column, this.ringRow(value, row))} ${vector})`);
  }

  /** Code that fills `count` pixels of a line, from `first` on, with their reflections. */
  protected mirror(value: Value, row: number, first: string, count: number): string {
    const [bits, half] = this.schedule.narrowing.held.has(value) ? [16, 2] : [32, this.schedule.halfLineBytes];
    const line = add(this.ringRow(value, row), int(this.offsetOf(value, 0)));
    return `(call $mirror${bits} ${line} ${int(half)} ${first} ${int(count)} ${this.lastX})`;
  }
}
