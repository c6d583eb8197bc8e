import { PASS_PRELUDE } from '../../../shaders/index.ts';
import type { Pass } from '../../compiler/plan.ts';
import { HISTOGRAM_BINS, NO_BIN } from '../../graph/statistics.ts';
import { asGate } from '../../graph/switches.ts';
import type { Sink } from '../../graph/traverse.ts';
import type { Coordinate, Image, Reduction, Value } from '../../graph/value.ts';
import { IMAGE_FIELDS, INFINITY_BITS, type MemoryPlan } from '../../compiler/memory-plan.ts';
import { isSameAlongRow, keptRows, LANES, type Part, ROWS, sampleBytes } from '../lowering.ts';
import { Branches } from './branches.ts';
import { COMPONENTS, needsControl, Shader } from './shader.ts';
import { BLOCK, THREADS, type Tile } from './tile.ts';

/** The words of a block row, from each sample's code and the byte where it goes. */
function packWords(samples: readonly { code: string; byte: number }[]): string[] {
  const words: string[][] = [];
  for (const { code, byte } of samples) (words[byte >> 2] ??= []).push(`(${code} << ${(byte % 4) * 8})`);
  return words.map((parts) => parts.join(' | '));
}

/** Whether a fetch with these arguments reads the input frame at places that need no other value. */
function isDirectInput([image, ...indices]: readonly Value[]): boolean {
  return image.is('image') && image.operation.home === 'input' && indices.every((index) => index.is('coordinate'));
}

/**
 * A pass as overlapped tiles. Each workgroup works out a tile and the halo that its filters reach, a block for each
 * thread, and only the threads that own a block of the tile write it. See `shaders/pass.wgsl`.
 */
export class PassShader extends Shader {
  /** For each value whose neighbours are read: the blocks around this thread's, by column and row. */
  private readonly exchanged = new Map<Value, Map<string, string>>();
  private readonly declarations: string[] = [];
  /** Reads of the input in a tile with a halo, by their code for a block that reflects at the border. */
  private readonly borderLoads = new Map<string, { name: string; straight: string }>();
  /** Whether the output is written 16 bytes at a time. */
  private readonly wideOutput: boolean;
  private readonly controlled: boolean;
  /** Only then are the totals atomic: an atomic load skips the cache, and all threads would queue for one word. */
  private readonly reduces: boolean;
  private readonly pass: Pass;
  private readonly tile: Tile;
  private readonly branches: Branches;

  constructor(memory: MemoryPlan, pass: Pass, tile: Tile) {
    super(memory);
    this.pass = pass;
    this.tile = tile;
    this.branches = new Branches(memory.plan.conditions, pass, this.lowering, this.body, [this.known, this.exchanged]);
    this.controlled = needsControl(memory.plan);
    this.reduces = pass.sinks.some((sink) => sink.is('reduce'));
    this.wideOutput = pass.sinks.every(
      ({ operation }) => operation.op !== 'image' || operation.home !== 'output' || operation.channels === 4,
    );
  }

  protected slot(index: number): string {
    return `values[${index >> 2}].${COMPONENTS[index % 4]}`;
  }

