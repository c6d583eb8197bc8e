import type { MemoryPlan } from '../../compiler/memory-plan.ts';
import type { Pass } from '../../compiler/plan.ts';
import { asGate } from '../../graph/switches.ts';
import type { Coordinate, Image, Value } from '../../graph/value.ts';
import type { Part } from '../lowering.ts';
import { isDirectInput, PassShader } from './emit-pass.ts';
import { SCALAR, type Slots } from './shader.ts';
import { THREADS, type Tile } from './tile.ts';

function isOfPair(value: Value): boolean {
  return value.is('pair') || value.is('alternate');
}

/** In a box sum, two pixels share their taps. What the first of them works out is right for any pixel by itself. */
function isBoxSum(value: Value): boolean {
  return value.is('add') && (['pair', 'alternate'] as const).every((op) => value.args.some((arg) => arg.is(op)));
}

/** Whether a pass can do without blocks. It cannot if it subsamples, and should not if it only loads rows of the input. */
export function suitsPixels({ sinks, nodes }: Pass): boolean {
  const isPlain = ({ home, bytes, channels, shiftX, shiftY }: Image): boolean =>
    home === 'scratch' && bytes >= 2 && channels === 1 && shiftX + shiftY === 0;
  return (
    sinks.every((sink) => !sink.is('image') || isPlain(sink.operation)) &&
    [...sinks, ...nodes].every((node) => isBoxSum(node) || !node.args.some(isOfPair)) &&
    nodes.some((node) => node.is('fetch') && !isDirectInput(node.args))
  );
}

/**
 * A pass in which each thread holds one pixel. Its code is an eighth as long as a block's, and so is the time that a
 * driver takes to compile it. A small grid is also done sooner, as it spreads over more of the GPU.
 */
export class PixelShader extends PassShader<Map<number, string>> {
  protected readonly exchangeType = `array<f32, ${THREADS}>`;

  constructor(memory: MemoryPlan, slots: Slots, pass: Pass, tile: Tile) {
    super(memory, slots, pass, tile, { ...SCALAR, rows: [0] });
  }

  /** Offers a float to the workgroup, and reads those of the threads that lie these steps away. */
  private exchange(own: string, steps: readonly number[]): Map<number, string> {
    this.body.push('workgroupBarrier();', `exchange[thread] = ${own};`, 'workgroupBarrier();');
    const read = (step: number): string => this.bindAnew(`exchange[thread ${step < 0 ? '-' : '+'} ${Math.abs(step)}]`);
    return new Map([...new Set(steps)].map((step) => [step, read(step)]));
  }

  neighbour(value: Value, { row, column }: Part): string {
    const { width } = this.tile;
    const around = this.exchanged.getOrInsertComputed(value, () => {
      const shifts = this.pass.nodes.flatMap((node) =>
        node.is('shift') && node.args[0] === value ? node.operation : [],
      );
      return this.exchange(
        this.row(value),
        shifts.map(({ axis, by }) => (axis === 'x' ? by : by * width)),
      );
    });
    return around.get(row * width + column)!;
  }

  private index({ axis, scale, offset, shift }: Coordinate): string {
    return `((${axis === 'x' ? 'column' : 'row'} * ${scale} + ${offset}) >> ${shift})`;
  }

  private fetch(args: readonly Value[], channel: number): string {
    const [image, x, y] = args as [Value<Image>, Value, Value];
    const { bytes, channels } = image.operation;
    const [column, row] = [x, y].map((value, axis) => {
      const index = value.is('coordinate') ? this.index(value.operation) : `i32(${this.row(value)})`;
      if (value.is('coordinate') && value.operation.shift < 2) return this.bind(`u32(${index})`);
      return this.bind(`min(u32(max(${index}, 0)), ${this.field(image, axis ? 'lastY' : 'lastX')})`);
    });
    const address = this.bind(`${this.rowStart(image, row)} + ${column} * ${bytes * channels} + ${channel * bytes}`);
    const word = this.word(image, this.bind(`${address} >> 2`));
    if (bytes === 4) return this.bind(`bitcast<f32>(${word})`);
    return this.floats(`(${word} >> ${this.bind(`(${address} & 3) << 3`)}) & ${2 ** (bytes * 8) - 1}`);
  }

  private rowStart(image: Value<Image>, row: string): string {
    return this.bind(`${row} * ${this.field(image, 'stride')}`);
  }

  protected positions(): string {
    return 'let column = reflected(left, last.x);\nlet row = reflected(top, last.y);';
  }

  /** No load is moved past a barrier, so those that wait for none are issued together, and their latencies overlap. */
  protected load(): void {
    const late = new Set<Value>();
    for (const node of this.pass.nodes) {
      const waits = node.is('shift') || asGate(node) || this.branches.isConditional(node);
      if (waits || node.args.some((arg) => late.has(arg))) late.add(node);
      else if (node.is('fetch')) this.row(node);
    }
  }

  protected ofPixels(value: Value): string | undefined {
    if (isOfPair(value)) return this.row(value.args[0]);
    if (value.is('fetch')) return this.fetch(value.args, value.operation.channel);
    if (value.is('coordinate')) return this.floats(this.index(value.operation));
    // A thread outside the grid owns nothing.
    return value.is('inside') ? this.floats('1') : undefined;
  }

  protected store(image: Value<Image>): string[] {
    const { bytes } = image.operation;
    const own = this.row(image.args[0]);
    const word = this.word(image, `((${this.rowStart(image, 'u32(top)')} + u32(left) * ${bytes}) >> 2)`);
    if (bytes === 4) return [`${word} = bitcast<u32>(${own});`];
    const next = this.exchange(own, [1]).get(1);
    return [`if ((left & 1) == 0) { ${word} = u32(${own} + 0.5) | (u32(${next} + 0.5) << 16); }`];
  }

  protected bins(value: Value): string[] {
    return [this.row(value)];
  }

  protected sum(value: Value): string {
    return `u32(${this.row(value)} + 0.5)`;
  }

  protected extreme(value: Value): string {
    return this.row(value);
  }
}
