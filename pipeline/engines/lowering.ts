import { BLOCK } from '../chain/plan.ts';
import { ARITHMETIC, type Arithmetic, type Coordinate, type Image, type Value } from '../graph/value.ts';

export const LANES = [0, 1, 2, 3] as const;

/** The rows of a block that an image keeps. */
export function keptRows({ shiftY }: Image): number[] {
  return shiftY ? [0] : [0, 1];
}

/** Where each of a block row's samples goes among the bytes that the row takes in an image. */
export function sampleBytes({ shiftX, channels, bytes }: Image): { lane: number; channel: number; byte: number }[] {
  return LANES.filter((lane) => lane % 2 ** shiftX === 0).flatMap((lane, column) =>
    Array.from({ length: channels }, (_, channel) => ({ lane, channel, byte: (column * channels + channel) * bytes })),
  );
}

/** Whether a value is the same in all of a row's pixels. */
export function isSameAlongRow(value: Value): boolean {
  if (value.is('coordinate')) return value.operation.axis === 'y';
  return value.rate !== 'pixel' || value.is('image') || (!value.is('inside') && value.args.every(isSameAlongRow));
}

/**
 * Turns expressions into straight-line code for one block, whose two rows are each a vector of four floats. It decides
 * what is worked out and shared; an engine says how each thing is spelled and where neighbours are found.
 */
export abstract class Lowering {
  private readonly names = [new Map<Value, string>(), new Map<Value, string>()];
  private readonly sharing = new Map<Value, boolean>();

  /** Emits a vector expression and returns its name. */
  protected abstract bind(code: string): string;
  protected abstract arithmetic(op: Arithmetic | 'fma', operands: readonly string[]): string;
  /** Four lanes, counted on from the first vector into the second. */
  protected abstract shuffle(first: string, second: string, lanes: readonly number[]): string;
  /** The name of a node that this code does not work out from its arguments, if it is one. */
  protected abstract given(value: Value, row: number): string | undefined;
  /** `value` at `columns` to the side, in a row counted from the block's first. */
  protected abstract neighbour(value: Value, columns: number, row: number): string;
  /** Whether both of a block's rows always have the same index. */
  protected abstract pairsRows(coordinate: Coordinate): boolean;

  value(value: Value, wantedRow = 0): string {
    const row = this.rowsShare(value) ? 0 : wantedRow;
    let name = this.names[row].get(value);
    if (name === undefined) this.names[row].set(value, (name = this.given(value, row) ?? this.compute(value, row)));
    return name;
  }

  /** Whether a value is the same in both rows of every block. */
  rowsShare(value: Value): boolean {
    let shares = this.sharing.get(value);
    if (shares !== undefined) return shares;
    const { operation, args } = value;
    if (value.rate !== 'pixel' || operation.op === 'image') shares = true;
    else if (operation.op === 'coordinate') shares = operation.axis === 'x' || this.pairsRows(operation);
    else if ('axis' in operation && operation.axis === 'y') shares = operation.op === 'pair';
    else shares = operation.op !== 'inside' && args.every((arg) => this.rowsShare(arg));
    this.sharing.set(value, shares);
    return shares;
  }

  private compute({ operation, args }: Value, row: number): string {
    if (operation.op === 'shift') {
      const { axis, by } = operation;
      return axis === 'x' ? this.neighbour(args[0], by, row) : this.neighbour(args[0], 0, row + by);
    }
    if (operation.op === 'pair') {
      if (operation.axis === 'y') return this.value(args[0], operation.member);
      const vector = this.value(args[0], row);
      const lanes = LANES.map((lane) => (lane & (BLOCK.width - 2)) + operation.member);
      return this.bind(this.shuffle(vector, vector, lanes));
    }
    if (!(operation.op in ARITHMETIC)) throw new Error(`cannot lower ${operation.op}`);
    const product = operation.op === 'add' ? args.findIndex((arg) => this.isFusable(arg, row)) : -1;
    const operands = product < 0 ? args : [...args[product].args, args[1 - product]];
    const names = operands.map((operand) => this.value(operand, row));
    return this.bind(this.arithmetic(product < 0 ? (operation.op as Arithmetic) : 'fma', names));
  }

  /** Whether a node is a product that this code would otherwise work out on its own. */
  protected isFusable(value: Value, row: number): boolean {
    return value.is('mul') && value.rate === 'pixel' && !this.names[row].has(value);
  }
}