  private field(image: Value, field: keyof typeof IMAGE_FIELDS): string {
    return this.headerWord(this.memory.word(image) + IMAGE_FIELDS[field]);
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

  private row(value: Value, row: number): string {
    return this.lowering.value(value, { row, column: 0 });
  }

  private indices({ axis, scale, offset, shift }: Coordinate, row: number): string {
    return `((${axis === 'x' ? 'columns' : `vec4i(row${row})`} * ${scale} + ${offset}) >> vec4u(${shift}))`;
  }

  private fetch(args: readonly Value[], channel: number, row: number): string {
    const [image, x, y] = args as [Value<Image>, Value, Value];
    const { home, bytes, channels } = image.operation;
    const [columns, rows] = [x, y].map((index, axis) => {
      const indices = index.is('coordinate') ? this.indices(index.operation, row) : `vec4i(${this.row(index, row)})`;
      if (index.is('coordinate') && index.operation.shift < 2) return this.bind(`vec4u(${indices})`);
      return this.bind(`min(vec4u(max(${indices}, vec4i(0))), vec4u(${this.field(image, axis ? 'lastY' : 'lastX')}))`);
    });
    const starts = this.bind(`${rows} * ${this.field(image, 'stride')} + ${this.field(image, 'offset')}`);
    const addresses = this.bind(`${starts} + ${columns} * ${bytes * channels} + ${channel * bytes}`);
    const words = `vec4u(${COMPONENTS.map((lane) => `${home}[${addresses}.${lane} >> 2]`).join(', ')})`;
    if (bytes === 4) return this.bind(`bitcast<vec4f>(${words})`);
    const gathered = `samples(${words}, ${addresses}, ${bytes * 8})`;

    const isStraight =
      x.is('coordinate') && x.operation.axis === 'x' && x.operation.scale === 1 && x.operation.offset === 0;
    const hasHalo = this.tile.halo.x > 0;
    if (!isStraight || x.operation.shift > 1 || !isSameAlongRow(y) || (hasHalo && !isDirectInput(args)))
      return this.bind(gathered);
    // A block that does not reflect starts on a word, or on half a word of subsampled chroma, and needs fewer loads.
    const { shift } = x.operation;
    const start = this.bind(`${starts}.x + u32(left >> ${shift}) * ${bytes * channels}`);
    const part = bytes * channels * (BLOCK.width >> shift) < 4 ? ` >> ((${start} & 2) * 8)` : '';
    const lanes = LANES.map((lane) => {
      const byte = ((lane >> shift) * channels + channel) * bytes;
      return `((${home}[(${start} >> 2) + ${byte >> 2}]${part}) >> ${(byte % 4) * 8}) & ${2 ** (bytes * 8) - 1}`;
    });
    const straight = `vec4f(vec4u(${lanes.join(', ')}))`;
    if (!hasHalo) return this.bind(straight);
    return this.borderLoads.getOrInsert(gathered, { name: `loaded${this.borderLoads.size}`, straight }).name;
  }

  /** All loads are issued before the first barrier, where their latencies overlap. */
  private loadInput(): void {
    for (const node of this.pass.nodes) {
      if (node.is('fetch') && isDirectInput(node.args)) for (const row of ROWS) this.row(node, row);
    }
    const loads = [...this.borderLoads];
    this.body.push(
      ...loads.map(([, { name }]) => `var ${name}: vec4f;`),
      'if (reflects) {',
      ...loads.map(([gathered, { name }]) => `${name} = ${gathered};`),
      '} else {',
      ...loads.map(([, { name, straight }]) => `${name} = ${straight};`),
      '}',
    );
  }

  given(value: Value, { row }: Part): string | undefined {
    if (value.is('pair') && value.operation.axis === 'x')
      return this.bind(`${this.row(value.args[0], row)}.${['xxzz', 'yyww'][value.operation.member]}`);
    if (value.is('alternate') && value.operation.axis === 'x') {
      const [even, odd] = value.args.map((arg) => this.row(arg, row));
      return this.bind(`vec4f(${even}.x, ${odd}.y, ${even}.z, ${odd}.w)`);
    }
    if (value.rate === 'frame' && !this.controlled) {
      if (!value.is('reduce')) return undefined;
      const word = `totals[${this.memory.total(value)}]`;
      return this.total(value, this.reduces ? `atomicLoad(&${word})` : word);
    }
    if (value.rate !== 'pixel') return this.uniform(value);
    if (asGate(value)) return this.branches.gate(value, row);
    if (value.is('fetch')) return this.fetch(value.args, value.operation.channel, row);
    if (value.is('coordinate')) return this.bind(`vec4f(${this.indices(value.operation, row)})`);
    if (value.is('inside'))
      return this.bind(`vec4f(left + vec4i(0, 1, 2, 3) <= vec4i(last.x)) * f32(top + ${row} <= last.y)`);
    return undefined;
  }

  /** Returns the statements for the thread that owns the block. */
  private store(image: Value<Image>): string[] {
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

  /** Gathers in workgroup memory, so that a tile makes one global update of each total. */
  private reduce(sink: Value<Reduction>): { owned: string[]; merge: string } {
    const { kind } = sink.operation;
    const total = this.memory.total(sink);
    const name = `partial${total}`;
    const [first, second] = ROWS.map((row) => this.row(sink.args[0], row));
    if (kind === 'histogram') {
      this.declarations.push(`var<workgroup> ${name}: array<atomic<u32>, ${NO_BIN + 1}>;`);
      const count = `atomicLoad(&${name}[thread])`;
      return {
        owned: [first, second].flatMap((bins) =>
          COMPONENTS.map((lane) => `atomicAdd(&${name}[u32(${bins}.${lane})], 1);`),
        ),
        merge: `if (thread < ${HISTOGRAM_BINS} && ${count} > 0) { atomicAdd(&totals[${total} + thread], ${count}); }`,
      };
    }
    this.declarations.push(`var<workgroup> ${name}: atomic<u32>;`);
    const across = (op: string): string => {
      const both = this.bind(`${op}(${first}, ${second})`);
      // Floats that are not negative sort as their bits do.
      return `u32(max(0, bitcast<i32>(${op}(${op}(${both}.x, ${both}.y), ${op}(${both}.z, ${both}.w)))))`;
    };
    const own =
      kind === 'sum'
        ? `dot(vec4u(${first} + 0.5) + vec4u(${second} + 0.5), vec4u(1))`
        : kind === 'highest'
          ? across('max')
          : `${INFINITY_BITS} - ${across('min')}`;
    const atomic = kind === 'sum' ? 'atomicAdd' : 'atomicMax';
    return {
      owned: [`${atomic}(&${name}, ${own});`],
      merge: `if (thread == 0) { ${atomic}(&totals[${total}], atomicLoad(&${name})); }`,
    };
  }

  private write(sinks: readonly Sink[]): void {
    const reductions = sinks.flatMap((sink) => (sink.is('reduce') ? [this.reduce(sink)] : []));
    const stores = sinks.flatMap((sink) => (sink.is('image') ? this.store(sink) : []));
    this.body.push('if (owns) {', ...stores, ...reductions.flatMap(({ owned }) => owned), '}');
    if (reductions.length > 0) this.body.push('workgroupBarrier();', ...reductions.map(({ merge }) => merge));
  }

  emit(): string {
    const { width, halo, inner } = this.tile;
    const [lastX, lastY] = [0, 1].map((field) => this.headerWord(this.memory.word(this.pass) + field));
    this.body.push(`let last = vec2i(vec2u(${lastX}, ${lastY}));
let block = vec2i(vec2u(thread % ${width}, thread / ${width})) - vec2i(${halo.x}, ${halo.y});
let corner = (vec2i(tile.xy) * vec2i(${inner.width}, ${inner.height}) + block) * vec2i(${BLOCK.width}, ${BLOCK.height});
let left = corner.x;
let top = corner.y;
let owns = all(vec2u(block) < vec2u(${inner.width}, ${inner.height})) && all(corner <= last);

var columns = left + vec4i(0, 1, 2, 3);
let reflects = left < 0 || left + 3 > last.x;
if (reflects) { columns = vec4i(${COMPONENTS.map((lane) => `reflected(columns.${lane}, last.x)`).join(', ')}); }
${ROWS.map((row) => `let row${row} = reflected(top + ${row}, last.y);`).join('\n')}`);
    if (this.reduces) this.body.push(`zero_next_totals(tile, thread, ${THREADS});`);
    this.branches.sinks(
      () => this.loadInput(),
      (sinks) => this.write(sinks),
    );

    const declarations = `${PASS_PRELUDE}
@group(0) @binding(1) var<uniform> values: array<vec4f, ${this.memory.valueCount / 4}>;
@group(0) @binding(3) var<storage, read_write> output: array<${this.wideOutput ? 'vec4u' : 'u32'}>;
@group(0) @binding(5) var<storage, read_write> totals: array<${this.reduces ? 'atomic<u32>' : 'u32'}>;
var<workgroup> exchange: array<array<vec4f, ${THREADS}>, ${BLOCK.height}>;
${this.declarations.join('\n')}`;
    return this.finish(declarations, THREADS);
  }
}
