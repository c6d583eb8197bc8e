import { INFINITY_BITS, type MemoryPlan } from '../../compiler/memory-plan.ts';
import { BLOCK, type Pass, type Plan } from '../../compiler/plan.ts';
import type { Reduction, Value } from '../../graph/value.ts';
import { LANES, type Part, ROWS } from '../lowering.ts';
import { toInts } from './arithmetic.ts';
import { ImageAccess } from './image-access.ts';
import type { Instruction } from './instruction.ts';
import { add, get, int, ints, lane, least, loadScalar, loop, most, op, set, sub, vector, when } from './instruction.ts';
import { lastPixel, Y } from './positions.ts';
import { call, Routine, signature } from './routine.ts';
import { type Schedule, schedule, type Step } from './schedule.ts';
import { COLUMNS, StepValues } from './step-values.ts';

const PARTS: readonly Part[] = ROWS.flatMap((row) => COLUMNS.map((column) => ({ row, column })));

/** A step of more statements than this outruns the processor's look-ahead, and has its rows read ahead for it. */
const LONG_STEP = 150;

/** Adds a block to a reduction, and returns the statements that add a row of blocks to the thread's total. */
function reduce(values: StepValues, sink: Value<Reduction>): Instruction[] {
  const { routine } = values;
  const { kind } = sink.operation;
  const offset = `offset=${routine.memory.total(sink) * 4}`;
  const update = (address: Instruction, merge: typeof most, by: Instruction): Instruction =>
    op(`i32.store ${offset}`, address, merge(loadScalar(`i32.load ${offset}`, address), by));
  const parts = PARTS.map((part) => values.value(sink.args[0], part));
  if (kind === 'histogram') {
    for (const bins of parts) {
      const words = routine.bind(vector('i32x4.shl', toInts(bins), int(2)));
      for (const at of LANES) routine.body.push(update(routine.bind(add(get('own'), lane(at, words))), add, int(1)));
    }
    return [];
  }
  // Floats that are not negative sort as their bits do.
  const merge: typeof most = (a, b) => vector(`i32x4.${{ sum: 'add', highest: 'max_s', lowest: 'min_s' }[kind]}`, a, b);
  const name = routine.local('v128', undefined, ints(kind === 'lowest' ? INFINITY_BITS : 0));
  const own = get(name, true);
  routine.body.push(set(name, merge(own, (kind === 'sum' ? parts.map(toInts) : parts).reduce(merge))));
  const lanes = kind === 'lowest' ? vector('i32x4.sub', ints(INFINITY_BITS), vector('f32x4.pmax', ints(0), own)) : own;
  return LANES.map((at) => update(get('own'), kind === 'sum' ? add : most, lane(at, lanes)));
}

function rowsOf({ single }: Schedule, value: Value): readonly number[] {
  return single.has(value) ? [0] : ROWS;
}

/** Registers are few, so work that shares its inputs goes together: a vertical filter's rows, or else a pixel's channels. */
function fillRings(values: StepValues, planned: Schedule, { leaves, filtersDown }: Step): void {
  const vectors = [...leaves.keys()].flatMap((value) =>
    PARTS.filter(({ row }) => rowsOf(planned, value).includes(row)).map((part) => ({ value, part })),
  );
  if (!filtersDown) vectors.sort((a, b) => PARTS.indexOf(a.part) - PARTS.indexOf(b.part));
  for (const { value, part } of vectors) {
    if (!planned.narrowing.held.has(value)) values.rings.store(value, part, values.value(value, part));
    else if (part.column === 1) values.rings.store(value, { ...part, column: 0 }, values.narrow(value, part.row));
  }
}

/** One step of a pass, for the strip from `$left` to `$right` of the pair of rows at `$y`. */
function emitStep(name: string, planned: Schedule, index: number, memory: MemoryPlan): string {
  const routine = new Routine(memory);
  const step = planned.steps[index];
  const blocks = (step.unrolls ? [0, BLOCK.width] : [0]).map((ahead) => new StepValues(routine, planned, index, ahead));
  for (const block of blocks) fillRings(block, planned, step);

  const [values] = blocks;
  const [from, to] = [sub(get('left'), int(step.margin)), add(get('right'), int(step.margin))].map(routine.bind);
  const width = routine.bind(add(lastPixel(memory, planned.pass, 'x'), int(1)));
  const after = [...step.leaves].flatMap(([value, reach]) =>
    (reach === 0 ? [] : rowsOf(planned, value)).flatMap((row) => [
      when(op('i32.lt_s', from, int(0)), values.rings.mirror(value, row, int(-reach), reach)),
      when(op('i32.gt_s', to, width), values.rings.mirror(value, row, width, reach)),
    ]),
  );
  for (const sink of step === planned.steps.at(-1) ? planned.pass.sinks : []) {
    if (sink.is('image')) new ImageAccess(values, sink).store();
    else if (sink.is('reduce')) after.push(...reduce(values, sink));
  }
  const x = routine.local('i32', 'x');
  const reads = [...planned.stepOf].flatMap(([value, own]) => {
    const [image, column, row] = value.args;
    return own === index && value.is('fetch') && image.is('image')
      ? new ImageAccess(values, image).readAhead(column, row, x)
      : [];
  });
  const before = routine.body.length > LONG_STEP ? new Map(reads.map((read) => [read.toString(), read])).values() : [];
  const sweep = loop(x, most(from, int(0)), least(to, width), blocks.length * BLOCK.width, routine.body);
  return routine.print(name, ['left', 'right', 'y'], [...before, sweep, ...after]);
}

/** Goes down each strip a pair of rows at a time, with every step as far ahead as the later ones need it. */
function emitDriver(name: string, { pass, steps, strip }: Schedule, memory: MemoryPlan): string {
  const [width, height] = [add(lastPixel(memory, pass, 'x'), int(1)), add(lastPixel(memory, pass, 'y'), int(1))];
  const calls = steps.map(({ lead }, step) => {
    const y = add(Y, int(lead * BLOCK.height));
    const isNeeded = op('i32.ge_s', y, sub(get('top'), int(lead * BLOCK.height)));
    const run = call(`${name}.${step}`, get('left'), least(add(get('left'), int(strip)), width), y);
    return when(op('i32.and', isNeeded, op('i32.lt_u', y, height)), run);
  });
  const warmUp = 2 * BLOCK.height * Math.max(...steps.map(({ lead }) => lead));
  const rows = loop('y', sub(get('top'), int(warmUp)), get('bottom'), BLOCK.height, calls);
  const strips = loop('left', int(0), width, strip, [rows]);
  return `(${signature(name, ['top', 'bottom'])} (local $left i32) (local $y i32)\n${strips})`;
}

/** A function that runs a pass from row `$top`, which is even, to `$bottom`, and the bytes of rings that it needs. */
export function emitPass(
  name: string,
  pass: Pass,
  memory: MemoryPlan,
  bounds: Plan['bounds'],
): { code: string; ringBytes: number } {
  const planned = schedule(pass, bounds);
  const routines = planned.steps.map((_, step) => emitStep(`${name}.${step}`, planned, step, memory));
  return { code: [...routines, emitDriver(name, planned, memory)].join('\n'), ringBytes: planned.bytes };
}
