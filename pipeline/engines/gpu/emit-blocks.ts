import type { MemoryPlan } from '../../compiler/memory-plan.ts';
import type { Pass } from '../../compiler/plan.ts';
import type { Coordinate, Image, Value } from '../../graph/value.ts';
import { isSameAlongRow, keptRows, LANES, type Part, ROWS, sampleBytes } from '../lowering.ts';
import { isDirectInput, PassShader } from './emit-pass.ts';
import { COMPONENTS, type Slots, VECTOR } from './shader.ts';
import { BLOCK, THREADS, type Tile } from './tile.ts';

/** The words of a block row, from each sample's code and the byte where it goes. */
function packWords(samples: readonly { code: string; byte: number }[]): string[] {
  const words: string[][] = [];
  for (const { code, byte } of samples) (words[byte >> 2] ??= []).push(`(${code} << ${(byte % 4) * 8})`);
  return words.map((parts) => parts.join(' | '));
}

/** A pass in which each thread holds a block of 4x2 pixels, so that it loads and stores whole words and needs little halo. */
export class BlockShader extends PassShader<Map<string, string>> {
  protected readonly exchangeType = `array<array<vec4f, ${THREADS}>, ${BLOCK.height}>`;
  /** Reads of the input in a tile with a halo, by their code for a block that reflects at the border. */
  private readonly borderLoads = new Map<string, { name: string; straight: string }>();
  /** Whether no pixel depends on another. Then those outside the frame do not matter, and need not reflect. */
  private readonly isPointwise: boolean;

  constructor(memory: MemoryPlan, slots: Slots, pass: Pass, tile: Tile) {
    super(memory, slots, pass, tile, { ...VECTOR, rows: ROWS });
    this.isPointwise = !pass.nodes.some((node) => node.is('shift') || node.is('pair'));
  }

  /** Offers a block's rows to the workgroup. A second buffer would save a barrier, and measures slower for its size. */
  private exchange(rows: readonly string[]): (blocks: number, row: number) => string {
    const writes = rows.map((vector, row) => `exchange[${row}][thread] = ${vector};`);
    this.body.push('workgroupBarrier();', ...writes, 'workgroupBarrier();');
    const reads = new Map<string, string>();
    return (blocks, row) => {
      const step = blocks + (row >> 1) * this.tile.width;
      const code = `exchange[${(row & 1) % rows.length}][thread ${step < 0 ? '-' : '+'} ${Math.abs(step)}]`;
      return reads.getOrInsertComputed(code, () => this.bindAnew(code));
    };
  }

  /** By column and row. */
  private blocksAround(value: Value): Map<string, string> {
    const own = [...new Set(ROWS.map((row) => this.row(value, row)))];
    const read = this.exchange(own);
    const blocks = new Map(ROWS.map((row) => [`0,${row}`, own[row % own.length]]));
    for (const shift of this.pass.nodes) {
      if (!shift.is('shift') || shift.args[0] !== value) continue;
      const { axis, by } = shift.operation;
      for (const from of ROWS) {
        const row = axis === 'y' ? from + by : from;
        for (const column of axis === 'y' ? [0] : [by >> 2, (by + 3) >> 2]) {
          if (!blocks.has(`${column},${row}`)) blocks.set(`${column},${row}`, read(column, row));
        }
      }
    }
    return blocks;
  }

  neighbour(value: Value, { row, column }: Part): string {
    const blocks = this.exchanged.getOrInsertComputed(value, () => this.blocksAround(value));
    const laneAt = (x: number): string => `${blocks.get(`${x >> 2},${row}`)}.${COMPONENTS[x & 3]}`;
    return this.bind(`vec4f(${LANES.map((lane) => laneAt(column + lane)).join(', ')})`);
  }

