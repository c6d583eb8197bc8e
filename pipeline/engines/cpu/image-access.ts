import { IMAGE_FIELDS } from '../../compiler/memory-plan.ts';
import { BLOCK } from '../../compiler/plan.ts';
import type { Image, Value } from '../../graph/value.ts';
import { keptRows, LANES, type Part, range, ROWS, sampleBytes } from '../lowering.ts';
import { rounded, swizzle, toFloats, toInts } from './arithmetic.ts';
import type { Instruction } from './instruction.ts';
import { add, get, int, ints, lane, least, loadScalar, loadVector, loop } from './instruction.ts';
import { most, mul, op, scalar, splat, vector } from './instruction.ts';
import { firstIndex, indices, pixelsOf, X, Y } from './positions.ts';
import { headerWord, type Routine } from './routine.ts';
import { isDisplaced, isSameAlongBlock, riseOf } from './row-runs.ts';

const VECTOR_BYTES = 16;
const CACHE_LINE_BYTES = 64;
/** A block's samples may be spread over this many bytes before single loads are cheaper. */
const WIDEST_SPREAD = 4 * VECTOR_BYTES;

/** A routine, and the code of any value in it. */
interface Values {
  readonly routine: Routine;
  value(value: Value, part: Part): Instruction;
  /** Whether an earlier step has worked a value out, so that its arguments are not at hand. */
  isEarlier(value: Value): boolean;
}

function either(vectors: readonly Instruction[]): Instruction {
  return vectors.reduce((a, b) => vector('v128.or', a, b));
}

/** A block's loads and stores of one image: whole vectors and shuffles where the indices allow, and else a gather. */
export class ImageAccess {
  private readonly values: Values;
  private readonly bind: Routine['bind'];
  private readonly image: Value<Image>;

  constructor(values: Values, image: Value<Image>) {
    this.values = values;
    this.bind = values.routine.bind;
    this.image = image;
  }

  private field(field: keyof typeof IMAGE_FIELDS): Instruction {
    return this.bind(headerWord(this.values.routine.memory.word(this.image) + IMAGE_FIELDS[field]));
  }

  /** A single index, kept inside the image. */
  private inside(index: Instruction, last: 'lastX' | 'lastY'): Instruction {
    return this.bind(most(this.bind(least(index, this.field(last))), int(0)));
  }

  private rowAddress(row: Instruction): Instruction {
    return this.bind(add(get(this.image.operation.home), this.field('offset'), mul(row, this.field('stride'))));
  }

  private scaled(lanes: Instruction, factor: number): Instruction {
    return factor === 1 ? lanes : this.bind(vector('i32x4.mul', lanes, ints(factor)));
  }

  /** An index that is the same in every lane. */
  private sharedIndex(index: Value, part: Part): Instruction {
    if (index.is('coordinate')) return this.bind(firstIndex(index.operation, part));
    if (isDisplaced(index)) return this.bind(add(...index.args.map((term) => this.sharedIndex(term, part))));
    const [base, step] = index.args;
    if (index.is('add') && base.is('floor') && step.is('constant') && !this.values.isEarlier(index))
      return this.bind(add(this.sharedIndex(base, part), int(Math.round(step.operation.number))));
    return this.bind(lane(0, toInts(this.values.value(index, part))));
  }

  fetch(x: Value, y: Value, channel: number, part: Part): Instruction {
    const address = isSameAlongBlock(y) && this.rowAddress(this.inside(this.sharedIndex(y, part), 'lastY'));
    const wide =
      address && (this.loadAlongRow(x, address, channel, part) ?? this.loadShuffled(x, address, channel, part));
    const samples = wide || this.gatherRun(x, y, part) || this.gather(x, y, channel, part);
    return this.bind(this.image.operation.bytes === 4 ? samples : toFloats(samples));
  }

  /**
   * Loops that read a byte of each cache line that a fetch is about to need. In a short loop the misses overlap. In a
   * long step each would stall it, since the processor's own prefetch starts afresh on every page.
   */
  readAhead(x: Value, y: Value, counter: string): Instruction[] {
    const [across, down] = [x, y].map((index) => (index.is('add') ? index.args[0] : index));
    if (!across.is('coordinate') || !down.is('coordinate')) return [];
    const { axis, scale, shift } = across.operation;
    if (axis !== 'x' || scale < 1 || shift > 1 || down.operation.axis !== 'y') return [];
    const { bytes, channels } = this.image.operation;
    return ROWS.map((row) => {
      const index = firstIndex(down.operation, { row, column: 0 });
      const start = this.rowAddress(this.inside(index, 'lastY'));
      const [from, to] = ['left', 'right'].map((end) =>
        add(start, scalar('i32.shr_s', mul(get(end), int(scale * bytes * channels)), int(shift))),
      );
      const read = op('drop', loadScalar('i32.load8_u', add(from, get(counter, true))));
      return loop(counter, int(0), scalar('i32.sub', to, from), CACHE_LINE_BYTES, [read]);
    });
  }

