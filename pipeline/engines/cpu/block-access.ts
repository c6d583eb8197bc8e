import { BLOCK, type Pass } from '../../chain/plan.ts';
import type { Coordinate, Image, Value } from '../../graph/value.ts';
import { IMAGE_FIELDS, type Layout } from '../layout.ts';
import { isSameAlongRow, keptRows, LANES, sampleBytes } from '../lowering.ts';
import { headerWord, Routine } from './routine.ts';
import { add, floats, get, int, ints, least, most, mul, rounded, swizzle, toInts } from './wat.ts';

const VECTOR_BYTES = 16;

function range(count: number): number[] {
  return Array.from({ length: count }, (_, index) => index);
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
  private index({ axis, scale, offset, shift }: Coordinate, row: number): string {
    const position = axis === 'x' ? get('x') : add(get('y'), int(row));
    const index = `(i32.shr_s ${add(mul(position, int(scale)), int(offset))} ${int(shift)})`;
    return axis === 'x' ? this.bind(index, 'i32') : this.once(index);
  }

  private indices(coordinate: Coordinate, row: number): string {
    const { axis, scale, offset, shift } = coordinate;
    if (axis === 'y') return this.once(`(i32x4.splat ${this.index(coordinate, row)})`, 'v128');
    const lanes = ints(...LANES.map((lane) => lane * scale + offset));
    return this.bind(`(i32x4.shr_s (i32x4.add (i32x4.splat ${mul(get('x'), int(scale))}) ${lanes}) ${int(shift)})`);
  }

  protected coordinate(coordinate: Coordinate, row: number): string {
    return this.bind(`(f32x4.convert_i32x4_s ${this.indices(coordinate, row)})`);
  }

  protected inside(row: number): string {
    const within = (axis: 'x' | 'y', last: string): string =>
      `(i32x4.le_s ${this.indices({ op: 'coordinate', axis, scale: 1, offset: 0, shift: 0 }, row)} (i32x4.splat ${last}))`;
    return this.bind(`(v128.and (v128.and ${within('x', this.lastX)} ${within('y', this.lastY)}) ${floats(1)})`);
  }

  private rowAddress(image: Value<Image>, y: Value, row: number): string {
    const address = (index: string): string =>
      add(this.start(image), mul(most(least(index, this.field(image, 'lastY')), int(0)), this.field(image, 'stride')));
    if (y.is('coordinate')) return this.once(address(this.index(y.operation, row)));
    return this.bind(address(this.bind(`(i32x4.extract_lane 0 ${toInts(this.value(y, row))})`, 'i32')), 'i32');
  }

  protected fetch(args: readonly Value[], channel: number, row: number): string {
    const [image, x, y] = args as [Value<Image>, Value, Value];
    const wide = isSameAlongRow(y) ? this.loadWide(image, x, y, channel, row) : undefined;
    const samples = wide ?? this.gather(image, x, y, channel, row);
    return this.bind(image.operation.bytes === 4 ? samples : `(f32x4.convert_i32x4_s ${samples})`);
  }

  /** One load and one shuffle, where the four samples lie in a fixed pattern within a vector's length. */
  private loadWide(image: Value<Image>, x: Value, y: Value, channel: number, row: number): string | undefined {
    const { bytes, channels } = image.operation;
    const pixelBytes = bytes * channels;
    let [first, columns] = ['', [0, 0, 0, 0]];
    if (x.is('coordinate') && x.operation.axis === 'x') {
      const { scale, offset, shift } = x.operation;
      const patternAt = (at: number): number[] =>
        LANES.map((lane) => (((at + lane) * scale + offset) >> shift) - ((at * scale + offset) >> shift));
      columns = patternAt(0);
      const repeats = range(2 ** shift).every((block) => `${patternAt(block * BLOCK.width)}` === `${columns}`);
      if (!repeats || (shift > 1 && columns[3] !== 0)) return undefined;
      first = this.index(x.operation, row);
    } else if (isSameAlongRow(x)) first = this.bind(`(i32x4.extract_lane 0 ${toInts(this.value(x, row))})`, 'i32');
    else return undefined;

    const lowest = Math.min(...columns);
    if ((Math.max(...columns) - lowest) * pixelBytes + bytes > VECTOR_BYTES) return undefined;
    const isOne = columns[3] === 0;
    const column = isOne ? most(least(first, this.field(image, 'lastX')), int(0)) : add(first, int(lowest));
    const address = this.bind(
      add(this.rowAddress(image, y, row), this.bind(mul(column, int(pixelBytes)), 'i32')),
      'i32',
    );
    if (isOne && bytes === 4) return `(v128.load32_splat offset=${channel * bytes} ${address})`;
    const vector = this.bind(`(v128.load offset=${channel * bytes} ${address})`);
    const picked = columns.flatMap((at) =>
      LANES.map((byte) => (byte < bytes ? (at - lowest) * pixelBytes + byte : undefined)),
    );
    return picked.every((byte, index) => byte === index) ? vector : swizzle(vector, picked);
  }

  private gather(image: Value<Image>, x: Value, y: Value, channel: number, row: number): string {
    const { bytes, channels } = image.operation;
    const splat = (scalar: string): string => this.once(`(i32x4.splat ${scalar})`, 'v128');
    const [columns, rows] = [x, y].map((index, axis) => {
      const indices = index.is('coordinate') ? this.indices(index.operation, row) : toInts(this.value(index, row));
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
    const samples = sampleBytes(image.operation);
    const length = samples.length * bytes;
    const column = this.bind(mul(`(i32.shr_s ${get('x')} ${int(shiftX)})`, int(bytes * channels)), 'i32');
    for (const row of keptRows(image.operation)) {
      const y = `(i32.shr_s ${add(get('y'), int(row))} ${int(shiftY)})`;
      const address = add(this.once(add(this.start(image), mul(y, this.field(image, 'stride')))), column);
      const vectors = image.args.map((arg) =>
        bytes === 4 ? this.value(arg, row) : this.bind(rounded(this.value(arg, row))),
      );
      for (let start = 0; start < length; start += VECTOR_BYTES) {
        const parts = vectors.map((vector, index) => {
          const picked: number[] = [];
          for (const { lane, byte } of samples.filter(({ channel }) => channel === index)) {
            for (const part of range(bytes)) picked[byte + part - start] = lane * 4 + part;
          }
          return bytes === 4 ? vector : swizzle(vector, picked);
        });
        this.storeBytes(
          address,
          start,
          Math.min(VECTOR_BYTES, length - start),
          this.bind(parts.reduce((a, b) => `(v128.or ${a} ${b})`)),
        );
      }
    }
  }

  private storeBytes(address: string, offset: number, count: number, vector: string): void {
    let done = 0;
    for (const size of [16, 8, 4, 2]) {
      if (count - done < size) continue;
      const instruction =
        size === VECTOR_BYTES
          ? `store offset=${offset}`
          : `store${size * 8}_lane offset=${offset + done} ${done / size}`;
      this.body.push(`(v128.${instruction} ${address} ${vector})`);
      done += size;
    }
  }
}