  private indices({ axis, scale, offset, shift }: Coordinate, row: number): string {
    if (this.isPointwise) {
      // Equal indices get equal names, so that the driver sees which loads are the same.
      const [corner, side] = axis === 'x' ? ['left', BLOCK.width] : ['top', BLOCK.height];
      const alike = scale === 1 ? Math.min(side, 2 ** shift) : 1;
      const index = (at: number): string =>
        this.bind(`(${corner} * ${scale} + ${Math.floor((at * scale + offset) / alike) * alike}) >> ${shift}`);
      return `vec4i(${LANES.map((lane) => index(axis === 'x' ? lane : row)).join(', ')})`;
    }
    return `((${axis === 'x' ? 'columns' : `vec4i(row${row})`} * ${scale} + ${offset}) >> vec4u(${shift}))`;
  }

  /** The words at four byte addresses that are no more than a word apart. */
  private twoWords(image: Value<Image>, addresses: string): string {
    const words = this.bind(`${addresses} >> vec4u(2)`);
    const [low, high] = ['min', 'max'].map((op) =>
      this.bind(`${op}(${op}(${words}.x, ${words}.y), ${op}(${words}.z, ${words}.w))`),
    );
    return `select(vec4u(${this.word(image, high)}), vec4u(${this.word(image, low)}), ${words} == vec4u(${low}))`;
  }

  private fetch(args: readonly Value[], channel: number, row: number): string {
    const [image, x, y] = args as [Value<Image>, Value, Value];
    const { bytes, channels } = image.operation;
    const [columns, rows] = [x, y].map((index, axis) => {
      const indices = index.is('coordinate') ? this.indices(index.operation, row) : `vec4i(${this.row(index, row)})`;
      if (index.is('coordinate') && index.operation.shift < 2) return this.bind(`vec4u(${indices})`);
      return this.bind(`min(vec4u(max(${indices}, vec4i(0))), vec4u(${this.field(image, axis ? 'lastY' : 'lastX')}))`);
    });
    const starts = this.bind(`${rows} * ${this.field(image, 'stride')}`);
    const addresses = this.bind(`${starts} + ${columns} * ${bytes * channels} + ${channel * bytes}`);
    const gathered = (words: string): string =>
      bytes === 4 ? `bitcast<vec4f>(${words})` : `samples(${words}, ${addresses}, ${bytes * 8})`;
    const eachWord = (): string =>
      `vec4u(${COMPONENTS.map((lane) => this.word(image, `(${addresses}.${lane} >> 2)`)).join(', ')})`;
    if (!x.is('coordinate') || x.operation.axis !== 'x' || x.operation.scale !== 1 || !isSameAlongRow(y))
      return this.bind(gathered(eachWord()));

    const { offset, shift } = x.operation;
    const hasHalo = this.tile.halo.x > 0;
    if (bytes === 4 || offset !== 0 || shift > 1 || (hasHalo && !isDirectInput(args))) {
      const span = Math.ceil((BLOCK.width - 1) / 2 ** shift) * bytes * channels;
      return this.bind(gathered(span > 4 || this.isPointwise ? eachWord() : this.twoWords(image, addresses)));
    }
    // A block that does not reflect starts on a word, or on half a word of subsampled chroma, and needs fewer loads.
    const start = this.bind(`${starts}.x + u32(left >> ${shift}) * ${bytes * channels}`);
    const part = bytes * channels * (BLOCK.width >> shift) < 4 ? ` >> ((${start} & 2) * 8)` : '';
    const lanes = LANES.map((lane) => {
      const byte = ((lane >> shift) * channels + channel) * bytes;
      return `((${this.word(image, `(${start} >> 2) + ${byte >> 2}`)}${part}) >> ${(byte % 4) * 8}) & ${2 ** (bytes * 8) - 1}`;
    });
    const straight = `vec4f(vec4u(${lanes.join(', ')}))`;
    if (!hasHalo) return this.bind(straight);
    return this.borderLoads.getOrInsert(gathered(eachWord()), { name: `loaded${this.borderLoads.size}`, straight })
      .name;
  }