  /** Loads and shuffles, where the samples lie in the same pattern for every block. */
  private loadAlongRow(x: Value, row: Instruction, channel: number, part: Part): Instruction | undefined {
    const { bytes, channels } = this.image.operation;
    const pixelBytes = bytes * channels;
    const addressOf = (column: Instruction): Instruction =>
      this.bind(add(row, this.bind(mul(column, int(pixelBytes)))));
    const repeat = (column: Instruction): Instruction =>
      this.bind(loadVector('v128.load32_splat', addressOf(this.inside(column, 'lastX'))));
    if (isSameAlongBlock(x)) return pixelBytes === 4 && channels === 1 ? repeat(this.sharedIndex(x, part)) : undefined;
    if (!x.is('coordinate')) return undefined;

    const { scale, offset, shift } = x.operation;
    const patternAt = (at: number): number[] =>
      range(BLOCK.width).map((pixel) => (((at + pixel) * scale + offset) >> shift) - ((at * scale + offset) >> shift));
    const pattern = patternAt(0);
    if (range(2 ** shift).some((block) => `${patternAt(block * BLOCK.width)}` !== `${pattern}`)) return undefined;
    const columns = pixelsOf(part).map((pixel) => pattern[pixel]);
    const first = this.sharedIndex(x, part);
    if (shift > 1) {
      if (bytes !== 4) return undefined;
      const at = (column: number): Instruction => repeat(this.bind(add(first, int(column))));
      const [head, ...rest] = new Set(columns);
      return rest.reduce((before, column) => {
        const [a, b, c, d] = columns.map((own) => (own >= column ? -1 : 0));
        return vector('i32x4.relaxed_laneselect', at(column), before, ints(a, b, c, d));
      }, at(head));
    }

    const lowest = Math.min(...pattern);
    if ((Math.max(...pattern) - lowest + 1) * pixelBytes > WIDEST_SPREAD) return undefined;
    const address = addressOf(add(first, int(lowest)));
    const wanted = columns.flatMap((column) =>
      LANES.map((byte) => (byte < bytes ? (column - lowest) * pixelBytes + channel * bytes + byte : NaN)),
    );
    const starts = new Set(wanted.filter((byte) => byte >= 0).map((byte) => byte - (byte % VECTOR_BYTES)));
    const pick = (start: number): Instruction => {
      const picked = wanted.map((byte) => byte - start);
      return swizzle(this.bind(loadVector(`v128.load offset=${start}`, address)), picked);
    };
    return either([...starts].map(pick));
  }

  /** Loads from the first lane's sample on, and picks the others out with a shuffle that is worked out for each block. */
  private loadShuffled(x: Value, row: Instruction, channel: number, part: Part): Instruction | undefined {
    const { bytes, channels } = this.image.operation;
    const spread = (riseOf(x) * channels + 1) * bytes;
    if (spread > WIDEST_SPREAD) return undefined;
    const offsets = this.scaled(this.bounded(x, 'lastX', part), bytes * channels);
    const first = vector('i8x16.shuffle 0 1 2 3 0 1 2 3 0 1 2 3 0 1 2 3', offsets, offsets);
    // A lane names its sample's bytes, and has the top bit set in the others, which makes them 0.
    const repeated = this.scaled(vector('i32x4.sub', offsets, first), 0x01010101 >>> (32 - 8 * bytes));
    const wanted = this.bind(
      vector('i32x4.add', repeated, ints({ 1: 0x80808000, 2: 0x80800100, 4: 0x03020100 }[bytes])),
    );
    const address = add(row, this.bind(lane(0, offsets)));
    const load = (start: number): Instruction => loadVector(`v128.load offset=${start + channel * bytes}`, address);
    if (spread <= VECTOR_BYTES) return vector('i8x16.relaxed_swizzle', load(0), wanted);
    const pick = (start: number): Instruction =>
      vector('i8x16.swizzle', load(start), this.bind(vector('i8x16.sub', wanted, ints(start * 0x01010101))));
    return either(range(Math.ceil(spread / VECTOR_BYTES)).map((at) => pick(at * VECTOR_BYTES)));
  }

