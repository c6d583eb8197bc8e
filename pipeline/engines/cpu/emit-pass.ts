import { BLOCK, type Pass } from '../../compiler/plan.ts';
import type { Reduction, Value } from '../../graph/value.ts';
import { INFINITY_BITS, type Layout } from '../../compiler/memory-plan.ts';
import { LANES, type Part, ROWS } from '../lowering.ts';
import { call, headerWord, signature } from './routine.ts';
import { type Schedule, schedule } from './schedule.ts';
import { COLUMNS, StepValues } from './step-values.ts';
import { add, floats, get, int, ints, least, loop, most, sub, toInts } from './wat.ts';

const PARTS: readonly Part[] = ROWS.flatMap((row) => COLUMNS.map((column) => ({ row, column })));

/** One step of a pass, for the strip from `$left` to `$right` of the pair of rows at `$y`. */
class StepRoutine extends StepValues {
  private readonly before: string[] = [];
  private readonly after: string[] = [];

  private count(sink: Value, bins: string): void {
    const total = `offset=${this.layout.total(sink) * 4}`;
    const offsets = this.bind(`(i32x4.shl ${toInts(bins)} ${int(2)})`);
    for (const lane of LANES) {
      const address = this.bind(add(get('own'), `(i32x4.extract_lane ${lane} ${offsets})`), 'i32');
      this.body.push(`(i32.store ${total} ${address} ${add(`(i32.load ${total} ${address})`, int(1))})`);
    }
  }

  private reduce(sink: Value<Reduction>): void {
    const { kind } = sink.operation;
    const parts = PARTS.map((part) => this.value(sink.args[0], part));
    if (kind === 'histogram') return parts.forEach((bins) => this.count(sink, bins));

    // Floats that are not negative sort as their bits do.
    const merge = (a: string, b: string): string =>
      `(i32x4.${{ sum: 'add', highest: 'max_s', lowest: 'min_s' }[kind]} ${a} ${b})`;
    const name = this.local('v128');
    if (kind === 'lowest') this.before.push(`(local.set $${name} ${ints(INFINITY_BITS)})`);
    this.body.push(
      `(local.set $${name} ${merge(get(name), (kind === 'sum' ? parts.map(toInts) : parts).reduce(merge))})`,
    );
    const lanes =
      kind === 'lowest' ? `(i32x4.sub ${ints(INFINITY_BITS)} (f32x4.pmax ${floats(0)} ${get(name)}))` : get(name);
    const total = `offset=${this.layout.total(sink) * 4} ${get('own')}`;
    for (const lane of LANES) {
      this.after.push(
        `(i32.store ${total} ${(kind === 'sum' ? add : most)(`(i32.load ${total})`, `(i32x4.extract_lane ${lane} ${lanes})`)})`,
      );
    }
  }

  private rowsOf(value: Value): readonly number[] {
    return this.schedule.single.has(value) ? [0] : ROWS;
  }

  /** Registers are few, so work that shares its inputs goes together: a vertical filter's rows, or else a pixel's channels. */
  private leaveAll(): void {
    const { leaves, filtersDown } = this.schedule.steps[this.step];
    const jobs = [...leaves.keys()].flatMap((value) =>
      PARTS.filter(({ row }) => this.rowsOf(value).includes(row)).map((part) => ({ value, part })),
    );
    const byRows = filtersDown ? jobs : jobs.sort((a, b) => PARTS.indexOf(a.part) - PARTS.indexOf(b.part));
    for (const { value, part } of byRows) {
      if (!this.schedule.narrowing.held.has(value)) this.leave(value, part, this.value(value, part));
      else if (part.column === 1) this.leave(value, { ...part, column: 0 }, this.narrow(value, part.row));
    }
  }

  emit(name: string, pass: Pass): string {
    const { leaves, margin, unrolls } = this.schedule.steps[this.step];
    const [from, to] = [this.once(sub(get('left'), int(margin))), this.once(add(get('right'), int(margin)))];
    const width = this.once(add(this.lastX, int(1)));
    this.leaveAll();
    if (unrolls) {
      this.ahead = BLOCK.width;
      this.nextBlock();
      this.leaveAll();
    }
    for (const [value, reach] of leaves) {
      for (const row of reach === 0 ? [] : this.rowsOf(value)) {
        this.after.push(`(if (i32.lt_s ${from} ${int(0)}) (then ${this.mirror(value, row, int(-reach), reach)}))`);
        this.after.push(`(if (i32.gt_s ${to} ${width}) (then ${this.mirror(value, row, width, reach)}))`);
      }
    }
    for (const sink of this.step === this.schedule.steps.length - 1 ? pass.sinks : []) {
      if (sink.is('image')) this.store(sink);
      else if (sink.is('reduce')) this.reduce(sink);
    }
    this.local('i32', 'x');
    const sweep = loop(
      'x',
      most(from, int(0)),
      this.once(least(to, width)),
      this.ahead + BLOCK.width,
      this.body.join('\n'),
    );
    return this.finish(name, ['left', 'right', 'y'], [...this.before, sweep, ...this.after].join('\n'));
  }
}

/** Goes down each strip a pair of rows at a time, with every step as far ahead as the later ones need it. */
function emitDriver(name: string, { steps, strip }: Schedule, gridWord: number): string {
  const [width, height] = [0, 1].map((field) => add(headerWord(gridWord + field), int(1)));
  const calls = steps.map(({ lead }, step) => {
    const ahead = lead * BLOCK.height;
    const y = add(get('y'), int(ahead));
    return `(if (i32.and (i32.ge_s ${y} ${sub(get('top'), int(ahead))}) (i32.lt_u ${y} ${height}))
      (then ${call(`${name}.${step}`, get('left'), least(add(get('left'), int(strip)), width), y)}))`;
  });
  const warmUp = 2 * BLOCK.height * Math.max(...steps.map(({ lead }) => lead));
  const rows = loop('y', sub(get('top'), int(warmUp)), get('bottom'), BLOCK.height, calls.join('\n'));
  return `${signature(name, ['top', 'bottom'])} (local $left i32) (local $y i32)\n${loop('left', int(0), width, strip, rows)})`;
}

/** A function that runs a pass from row `$top`, which is even, to `$bottom`, and the bytes of rings that it needs. */
export function emitPass(name: string, pass: Pass, layout: Layout): { code: string; ringBytes: number } {
  const planned = schedule(pass, layout.plan.bounds);
  const routines = planned.steps.map((_, step) =>
    new StepRoutine(layout, pass, planned, step).emit(`${name}.${step}`, pass),
  );
  return { code: [...routines, emitDriver(name, planned, layout.word(pass))].join('\n'), ringBytes: planned.bytes };
}
