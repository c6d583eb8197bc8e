import { BLOCK, type Pass } from '../../chain/plan.ts';
import type { Reduction, Value } from '../../graph/value.ts';
import { INFINITY_BITS, type Layout } from '../layout.ts';
import { LANES } from '../lowering.ts';
import { BlockRoutine } from './block-access.ts';
import { call, headerWord, signature } from './routine.ts';
import { isRepeated, type Schedule, schedule } from './schedule.ts';
import { add, floats, get, int, ints, least, loop, most, mul, sub, toInts } from './wat.ts';

const ROWS = [0, 1];

/** Reflects an index into 0..last. `$mirror` fills the `count` pixels past each end of a line that the strip touches. */
export const PASS_HELPERS = `
(func $reflect (param $index i32) (param $last i32) (result i32)
  (if (i32.le_u (local.get $index) (local.get $last)) (then (return (local.get $index))))
  (if (i32.eqz (local.get $last)) (then (return (i32.const 0))))
  (local.set $last (i32.shl (local.get $last) (i32.const 1)))
  (local.set $index (i32.rem_u ${most(get('index'), sub(int(0), get('index')))} (local.get $last)))
  ${least(get('index'), sub(get('last'), get('index')))})
(func $mirror (param $line i32) (param $first i32) (param $count i32) (param $last i32) (local $x i32)
  ${loop(
    'x',
    get('first'),
    add(get('first'), get('count')),
    1,
    `(i32.store ${add(get('line'), mul(get('x'), int(4)))}
      (i32.load ${add(get('line'), mul(`(call $reflect ${get('x')} ${get('last')})`, int(4)))}))`,
  )})`;

/** One step of a pass, for the strip from `$left` to `$right` of the pair of rows at `$y`. */
class StepRoutine extends BlockRoutine {
  private readonly after: string[] = [];

  constructor(
    layout: Layout,
    private readonly pass: Pass,
    private readonly schedule: Schedule,
    private readonly step: number,
  ) {
    super(layout, pass);
  }

  /** The address that column 0 of a row of a value's ring would have, and the value's offset from there. */
  private line(value: Value, row: number, reflected: boolean): { base: string; offset: number } {
    const { ringOf, lineBytes, padding } = this.schedule;
    const ring = ringOf.get(value)!;
    const y = add(get('y'), int(row));
    const slot = `(i32.rem_u ${reflected ? this.once(`(call $reflect ${y} ${this.lastY})`) : y} ${int(ring.rows)})`;
    const start = add(sub(get('own'), mul(get('left'), int(4))), int(this.layout.totalWords * 4 + ring.offset));
    const base = this.once(add(this.once(start), mul(slot, int(ring.values.length * lineBytes))));
    return { base, offset: ring.values.indexOf(value) * lineBytes + padding * 4 };
  }

  /** Immediate offsets cannot be negative, so addresses are taken a line's padding to the left. */
  private at(value: Value, columns: number, row: number, reflected: boolean): string {
    const { base, offset } = this.line(value, row, reflected);
    const bias = this.schedule.padding * 4;
    const column = this.bind(mul(get('x'), int(4)), 'i32');
    return `offset=${offset + columns * 4 + bias} ${this.bind(add(this.once(sub(base, int(bias))), column), 'i32')}`;
  }

  protected neighbour(value: Value, columns: number, row: number): string {
    // The second row of a grid's last pair may not exist, and then it reads as the reflection too.
    return this.bind(`(v128.load ${this.at(value, columns, row, row !== 0)})`);
  }

  private isEarlier(value: Value): boolean {
    return (this.schedule.stepOf.get(value) ?? this.step) < this.step && !isRepeated(value);
  }

  protected override isFusable(value: Value, row: number): boolean {
    return super.isFusable(value, row) && !this.isEarlier(value);
  }

  protected given(value: Value, row: number): string | undefined {
    if (value.rate !== 'pixel') return this.uniform(value);
    if (this.isEarlier(value)) return this.neighbour(value, 0, row);
    if (value.is('fetch')) return this.fetch(value.args, value.operation.channel, row);
    if (value.is('coordinate')) return this.coordinate(value.operation, row);
    return value.is('inside') ? this.inside(row) : undefined;
  }