  /** An index plus `ahead`, in each lane, kept inside the image. */
  private bounded(index: Value, last: 'lastX' | 'lastY', part: Part, ahead = 0): Instruction {
    const inLanes = (of: Value): Instruction => {
      if (of.is('coordinate')) return this.bind(indices(of.operation, part));
      return this.bind(
        isDisplaced(of) ? vector('i32x4.add', ...of.args.map(inLanes)) : toInts(this.values.value(of, part)),
      );
    };
    const whole = ahead === 0 ? inLanes(index) : vector('i32x4.add', inLanes(index), ints(ahead));
    return this.bind(vector('i32x4.min_s', vector('i32x4.max_s', whole, ints(0)), splat(this.field(last))));
  }

  /** Loads `size` bytes into each lane, from `offset` bytes into its pixel. */
  private loadLanes(columns: Instruction, y: Value, part: Part, size: number, offset: number): Instruction {
    const { bytes, channels } = this.image.operation;
    const across = this.scaled(columns, bytes * channels);
    const down = vector('i32x4.mul', this.bounded(y, 'lastY', part), splat(this.field('stride')));
    const starts = this.bind(vector('i32x4.add', down, splat(this.rowAddress(int(0)))));
    const addresses = this.bind(vector('i32x4.add', starts, across));
    const loadLane = (into: Instruction, at: number): Instruction =>
      loadVector(`v128.load${size * 8}_lane offset=${offset} ${(at * 4) / size}`, lane(at, addresses), into);
    return LANES.reduce(loadLane, ints(0));
  }

  private gather(x: Value, y: Value, channel: number, part: Part): Instruction {
    const { bytes } = this.image.operation;
    return this.loadLanes(this.bounded(x, 'lastX', part), y, part, bytes, channel * bytes);
  }

  /**
   * A gather at `base + 1`, `base + 2` and so on, as an interpolation makes. Each lane loads a whole word, which the
   * neighbours in it share, and a swizzle picks this one's bytes.
   */
  private gatherRun(x: Value, y: Value, part: Part): Instruction | undefined {
    const { bytes, channels } = this.image.operation;
    const [base, step] = x.args;
    if (bytes === 4 || channels > 1 || !x.is('add') || !step.is('constant') || this.values.isEarlier(x))
      return undefined;
    const ahead = step.operation.number;
    if (!Number.isInteger(ahead) || ahead < 1) return undefined;
    const first = this.bounded(base, 'lastX', part, ahead - ((ahead - 1) % (4 / bytes)));
    const within = vector('i32x4.sub', this.bounded(base, 'lastX', part, ahead), first);
    // An index with its top bit set picks 0.
    const [a, b, c, d] = LANES.map((at) => (bytes === 1 ? 0x80808000 + 4 * at : 0x80800100 + 0x404 * at) | 0);
    const picks = vector(
      'i32x4.add',
      bytes === 1 ? within : vector('i32x4.mul', within, ints(0x202)),
      ints(a, b, c, d),
    );
    return vector('i8x16.relaxed_swizzle', this.bind(this.loadLanes(first, y, part, 4, 0)), this.bind(picks));
  }

  store(): void {
    const { operation, args } = this.image;
    const { bytes, shiftX, shiftY, channels } = operation;
    const samples = sampleBytes(operation, BLOCK.width);
    const column = this.bind(mul(scalar('i32.shr_s', X, int(shiftX)), int(bytes * channels)));
    for (const row of keptRows(operation)) {
      const address = add(this.rowAddress(scalar('i32.shr_s', add(Y, int(row)), int(shiftY))), column);
      for (const [start, own] of Map.groupBy(samples, ({ byte }) => byte - (byte % VECTOR_BYTES))) {
        const picks = new Map<Instruction, number[]>();
        for (const { x, channel, byte } of own) {
          const value = this.values.value(args[channel], { row, column: x % 2 });
          const picked = picks.getOrInsert(bytes === 4 ? value : this.bind(rounded(value)), []);
          for (const at of range(bytes)) picked[byte - start + at] = (x >> 1) * 4 + at;
        }
        const size = own.length * bytes;
        const name = size === VECTOR_BYTES ? `store offset=${start}` : `store${size * 8}_lane offset=${start} 0`;
        const packed = either([...picks].map(([from, picked]) => swizzle(from, picked)));
        this.values.routine.body.push(op(`v128.${name}`, address, packed));
      }
    }
  }
}
