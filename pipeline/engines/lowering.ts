import { ARITHMETIC, type Arithmetic, constant, type Image, type Value } from '../graph/value.ts';

export const LANES = [0, 1, 2, 3] as const;
export const ROWS = [0, 1] as const;

/** One vector of a block: a row, and on an engine that keeps even and odd columns apart, which of them. */
export interface Part {
  readonly row: number;
  readonly column: number;
}

const FIRST_PART: Part = { row: 0, column: 0 };

export function range(count: number): number[] {
  return Array.from({ length: count }, (_, index) => index);
}

/** The rows of a block that an image keeps. */
export function keptRows({ shiftY }: Image): readonly number[] {
  return shiftY ? [0] : ROWS;
}

/** Where each sample of `width` pixels goes among the bytes that they take in an image's row. */
export function sampleBytes(
  { shiftX, channels, bytes }: Image,
  width: number,
): { x: number; channel: number; byte: number }[] {
  return range(width >> shiftX).flatMap((column) =>
    range(channels).map((channel) => ({ x: column << shiftX, channel, byte: (column * channels + channel) * bytes })),
  );
}

/** Whether a value is the same in all of a row's pixels. */
export function isSameAlongRow(value: Value): boolean {
  if (value.is('coordinate')) return value.operation.axis === 'y';
  return value.rate !== 'pixel' || value.is('image') || (!value.is('inside') && value.args.every(isSameAlongRow));
}

/** Returns a function that deletes what is added to the maps from now on. */
export function markMaps(maps: readonly Map<unknown, unknown>[]): () => void {
  const sizes = maps.map(({ size }) => size);
  return () => maps.forEach((map, at) => [...map.keys().drop(sizes[at])].forEach((key) => map.delete(key)));
}

/** How an engine spells things. `Code` stands for a vector of four floats. */
export interface Dialect<Code> {
  apply(op: Arithmetic | 'fma', operands: readonly Code[], of: Value): Code;
  /** A node that this code does not work out from its arguments, if it is one. */
  given(value: Value, part: Part): Code | undefined;
  /** `value` at a row and column counted from the block's first, which may lie outside it. Only a pass has these. */
  neighbour?(value: Value, at: Part): Code;
  /** Whether this code works out a product of pixels itself, so that it can join an addition. Default: it does. */
  fuses?(product: Value): boolean;
}

/** Lowers expressions to straight-line code for one block of pixels, and fuses multiplications into additions. */
export class Lowering<Code> {
  private readonly known = range(4).map(() => new Map<Value, Code>());
  private readonly dialect: Dialect<Code>;

  constructor(dialect: Dialect<Code>) {
    this.dialect = dialect;
  }

  value(value: Value, wanted = FIRST_PART): Code {
    const part = value.rate === 'pixel' ? wanted : FIRST_PART;
    const lower = (): Code => this.dialect.given(value, part) ?? this.compute(value, part);
    return this.known[part.row * 2 + part.column].getOrInsertComputed(value, lower);
  }

  /** Returns a function that forgets what is worked out from now on, as code must at the end of a branch. */
  mark(): () => void {
    return markMaps(this.known);
  }

  isFusable(value: Value): boolean {
    return value.is('mul') && value.rate === 'pixel' && (this.dialect.fuses?.(value) ?? true);
  }

  private compute(value: Value, part: Part): Code {
    const { operation, args } = value;
    if (operation.op === 'shift' || operation.op === 'pair') {
      const field = operation.axis === 'x' ? 'column' : 'row';
      return operation.op === 'shift'
        ? this.dialect.neighbour!(args[0], { ...part, [field]: part[field] + operation.by })
        : this.value(args[0], { ...part, [field]: operation.member });
    }
    if (operation.op === 'switch') {
      const [zero, need, one] = [constant(0), args[0], constant(1)].map((operand) => this.value(operand));
      return this.dialect.apply('ifLess', [zero, need, one, zero], value);
    }
    if (operation.op === 'alternate') return this.value(args[operation.axis === 'x' ? part.column : part.row], part);
    if (!(operation.op in ARITHMETIC)) throw new Error(`cannot lower ${operation.op}`);
    const product = operation.op === 'add' ? args.findIndex((arg) => this.isFusable(arg)) : -1;
    const operands = product < 0 ? args : [...args[product].args, args[1 - product]];
    const codes = operands.map((operand) => this.value(operand, part));
    return this.dialect.apply(product < 0 ? (operation.op as Arithmetic) : 'fma', codes, value);
  }
}
