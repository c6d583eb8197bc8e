import { BLOCK, type Pass } from '../../compiler/plan.ts';
import type { Coordinate, Image, Value } from '../../graph/value.ts';
import { IMAGE_FIELDS, type Layout } from '../../compiler/memory-plan.ts';
import { isSameAlongRow, keptRows, LANES, type Part, range, sampleBytes } from '../lowering.ts';
import { headerWord, Routine } from './routine.ts';
import { add, floats, get, int, ints, least, most, mul, rounded, swizzle, toInts } from './wat.ts';

const VECTOR_BYTES = 16;
/** A block's samples may be spread over this many bytes before single loads are cheaper. */
const WIDEST_SPREAD = 4 * VECTOR_BYTES;

/** A vector holds a row's even or its odd pixels. Subsampled chroma then fills one, and filter taps are shared by two. */
function pixelOf(lane: number, { column }: Part): number {
  return 2 * lane + column;
}

function either(vectors: readonly string[]): string {
  return vectors.reduce((a, b) => `(v128.or ${a} ${b})`);
}

/** A routine that loops over blocks at column `$x` of row `$y`: its positions, and its loads and stores of images. */
export abstract class BlockRoutine extends Routine {
  protected readonly lastX: string;
  protected readonly lastY: string;

  constructor(layout: Layout, pass: Pass) {
    super(layout);
    [this.lastX, this.lastY] = [0, 1].map((field) => this.once(headerWord(layout.word(pass) + field)));
  }

  private field(image: Value, field: keyof typeof IMAGE_FIELDS): string {
    return this.once(headerWord(this.layout.word(image) + IMAGE_FIELDS[field]));
  }

  private start(image: Value<Image>): string {
    return this.once(add(get(image.operation.home), this.field(image, 'offset')));
  }

  /** The index in the block's first column. */
  private index({ axis, scale, offset, shift }: Coordinate, { row }: Part): string {
    const rowsShare = scale === 1 && offset % 2 === 0 && shift > 0;
    const position = axis === 'x' ? get('x') : add(get('y'), int(rowsShare ? 0 : row));
    const index = `(i32.shr_s ${add(mul(position, int(scale)), int(offset))} ${int(shift)})`;
    return axis === 'x' ? this.bind(index, 'i32') : this.once(index);
  }

  private indices(coordinate: Coordinate, part: Part): string {
    const { axis, scale, offset, shift } = coordinate;
    if (axis === 'y') return this.once(`(i32x4.splat ${this.index(coordinate, part)})`, 'v128');
    const lanes = ints(...LANES.map((lane) => pixelOf(lane, part) * scale + offset));
    return this.bind(`(i32x4.shr_s (i32x4.add (i32x4.splat ${mul(get('x'), int(scale))}) ${lanes}) ${int(shift)})`);
  }

  protected coordinate(coordinate: Coordinate, part: Part): string {
    return this.bind(`(f32x4.convert_i32x4_s ${this.indices(coordinate, part)})`);
  }

  protected inside(part: Part): string {
    const within = (axis: 'x' | 'y', last: string): string =>
      `(i32x4.le_s ${this.indices({ op: 'coordinate', axis, scale: 1, offset: 0, shift: 0 }, part)} (i32x4.splat ${last}))`;
    return this.bind(`(v128.and (v128.and ${within('x', this.lastX)} ${within('y', this.lastY)}) ${floats(1)})`);
  }

  /** An index that is the same in every lane. */
  private scalar(index: Value, part: Part): string {
    if (index.is('coordinate')) return this.index(index.operation, part);
    return this.bind(`(i32x4.extract_lane 0 ${toInts(this.value(index, part))})`, 'i32');
  }

  private rowAddress(image: Value<Image>, y: Value, part: Part): string {
    const row = most(least(this.scalar(y, part), this.field(image, 'lastY')), int(0));
    const address = add(this.start(image), mul(row, this.field(image, 'stride')));
    return y.is('coordinate') ? this.once(address) : this.bind(address, 'i32');
  }

  protected fetch(args: readonly Value[], channel: number, part: Part): string {
    const [image, x, y] = args as [Value<Image>, Value, Value];
    const wide = isSameAlongRow(y)
      ? this.loadAlongRow(image, x, this.rowAddress(image, y, part), channel, part)
      : undefined;
    const samples = wide ?? this.gather(image, x, y, channel, part);
    return this.bind(image.operation.bytes === 4 ? samples : `(f32x4.convert_i32x4_s ${samples})`);
  }