  /** All loads are issued before the first barrier, where their latencies overlap. */
  protected load(): void {
    for (const node of this.pass.nodes) {
      if (node.is('fetch') && isDirectInput(node.args)) for (const row of ROWS) this.row(node, row);
    }
    const loads = [...this.borderLoads];
    if (loads.length === 0) return;
    this.body.push(
      ...loads.map(([, { name }]) => `var ${name}: vec4f;`),
      'if (reflects) {',
      ...loads.map(([gathered, { name }]) => `${name} = ${gathered};`),
      '} else {',
      ...loads.map(([, { name, straight }]) => `${name} = ${straight};`),
      '}',
    );
  }

  protected ofPixels(value: Value, row: number): string | undefined {
    if (value.is('pair') && value.operation.axis === 'x')
      return this.bind(`${this.row(value.args[0], row)}.${['xxzz', 'yyww'][value.operation.member]}`);
    if (value.is('alternate') && value.operation.axis === 'x') {
      const [even, odd] = value.args.map((arg) => this.row(arg, row));
      return this.bind(`vec4f(${even}.x, ${odd}.y, ${even}.z, ${odd}.w)`);
    }
    if (value.is('fetch')) return this.fetch(value.args, value.operation.channel, row);
    if (value.is('coordinate')) return this.bind(`vec4f(${this.indices(value.operation, row)})`);
    if (value.is('inside'))
      return this.bind(`vec4f(left + vec4i(0, 1, 2, 3) <= vec4i(last.x)) * f32(top + ${row} <= last.y)`);
    return undefined;
  }

  protected store(image: Value<Image>): string[] {
    const { home, bytes, channels, shiftX, shiftY } = image.operation;
    const samples = sampleBytes(image.operation, BLOCK.width);
    return keptRows(image.operation).map((row) => {
      const vectors = image.args.map((arg) => this.row(arg, row));
      const codes = vectors.map((vector) =>
        this.bind(bytes === 4 ? `bitcast<vec4u>(${vector})` : `vec4u(${vector} + 0.5)`),
      );
      const words = packWords(
        samples.map(({ x, channel, byte }) => ({ code: `${codes[channel]}.${COMPONENTS[x]}`, byte })),
      );
      const rowStart = `u32((top + ${row}) >> ${shiftY}) * ${this.field(image, 'stride')} + ${this.field(image, 'offset')}`;
      const address = this.bind(`${rowStart} + u32(left >> ${shiftX}) * ${bytes * channels}`);
      if (samples.length * bytes === 2) {
        const own = this.bind(`f32(${words[0]})`);
        const next = this.exchange([`vec4f(${own})`])(1, 0);
        return `if ((left & 4) == 0) { ${home}[${address} >> 2] = u32(${own}) | (u32(${next}.x) << 16); }`;
      }
      if (home !== 'output' || !this.wideOutput)
        return words.map((word, at) => `${home}[(${address} >> 2) + ${at}] = ${word};`).join(' ');
      const vectorAt = (at: number): string =>
        `output[(${address} >> 4) + ${at}] = vec4u(${words.slice(at * 4, at * 4 + 4).join(', ')});`;
      return Array.from({ length: words.length / 4 }, (_, at) => vectorAt(at)).join(' ');
    });
  }

  protected bins(value: Value): string[] {
    return ROWS.flatMap((row) => COMPONENTS.map((lane) => `${this.row(value, row)}.${lane}`));
  }

  protected sum(value: Value): string {
    return `dot(${ROWS.map((row) => `vec4u(${this.row(value, row)} + 0.5)`).join(' + ')}, vec4u(1))`;
  }

  protected extreme(value: Value, op: 'min' | 'max'): string {
    const both = this.bind(`${op}(${this.row(value, 0)}, ${this.row(value, 1)})`);
    return `${op}(${op}(${both}.x, ${both}.y), ${op}(${both}.z, ${both}.w))`;
  }

  protected positions(): string {
    if (this.isPointwise) return '';
    return `var columns = left + vec4i(0, 1, 2, 3);
let reflects = left < 0 || left + 3 > last.x;
if (reflects) { columns = vec4i(${COMPONENTS.map((lane) => `reflected(columns.${lane}, last.x)`).join(', ')}); }
${ROWS.map((row) => `let row${row} = reflected(top + ${row}, last.y);`).join('\n')}`;
  }
}