  private reduce(sink: Value<Reduction>): void {
    const { kind } = sink.operation;
    const total = `offset=${this.layout.total(sink) * 4}`;
    const rows = ROWS.map((row) => this.value(sink.args[0], row));
    if (kind === 'histogram') {
      for (const bins of rows.map((row) => this.bind(`(i32x4.shl ${toInts(row)} ${int(2)})`))) {
        for (const lane of LANES) {
          const address = this.bind(add(get('own'), `(i32x4.extract_lane ${lane} ${bins})`), 'i32');
          this.body.push(`(i32.store ${total} ${address} ${add(`(i32.load ${total} ${address})`, int(1))})`);
        }
      }
      return;
    }
    // Floats that are not negative sort as their bits do.
    const vectors = { sum: rows.map(toInts), highest: rows, lowest: rows }[kind];
    const merge = { sum: 'add', highest: 'max_s', lowest: 'min_s' }[kind];
    const name = this.local('v128');
    if (kind === 'lowest') this.before.push(`(local.set $${name} ${ints(INFINITY_BITS)})`);
    this.body.push(`(local.set $${name} (i32x4.${merge} ${get(name)} (i32x4.${merge} ${vectors.join(' ')})))`);
    const lanes =
      kind === 'lowest' ? `(i32x4.sub ${ints(INFINITY_BITS)} (f32x4.pmax ${floats(0)} ${get(name)}))` : get(name);
    for (const lane of LANES) {
      const merged = (kind === 'sum' ? add : most)(
        `(i32.load ${total} ${get('own')})`,
        `(i32x4.extract_lane ${lane} ${lanes})`,
      );
      this.after.push(`(i32.store ${total} ${get('own')} ${merged})`);
    }
  }

  private readonly before: string[] = [];

  emit(name: string): string {
    const { leaves, margin } = this.schedule.steps[this.step];
    const [from, to] = [this.once(sub(get('left'), int(margin))), this.once(add(get('right'), int(margin)))];
    const width = this.once(add(this.lastX, int(1)));
    for (const [value, reach] of leaves) {
      const rows = this.rowsShare(value) && this.schedule.ringOf.get(value)!.rows === BLOCK.height ? [0] : ROWS;
      const vectors = rows.map((row) => this.value(value, row));
      for (const row of rows) {
        this.body.push(`(v128.store ${this.at(value, 0, row, false)} ${vectors[row]})`);
        if (reach === 0) continue;
        const { base, offset } = this.line(value, row, false);
        const mirror = (first: string): string =>
          `(call $mirror ${add(base, int(offset))} ${first} ${int(reach)} ${this.lastX})`;
        this.after.push(`(if (i32.lt_s ${from} ${int(0)}) (then ${mirror(int(-reach))}))`);
        this.after.push(`(if (i32.gt_s ${to} ${width}) (then ${mirror(width)}))`);
      }
    }
    if (this.step === this.schedule.steps.length - 1) {
      for (const sink of this.pass.sinks) {
        if (sink.is('image')) this.store(sink);
        else if (sink.is('reduce')) this.reduce(sink);
      }
    }
    this.local('i32', 'x');
    const sweep = loop('x', most(from, int(0)), this.once(least(to, width)), BLOCK.width, this.body.join('\n'));
    return this.finish(name, ['left', 'right', 'y'], [...this.before, sweep, ...this.after].join('\n'));
  }
}

/** A function that runs a pass from row `$top`, which is even, to `$bottom`, and the bytes of line buffers that it needs. */
export function emitPass(name: string, pass: Pass, layout: Layout): { code: string; lineBytes: number } {
  const planned = schedule(pass);
  const { steps, strip } = planned;
  const routines = steps.map((_, step) => new StepRoutine(layout, pass, planned, step).emit(`${name}.${step}`));
  const [width, height] = [0, 1].map((field) => add(headerWord(layout.word(pass) + field), int(1)));
  const calls = steps.map(({ lead }, step) => {
    const ahead = lead * BLOCK.height;
    const y = add(get('y'), int(ahead));
    return `(if (i32.and (i32.ge_s ${y} ${sub(get('top'), int(ahead))}) (i32.lt_u ${y} ${height}))
      (then ${call(`${name}.${step}`, get('left'), least(add(get('left'), int(strip)), width), y)}))`;
  });
  const warmUp = 2 * BLOCK.height * Math.max(...steps.map(({ lead }) => lead));
  const rows = loop('y', sub(get('top'), int(warmUp)), get('bottom'), BLOCK.height, calls.join('\n'));
  const driver = `${signature(name, ['top', 'bottom'])} (local $left i32) (local $y i32)\n${loop('left', int(0), width, strip, rows)})`;
  return { code: [...routines, driver].join('\n'), lineBytes: planned.bytes };
}