  /** Loads and shuffles, where the samples lie in the same pattern for every block. */
  private loadAlongRow(image: Value<Image>, x: Value, row: string, channel: number, part: Part): string | undefined {
    const { bytes, channels } = image.operation;
    const pixelBytes = bytes * channels;
    const addressOf = (column: string): string =>
      this.bind(add(row, this.bind(mul(column, int(pixelBytes)), 'i32')), 'i32');
    const splat = (column: string): string =>
      `(v128.load32_splat ${addressOf(most(least(column, this.field(image, 'lastX')), int(0)))})`;
    if (isSameAlongRow(x)) return pixelBytes === 4 && channels === 1 ? splat(this.scalar(x, part)) : undefined;
    if (!x.is('coordinate')) return undefined;

    const { scale, offset, shift } = x.operation;
    const patternAt = (at: number): number[] =>
      range(BLOCK.width).map((pixel) => (((at + pixel) * scale + offset) >> shift) - ((at * scale + offset) >> shift));
    const pattern = patternAt(0);
    if (range(2 ** shift).some((block) => `${patternAt(block * BLOCK.width)}` !== `${pattern}`)) return undefined;
    const columns = LANES.map((lane) => pattern[pixelOf(lane, part)]);
    const first = this.index(x.operation, part);
    if (shift > 1) {
      if (bytes !== 4) return undefined;
      const at = (column: number): string => this.bind(splat(this.bind(add(first, int(column)), 'i32')));
      const from = (column: number): string => ints(...columns.map((own) => (own >= column ? -1 : 0)));
      const [head, ...rest] = new Set(columns);
      return rest.reduce(
        (vector, column) => `(i32x4.relaxed_laneselect ${at(column)} ${vector} ${from(column)})`,
        at(head),
      );
    }

    const lowest = Math.min(...pattern);
    const spread = (Math.max(...pattern) - lowest + 1) * pixelBytes;
    if (spread > WIDEST_SPREAD) return undefined;
    const address = addressOf(add(first, int(lowest)));
    const wanted = columns.flatMap((column) =>
      LANES.map((byte) => (byte < bytes ? (column - lowest) * pixelBytes + channel * bytes + byte : NaN)),
    );
    const loads = new Set(wanted.filter((byte) => byte >= 0).map((byte) => byte - (byte % VECTOR_BYTES)));
    return either(
      [...loads].map((start) =>
        swizzle(
          this.bind(`(v128.load offset=${start} ${address})`),
          wanted.map((byte) => byte - start),
        ),
      ),
    );
  }

  private gather(image: Value<Image>, x: Value, y: Value, channel: number, part: Part): string {
    const { bytes, channels } = image.operation;
    const splat = (scalar: string): string => this.once(`(i32x4.splat ${scalar})`, 'v128');
    const [columns, rows] = [x, y].map((index, axis) => {
      const indices = index.is('coordinate') ? this.indices(index.operation, part) : toInts(this.value(index, part));
      return this.bind(
        `(i32x4.min_s (i32x4.max_s ${indices} ${ints(0)}) ${splat(this.field(image, axis ? 'lastY' : 'lastX'))})`,
      );
    });
    const starts = this.bind(
      `(i32x4.add (i32x4.mul ${rows} ${splat(this.field(image, 'stride'))}) ${splat(this.start(image))})`,
    );
    const addresses = this.bind(`(i32x4.add ${starts} (i32x4.mul ${columns} ${ints(bytes * channels)}))`);
    const loadLane = (vector: string, lane: number): string =>
      `(v128.load${bytes * 8}_lane offset=${channel * bytes} ${(lane * 4) / bytes} (i32x4.extract_lane ${lane} ${addresses}) ${vector})`;
    return LANES.reduce(loadLane, ints(0));
  }

  protected store(image: Value<Image>): void {
    const { bytes, shiftX, shiftY, channels } = image.operation;
    const samples = sampleBytes(image.operation, BLOCK.width);
    const length = samples.length * bytes;
    const column = this.bind(mul(`(i32.shr_s ${get('x')} ${int(shiftX)})`, int(bytes * channels)), 'i32');
    for (const row of keptRows(image.operation)) {
      const y = `(i32.shr_s ${add(get('y'), int(row))} ${int(shiftY)})`;
      const address = add(this.once(add(this.start(image), mul(y, this.field(image, 'stride')))), column);
      for (let start = 0; start < length; start += VECTOR_BYTES) {
        const picks = new Map<string, number[]>();
        for (const { x, channel, byte } of samples.filter(
          (sample) => sample.byte >= start && sample.byte < start + VECTOR_BYTES,
        )) {
          const value = this.value(image.args[channel], { row, column: x % 2 });
          const vector = bytes === 4 ? value : this.bind(rounded(value));
          if (!picks.has(vector)) picks.set(vector, []);
          for (const at of range(bytes)) picks.get(vector)![byte - start + at] = (x >> 1) * 4 + at;
        }
        const size = Math.min(VECTOR_BYTES, length - start);
        const instruction = size === VECTOR_BYTES ? `store offset=${start}` : `store${size * 8}_lane offset=${start} 0`;
        this.body.push(
          `(v128.${instruction} ${address} ${either([...picks].map(([vector, picked]) => swizzle(vector, picked)))})`,
        );
      }
    }
  }
}
