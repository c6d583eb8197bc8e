/**
 * A Fourier phase on the CPU. A thread takes a pair of tiles through all of it in its own block of memory, four rows or
 * four columns at a time. Squares of 4x4 are transposed on the way, so that each lane holds a whole row or column:
 *
 *     source -> row bundle -> FFT -> column bundles -> FFT, response, FFT -> row bundle -> FFT -> target
 */
import type { FourierPhase } from '../../compiler/fourier-phase.ts';
import { IMAGE_FIELDS, type MemoryPlan } from '../../compiler/memory-plan.ts';
import { LANES } from '../lowering.ts';
import { bundleBytes, emitLineSteps, load, POINT_BYTES, store, transformBundle, VECTOR_BYTES } from './fft-lines.ts';
import type { Instruction } from './instruction.ts';
import {
  add,
  get,
  int,
  ints,
  least,
  loadVector,
  loop,
  most,
  mul,
  op,
  scalar,
  sub,
  vector,
  when,
} from './instruction.ts';
import { call, headerWord, Routine } from './routine.ts';

/** The row bundle and two spare ones come before the column bundles. */
const FIRST_COLUMN_BUNDLE = 3;
/** Where four rows of a tile lie in an image, and their real or imaginary parts in the row bundle. */
const ROW_PARAMETERS = ['image', 'stride', 'lastX', 'lastY', 'left', 'top', 'bundle'];

const isWithin = (index: Instruction, last: Instruction): Instruction => scalar('i32.le_u', index, last);

/** Into 0..last, without repeating the edge. */
function reflected({ bind }: Routine, index: Instruction, last: Instruction): Instruction {
  const period = bind(most(add(last, last), int(1)));
  const folded = bind(scalar('i32.rem_u', most(index, sub(int(0), index)), period));
  return bind(least(folded, sub(period, folded)));
}

function transposed({ bind }: Routine, vectors: readonly Instruction[]): Instruction[] {
  const shuffle = (lanes: number[], a: Instruction, b: Instruction): Instruction =>
    bind(vector(`i8x16.shuffle ${lanes.flatMap((lane) => LANES.map((byte) => 4 * lane + byte)).join(' ')}`, a, b));
  const [a, b, c, d] = vectors.map(bind);
  return [0, 2].flatMap((first) => {
    const interleaved = [first, first + 4, first + 1, first + 5];
    const [upper, lower] = [shuffle(interleaved, a, b), shuffle(interleaved, c, d)];
    return [shuffle([0, 1, 4, 5], upper, lower), shuffle([2, 3, 6, 7], upper, lower)];
  });
}

/** Fills the row bundle. Squares that cross the image's side are read a sample at a time. */
function emitReadRows(name: string, { side, border }: FourierPhase, memory: MemoryPlan): string {
  const routine = new Routine(memory);
  const { bind, body } = routine;
  const ys = LANES.map((row) => bind(add(get('top'), int(row))));
  const rows = ys.map((y) => bind(add(get('image'), mul(reflected(routine, y, get('lastY')), get('stride')))));
  const insideRows = ys.reduce(
    (mask, y, lane) => vector(`i32x4.replace_lane ${lane}`, mask, sub(int(0), isWithin(y, get('lastY')))),
    ints(0),
  );
  const at = get(routine.local('i32', 'at'), true);
  const [x, to] = [add(get('left'), at), add(get('bundle'), mul(at, int(POINT_BYTES)))].map(bind);
  const start = body.splice(0);
  const branch = (word: string, columns: readonly Instruction[]): Instruction => {
    const kept = columns.map((column) => (border === 'zero' ? vector('v128.and', column, insideRows) : column));
    return op(word, ...body.splice(0), ...kept.map((column, index) => store(to, index * POINT_BYTES, column)));
  };
  const gather = (index: number): Instruction => {
    const column = bind(add(x, int(index)));
    const offset = bind(mul(border === 'zero' ? column : reflected(routine, column, get('lastX')), int(4)));
    const samples = rows.reduce(
      (got, row, lane) => loadVector(`v128.load32_lane ${lane}`, add(row, offset), got),
      ints(0),
    );
    return border === 'zero' ? vector('select', samples, ints(0), isWithin(column, get('lastX'))) : samples;
  };
  const square = rows.map((row) => load(add(row, mul(x, int(4))), 0));
  const isWhole = op('i32.and', op('i32.ge_s', x, int(0)), op('i32.lt_s', x, sub(get('lastX'), int(2))));
  const read = op('if', isWhole, branch('then', transposed(routine, square)), branch('else', LANES.map(gather)));
  return routine.print(name, ROW_PARAMETERS, [loop('at', int(0), int(side), LANES.length, [...start, read])]);
}

