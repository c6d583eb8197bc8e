import { ARITHMETIC, type Arithmetic, type Image, type Value } from '../graph/value.ts';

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

/**
 * Turns expressions into straight-line code for one block of pixels, held in vectors of four floats. An engine says how
 * each thing is spelled and where neighbours are found. Parts whose code reads alike, as for subsampled chroma, share it.
 */
export abstract class Lowering {
  private readonly names = range(4).map(() => new Map<Value, string>());

  /** Emits a vector expression, unless the same text came before, and returns its name. */
  protected abstract bind(code: string): string;
  protected abstract arithmetic(op: Arithmetic | 'fma', operands: readonly string[]): string;
  /** The name of a node that this code does not work out from its arguments, if it is one. */
  protected abstract given(value: Value, part: Part): string | undefined;

  /** `value` at a row and column counted from the block's first, which may lie outside it. */
  protected neighbour(_value: Value, _at: Part): string {
    throw new Error('a once-a-frame value has no neighbours');
  }

  protected value(value: Value, wanted = FIRST_PART): string {
    const part = value.rate === 'pixel' ? wanted : FIRST_PART;
    const names = this.names[part.row * 2 + part.column];
    let name = names.get(value);
    if (name === undefined) names.set(value, (name = this.given(value, part) ?? this.compute(value, part)));
    return name;
  }

  /** Forgets the values worked out so far. */
  protected nextBlock(): void {
    for (const names of this.names) names.clear();
  }

  protected compute({ operation, args }: Value, part: Part): string {
    if (operation.op === 'shift' || operation.op === 'pair') {
      const field = operation.axis === 'x' ? 'column' : 'row';
      return operation.op === 'shift'
        ? this.neighbour(args[0], { ...part, [field]: part[field] + operation.by })
        : this.value(args[0], { ...part, [field]: operation.member });
    }
    if (operation.op === 'alternate') return this.value(args[operation.axis === 'x' ? part.column : part.row], part);
    if (!(operation.op in ARITHMETIC)) throw new Error(`cannot lower ${operation.op}`);
    const product = operation.op === 'add' ? args.findIndex((arg) => this.isFusable(arg)) : -1;
    const operands = product < 0 ? args : [...args[product].args, args[1 - product]];
    const names = operands.map((operand) => this.value(operand, part));
    return this.bind(this.arithmetic(product < 0 ? (operation.op as Arithmetic) : 'fma', names));
  }

  /** Whether a node is a product that this code works out itself. */
  protected isFusable(value: Value): boolean {
    return value.is('mul') && value.rate === 'pixel';
  }
}
