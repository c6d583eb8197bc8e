import { BLOCK, type Pass, type Plan } from './plan.ts';
import { type Copy, planeCopies } from '../frame/copy-plane.ts';
import { type Frame, type Plane, planeShapes, rowBytes } from '../frame/format.ts';
import { HISTOGRAM_BINS, NO_BIN } from '../graph/statistics.ts';
import type { Clock, Image, Memory, Value } from '../graph/value.ts';

/** A cache line, and what FFmpeg's widest vectors want. */
const ALIGNMENT = 64;
/** WebGPU's default alignment of a binding. */
const HEADER_ALIGNMENT = 256;
/** A source plane with at most this much padding a row keeps its stride, and is copied in one piece. */
const SPARE_ROW_BYTES = 256;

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

function lastIndex({ grid, shiftX, shiftY }: Image): [x: number, y: number] {
  return [(grid.width - 1) >> shiftX, (grid.height - 1) >> shiftY];
}

/**
 * Where a plan keeps things, the same on every engine. Parameters, sizes and strides travel in a header of 32-bit
 * words, so that none of them is compiled in. Rows are padded to whole blocks.
 *
 *     upload     header | input planes            values    one float for each once-a-frame value
 *     download   output planes | scopes           totals    the words of each reduction
 *     scratch    tables, stored images, and both halves of each history
 */
export class MemoryPlan {
  readonly headerBytes: number;
  /** The most that `upload` can need. */
  readonly uploadBytes: number;
  readonly downloadBytes: number;
  readonly scratchBytes: number;
  readonly totalWords: number;
  readonly valueCount: number;
  private readonly words = new Map<Value | Pass, number>();
  private readonly slots = new Map<Value, number>();
  private readonly totals = new Map<Value, number>();
  private readonly places = new Map<Value<Image>, Place>();
  private readonly scopesOffset: number;
  readonly plan: Plan;

  constructor(plan: Plan) {
    this.plan = plan;
    const ends = { header: 0, totals: 0, output: 0, scratch: 0 };
    const take = (space: keyof typeof ends, count: number): number => (ends[space] += count) - count;
    const histories = new Map<Memory, Place>();
    const place = (image: Image, space: 'output' | 'scratch'): Place => {
      const width = alignUp(image.grid.width, BLOCK.width) >> image.shiftX;
      const stride = alignUp(rowBytes({ ...image, width }), ALIGNMENT);
      const bytes = stride * (alignUp(image.grid.height, BLOCK.height) >> image.shiftY);
      const allot = (copies: number): Place => ({ offset: take(space, copies * bytes), stride, bytes });
      return image.memory ? histories.getOrInsertComputed(image.memory, () => allot(2)) : allot(1);
    };

    for (const value of plan.nodes) {
      if (value.rate === 'frame') this.slots.set(value, this.slots.size);
      if (value.is('parameter')) this.words.set(value, take('header', 1));
      if (value.is('reduce'))
        this.totals.set(value, take('totals', value.operation.kind === 'histogram' ? NO_BIN + 1 : 1));
      if (!value.is('image')) continue;
      this.words.set(value, take('header', Object.keys(IMAGE_FIELDS).length));
      if (value.operation.home !== 'input') this.places.set(value, place(value.operation, value.operation.home));
    }
    for (const phase of plan.phases) if (phase.kind === 'pass') this.words.set(phase, take('header', 2));
    this.scopesOffset = take('output', plan.scopes.length * HISTOGRAM_BINS * 4);
    for (const scope of plan.scopes) this.words.set(scope, take('header', 1));

    this.headerBytes = alignUp(ends.header * 4, HEADER_ALIGNMENT);
    this.uploadBytes = planeShapes(plan.input).reduce(
      (end, shape) => end + alignUp(rowBytes(shape) + SPARE_ROW_BYTES, ALIGNMENT) * shape.height,
      this.headerBytes,
    );
    this.downloadBytes = ends.output;
    this.scratchBytes = Math.max(ends.scratch, ALIGNMENT);
    this.totalWords = alignUp(ends.totals + 1, ALIGNMENT / 4);
    this.valueCount = alignUp(this.slots.size + 1, ALIGNMENT / 4);
  }

  /** The header word of a parameter, of an image's first field, of a scope's offset, or of a pass's last column and row. */
  word(of: Value | Pass): number {
    return this.words.get(of)!;
  }

  /** A once-a-frame value's place among the values. A `previous` reads the place of what its memory keeps. */
  slot(of: Value): number {
    return this.slots.get(of)!;
  }

  /** A reduction's first word among the totals. */
  total(of: Value): number {
    return this.totals.get(of)!;
  }

  /** What to write into scratch before the first frame. */
  tables(): Copy[] {
    return [...this.places].flatMap(([{ operation }, { offset, stride, bytes }]) => {
      const { table, grid } = operation;
      if (!table) return [];
      const rows = new Float32Array(bytes / 4);
      for (let y = 0; y < grid.height; y++)
        rows.set(table.subarray(y * grid.width, (y + 1) * grid.width), (y * stride) / 4);
      return [{ from: new Uint8Array(rows.buffer), offset }];
    });
  }

  /** The pieces of a frame's upload, in order. */
  upload(frame: Frame, clock: Clock): Copy[] {
    const header = new Uint32Array(this.headerBytes / 4);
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
    for (const [of, word] of this.words) {
      if ('kind' in of) header.set([of.grid.width - 1, of.grid.height - 1], word);
      else if (of.is('parameter')) floats[word] = of.operation.read(clock);
      else if (of.is('image')) {
        const { offset, stride, bytes } = this.places.get(of) ?? inputs[of.operation.plane!];
        // A history's two halves swap each frame. The image with arguments is the one being written.
        const half = of.operation.memory ? (clock.count + of.args.length) % 2 : 0;
        header.set([offset + half * bytes, stride, ...lastIndex(of.operation)], word);
      } else header[word] = this.scopeOffset(this.plan.scopes.indexOf(of));
    }
    return copies;
  }

  outputPlanes(download: Uint8Array): Plane[] {
    const planes: Plane[] = [];
    for (const [{ operation }, { offset, stride, bytes }] of this.places) {
      if (operation.home === 'output')
        planes[operation.plane!] = { data: download.subarray(offset, offset + bytes), stride };
    }
    return planes;
  }

  /** Each scope's counts, as shares. */
  scopes({ buffer, byteOffset }: Uint8Array): Float32Array[] {
    return this.plan.scopes.map((_, index) => {
      const counts = new Uint32Array(buffer, byteOffset + this.scopeOffset(index), HISTOGRAM_BINS);
      const total = counts.reduce((a, b) => a + b);
      return Float32Array.from(counts, (count) => count / total);
    });
  }

  private scopeOffset(index: number): number {
    return this.scopesOffset + index * HISTOGRAM_BINS * 4;
  }
}
