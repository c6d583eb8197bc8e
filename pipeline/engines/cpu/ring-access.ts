import type { Value } from '../../graph/value.ts';
import type { Part } from '../lowering.ts';
import { add, get, type Instruction, int, least, loadVector, loop, most, mul, op, scalar, sub } from './instruction.ts';
import { lastPixel, X, Y } from './positions.ts';
import type { Routine } from './routine.ts';
import type { Schedule } from './schedule.ts';

/** Fills `count` pixels of a line from `first` on with their reflections. Odd pixels lie `half` bytes after even ones. */
function mirrorFunction(bits: 16 | 32): string {
  const pixel = (x: Instruction): Instruction =>
    add(get('line'), mul(op('i32.and', x, int(1)), get('half')), mul(op('i32.shr_s', x, int(1)), int(4)));
  const from = op('i32.load', pixel(op('call $reflect', X, get('last'))));
  const copy = op(bits === 16 ? 'i32.store16' : 'i32.store', pixel(X), from);
  return `(func $mirror${bits} (param $line i32) (param $half i32) (param $first i32) (param $count i32) (param $last i32)
    (local $x i32) ${loop('x', get('first'), add(get('first'), get('count')), 1, [copy])})`;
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
export class RingAccess {
  private readonly routine: Routine;
  private readonly schedule: Schedule;
  /** Pixels from `$x` to the block. */
  private readonly ahead: number;

  constructor(routine: Routine, schedule: Schedule, ahead: number) {
    this.routine = routine;
    this.schedule = schedule;
    this.ahead = ahead;
  }

  /** The address of the row of a value's ring that holds row `y` of the grid. */
  private rowAddress(value: Value, y: Instruction): Instruction {
    const { bind, memory } = this.routine;
    const { offset, rows, rowBytes } = this.schedule.ringOf.get(value)!;
    const start = add(bind(sub(get('own'), mul(get('left'), int(2)))), int(memory.totalWords * 4 + offset));
    return bind(add(start, mul(scalar('i32.rem_u', y, int(rows)), int(rowBytes))));
  }

  private offsetOf(value: Value, column: number): number {
    const { lineOf, halfLineBytes, padding, narrowing } = this.schedule;
    const x = padding + this.ahead + column;
    return lineOf.get(value)! + (narrowing.held.has(value) ? x * 2 : (x & 1) * halfLineBytes + (x >> 1) * 4);
  }

  private blockAddress(value: Value, y: Instruction): Instruction {
    return this.routine.bind(add(this.rowAddress(value, y), mul(X, int(2))));
  }

  /** A row outside the grid is read from its reflection, which is never further away. */
  load(value: Value, { row, column }: Part): Instruction {
    const { bind, memory } = this.routine;
    const isFirst = row === 0 || this.schedule.single.has(value);
    const reflected = scalar('call $reflect', add(Y, int(row)), lastPixel(memory, this.schedule.pass, 'y'));
    const address = this.blockAddress(value, isFirst ? add(Y, int(0)) : bind(reflected));
    return bind(loadVector(`v128.load offset=${this.offsetOf(value, column)}`, address));
  }

  store(value: Value, { row, column }: Part, lanes: Instruction): void {
    const address = this.blockAddress(value, add(Y, int(row)));
    this.routine.body.push(op(`v128.store offset=${this.offsetOf(value, column)}`, address, lanes));
  }

  /** Fills `count` pixels of a line, from `first` on, with their reflections. */
  mirror(value: Value, row: number, first: Instruction, count: number): Instruction {
    const { narrowing, halfLineBytes, pass } = this.schedule;
    const [bits, half] = narrowing.held.has(value) ? [16, 2] : [32, halfLineBytes];
    const line = op('i32.add', this.rowAddress(value, add(Y, int(row))), int(this.offsetOf(value, 0)));
    return op(`call $mirror${bits}`, line, int(half), first, int(count), lastPixel(this.routine.memory, pass, 'x'));
  }
}
