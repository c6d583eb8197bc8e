import { isTransient, packTransients } from './lifetimes.ts';
import { BLOCK, type Pass, type Plan } from './plan.ts';
import { type Copy, planeCopies } from '../frame/copy-plane.ts';
import { type Frame, type Plane, planeShapes, rowBytes, type Size } from '../frame/format.ts';
import { NO_BIN } from '../graph/statistics.ts';
import type { Clock, Image, Memory, Operation, Switch, Value } from '../graph/value.ts';
import type { Fault, Finding, Unit } from '../signal/findings.ts';

/** A cache line, and what FFmpeg's widest vectors want. */
const ALIGNMENT = 64;
/** WebGPU's default alignment of a binding. */
const HEADER_ALIGNMENT = 256;
/** A source plane with at most this much padding a row keeps its stride, and is copied in one piece. */
const SPARE_ROW_BYTES = 256;

/** A switch's need and measure. */
const FINDING_WORDS = 2;

/** An image's words in the header. */
export const IMAGE_FIELDS = { offset: 0, stride: 1, lastX: 2, lastY: 3 } as const;
/** A `lowest` is kept as the highest of this minus its bits, so that zeroing resets every kind of total. */
export const INFINITY_BITS = 0x7f800000;

export function alignUp(count: number, multiple: number): number {
  return Math.ceil(count / multiple) * multiple;
}

interface Place {
  readonly offset: number;
  readonly stride: number;
  readonly bytes: number;
}

function extentOf(image: Image): Omit<Place, 'offset'> {
  const width = alignUp(image.grid.width, BLOCK.width) >> image.shiftX;
  const stride = alignUp(rowBytes({ ...image, width }), ALIGNMENT);
  return { stride, bytes: stride * (alignUp(image.grid.height, BLOCK.height) >> image.shiftY) };
}

function lastIndex({ grid, shiftX, shiftY }: Image): [x: number, y: number] {
  return [(grid.width - 1) >> shiftX, (grid.height - 1) >> shiftY];
}

/**
 * Where a plan keeps things, the same on every engine. Parameters, sizes and strides travel in a header of 32-bit
 * words, so that none of them is compiled in. Rows are padded to whole blocks.
 *
 *     upload     header | input planes               values    one float for each once-a-frame value
 *     download   findings | output planes            totals    the words of each reduction
 *     scratch    stored images, sharing by lifetime | tables, and both halves of each history
 */
export class MemoryPlan {
  readonly headerBytes: number;
  /** The most that `upload` can need. */
  readonly uploadBytes: number;
  readonly downloadBytes: number;
  readonly scratchBytes: number;
  readonly totalWords: number;
  readonly valueCount: number;
  private readonly words = new Map<Operation | Size, number>();
  private readonly slots = new Map<Value, number>();
  private readonly totals = new Map<Operation, number>();
  private readonly places = new Map<Image, Place>();
  /** The words that may differ from frame to frame: parameters, and the images of the input and of histories. */
  private readonly parameters: { word: number; read: (clock: Clock) => number }[] = [];
  private readonly moving: Value<Image>[] = [];
  /** With all the other words in place. */
  private readonly header: Uint32Array;
  readonly plan: Plan;

  constructor(plan: Plan) {
    this.plan = plan;
    const transients = packTransients(plan.phases, (image) => extentOf(image).bytes);
    const ends = { header: 0, totals: 0, output: 0, scratch: transients.bytes };
    const take = (space: keyof typeof ends, count: number): number => (ends[space] += count) - count;
    const histories = new Map<Memory, Place>();
    const place = (image: Image, space: 'output' | 'scratch'): Place => {
      const { stride, bytes } = extentOf(image);
      if (isTransient(image)) return { offset: transients.offsets.get(image)!, stride, bytes };
      const allot = (copies: number): Place => ({ offset: take(space, copies * bytes), stride, bytes });
      return image.memory ? histories.getOrInsertComputed(image.memory, () => allot(2)) : allot(1);
    };

    take('output', alignUp(plan.conditions.switches.length * FINDING_WORDS * 4, ALIGNMENT));
    for (const value of plan.nodes) {
      if (value.rate === 'frame') this.slots.set(value, this.slots.size);
      if (value.is('parameter')) this.words.set(value.operation, take('header', 1));
      if (value.is('reduce'))
        this.totals.set(value.operation, take('totals', value.operation.kind === 'histogram' ? NO_BIN + 1 : 1));
      if (!value.is('image')) continue;
      this.words.set(value.operation, take('header', Object.keys(IMAGE_FIELDS).length));
      if (value.operation.home !== 'input')
        this.places.set(value.operation, place(value.operation, value.operation.home));
    }
    for (const phase of plan.phases)
      if (phase.kind === 'pass') this.words.getOrInsertComputed(phase.grid, () => take('header', 2));

    this.headerBytes = alignUp(ends.header * 4, HEADER_ALIGNMENT);
    this.header = new Uint32Array(this.headerBytes / 4);
    for (const [of, word] of this.words) if (!('op' in of)) this.header.set([of.width - 1, of.height - 1], word);
    for (const value of plan.nodes) {
      if (value.is('parameter')) this.parameters.push({ word: this.word(value), read: value.operation.read });
      if (!value.is('image')) continue;
      const { offset = 0, stride = 0 } = this.places.get(value.operation) ?? {};
      this.header.set([offset, stride, ...lastIndex(value.operation)], this.word(value));
      if (value.operation.home === 'input' || value.operation.memory) this.moving.push(value);
    }
    this.uploadBytes = planeShapes(plan.input).reduce(
      (end, shape) => end + alignUp(rowBytes(shape) + SPARE_ROW_BYTES, ALIGNMENT) * shape.height,
      this.headerBytes,
    );
    this.downloadBytes = ends.output;
    this.scratchBytes = Math.max(ends.scratch, ALIGNMENT);
    this.totalWords = alignUp(ends.totals + 1, ALIGNMENT / 4);
    this.valueCount = alignUp(this.slots.size + 1, ALIGNMENT / 4);
  }