/** Writes what is kept of the row bundle. Rows past the image's last are written over by that one. */
function emitWriteRows(name: string, { side, margin }: FourierPhase, memory: MemoryPlan): string {
  const routine = new Routine(memory);
  const at = get(routine.local('i32', 'at'), true);
  const from = routine.bind(add(get('bundle'), mul(at, int(POINT_BYTES))));
  const columns = LANES.map((column) => load(from, column * POINT_BYTES));
  const writes = transposed(routine, columns).map((samples, row) => {
    const y = least(add(get('top'), int(row)), get('lastY'));
    return store(add(get('image'), mul(y, get('stride')), mul(get('left'), int(4)), mul(at, int(4))), 0, samples);
  });
  const end = least(int(side - margin), add(sub(get('lastX'), get('left')), int(1)));
  const sweep = loop('at', int(margin), end, LANES.length, [...routine.body, ...writes.toReversed()]);
  return routine.print(name, ROW_PARAMETERS, [when(isWithin(get('top'), get('lastY')), sweep)]);
}

/** Transposes a square of four points for each column bundle, stepping through memory by `$fromStep` and `$toStep`. */
function emitTranspose(name: string, side: number, memory: MemoryPlan): string {
  const routine = new Routine(memory);
  const at = get(routine.local('i32', 'at'), true);
  const [from, to] = ['from', 'to'].map((end) => routine.bind(add(get(end), mul(at, get(`${end}Step`)))));
  for (const part of [0, VECTOR_BYTES]) {
    const offsets = LANES.map((point) => point * POINT_BYTES + part);
    const square = offsets.map((offset) => load(from, offset));
    routine.body.push(...transposed(routine, square).map((point, index) => store(to, offsets[index], point)));
  }
  const sweep = loop('at', int(0), int(side / LANES.length), 1, routine.body);
  return routine.print(name, ['from', 'fromStep', 'to', 'toStep'], [sweep]);
}

/** A function that filters pair `$top`, the functions that it shares with others, and the bytes that a thread needs. */
export function emitFourier(
  name: string,
  phase: FourierPhase,
  memory: MemoryPlan,
): { code: string; helpers: string[]; ringBytes: number } {
  const { side, margin, border, images } = phase;
  const [read, write, transpose] = [`read.${border}`, `write.${margin}`, 'transpose'].map((job) => `fft${side}.${job}`);
  const routine = new Routine(memory);
  const field = (image: keyof typeof images, which: keyof typeof IMAGE_FIELDS): Instruction =>
    routine.bind(headerWord(memory.word(images[image]) + IMAGE_FIELDS[which]));
  const address = (image: keyof typeof images): Instruction => add(get('scratch'), field(image, 'offset'));
  const bundleAt = (index: number): Instruction =>
    add(get('own'), int(memory.totalWords * 4 + index * bundleBytes(side)));
  const [row, spares, columns] = [bundleAt(0), [1, 2].map(bundleAt), bundleAt(FIRST_COLUMN_BUNDLE)];
  const fft = (bundle: Instruction, response?: Instruction): Instruction[] =>
    transformBundle(side, bundle, spares, address('twiddles'), response);

  const at = get(routine.local('i32', 'at'), true);
  const [lastX, lastY] = [field('source', 'lastX'), field('source', 'lastY')];
  const kept = int(side - 2 * margin);
  const across = add(scalar('i32.div_u', lastX, kept), int(1));
  const moveRows = (helper: string, image: 'source' | 'target', parts: number[]): Instruction[] =>
    parts.map((part, member) => {
      const tile = add(get('top'), get('top'), int(member));
      const [left, top] = ['rem', 'div'].map((how) =>
        sub(mul(scalar(`i32.${how}_u`, tile, across), kept), int(margin)),
      );
      return call(
        helper,
        address(image),
        field(image, 'stride'),
        lastX,
        lastY,
        left,
        add(top, at),
        add(row, int(part)),
      );
    });
  const inRow = [row, int(LANES.length * POINT_BYTES)];
  const inColumns = [add(columns, mul(at, int(POINT_BYTES))), int(bundleBytes(side))];
  const column = add(columns, mul(at, int(bundleBytes(side) / LANES.length)));
  const sweep = (inset: number, calls: Instruction[]): Instruction =>
    loop('at', int(inset), int(side - inset), LANES.length, calls);
  const statements = [
    sweep(0, [...moveRows(read, 'source', [0, VECTOR_BYTES]), ...fft(row), call(transpose, ...inRow, ...inColumns)]),
    sweep(0, [...fft(column), ...fft(column, add(address('response'), mul(at, int(4))))]),
    sweep(margin, [
      call(transpose, ...inColumns, ...inRow),
      ...fft(row),
      ...moveRows(write, 'target', [VECTOR_BYTES, 0]),
    ]),
  ];
  return {
    code: routine.print(name, ['top', 'bottom'], statements),
    helpers: [
      ...emitLineSteps(side, memory),
      emitReadRows(read, phase, memory),
      emitWriteRows(write, phase, memory),
      emitTranspose(transpose, side, memory),
    ],
    ringBytes: (FIRST_COLUMN_BUNDLE + side / LANES.length) * bundleBytes(side),
  };
}