  /** The header word of a parameter, of an image's first field, or of a pass's last column and row. */
  word(of: Value | Pass): number {
    return this.words.get('kind' in of ? of.grid : of.operation)!;
  }

  /** A once-a-frame value's place among the values. A `previous` reads the place of what its memory keeps. */
  slot(of: Value): number {
    return this.slots.get(of)!;
  }

  /** Whether the header or the values hold this value. A pass that was specialised may have others. */
  holds(value: Value): boolean {
    return value.is('parameter') || this.slots.has(value);
  }

  /** The word of the download where a switch's arguments go. */
  finding(of: Value<Switch>): number {
    return this.plan.conditions.switches.indexOf(of) * FINDING_WORDS;
  }

  /** A reduction's first word among the totals. */
  total(of: Value): number {
    return this.totals.get(of.operation)!;
  }

  /** What to write into scratch before the first frame. */
  tables(): Copy[] {
    return [...this.places].flatMap(([{ table, grid }, { offset, stride, bytes }]) => {
      if (!table) return [];
      const rows = new Float32Array(bytes / 4);
      for (let y = 0; y < grid.height; y++)
        rows.set(table.subarray(y * grid.width, (y + 1) * grid.width), (y * stride) / 4);
      return [{ from: new Uint8Array(rows.buffer), offset }];
    });
  }

  /** The pieces of a frame's upload, in order. */
  upload(frame: Frame, clock: Clock): Copy[] {
    const header = this.header.slice();
    const copies: Copy[] = [{ from: new Uint8Array(header.buffer), offset: 0 }];
    let end = this.headerBytes;
    const inputs = planeShapes(frame.format).map((shape, index): Place => {
      const [plane, row, offset] = [frame.planes[index], rowBytes(shape), end];
      const stride =
        plane.stride % 4 === 0 && plane.stride <= row + SPARE_ROW_BYTES ? plane.stride : alignUp(row, ALIGNMENT);
      copies.push(...planeCopies(plane, stride, shape, offset));
      end += alignUp(stride * shape.height, ALIGNMENT);
      return { offset, stride, bytes: end - offset };
    });

    const floats = new Float32Array(header.buffer);
    for (const { word, read } of this.parameters) floats[word] = read(clock);
    for (const value of this.moving) {
      const { offset, stride, bytes } = this.places.get(value.operation) ?? inputs[value.operation.plane!];
      // A history's two halves swap each frame. The image with arguments is the one being written.
      const half = value.operation.memory ? (clock.count + value.args.length) % 2 : 0;
      header.set([offset + half * bytes, stride], this.word(value));
    }
    return copies;
  }

  outputPlanes(download: Uint8Array): Plane[] {
    const planes: Plane[] = [];
    for (const [operation, { offset, stride, bytes }] of this.places) {
      if (operation.home === 'output')
        planes[operation.plane!] = { data: download.subarray(offset, offset + bytes), stride };
    }
    return planes;
  }

  /** One for each switch. */
  findings({ buffer, byteOffset }: Uint8Array): Finding[] {
    return this.plan.conditions.switches.map((each) => {
      const { name, unit } = each.operation;
      const [need, value] = new Float32Array(buffer, byteOffset + this.finding(each) * 4, FINDING_WORDS);
      return { fault: name as Fault, need, ...(unit && { measure: { value, unit: unit as Unit } }) };
    });
  }
}
