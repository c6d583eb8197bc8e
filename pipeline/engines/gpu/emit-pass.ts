import { PASS_PRELUDE } from '../../../shaders/index.ts';
import type { Pass } from '../../compiler/plan.ts';
import { HISTOGRAM_BINS, NO_BIN } from '../../graph/statistics.ts';
import { asGate } from '../../graph/switches.ts';
import type { Sink } from '../../graph/traverse.ts';
import type { Image, Reduction, Value } from '../../graph/value.ts';
import { IMAGE_FIELDS, INFINITY_BITS, type MemoryPlan } from '../../compiler/memory-plan.ts';
import type { Part } from '../lowering.ts';
import { Branches, type Holding } from './branches.ts';
import { COMPONENTS, needsControl, Shader, type Slots } from './shader.ts';
import { THREADS, type Tile } from './tile.ts';

/** Whether a fetch with these arguments reads the input frame at places that need no other value. */
export function isDirectInput([image, ...indices]: readonly Value[]): boolean {
  return image.is('image') && image.operation.home === 'input' && indices.every((index) => index.is('coordinate'));
}

/**
 * A pass as overlapped tiles. Each workgroup works out a tile and the halo that its filters reach, a block for each
 * thread, and only the threads that own a block of the tile write it. See `shaders/pass.wgsl`. A subclass says how a
 * thread holds its block.
 */
export abstract class PassShader<Around> extends Shader {
  /** For each value whose neighbours are read: what lies around this thread's block. */
  protected readonly exchanged = new Map<Value, Around>();
  /** Of the workgroup memory through which that passes. */
  protected abstract readonly exchangeType: string;
  private readonly declarations: string[] = [];
  /** Whether the output is written 16 bytes at a time. */
  protected readonly wideOutput: boolean;
  private readonly controlled: boolean;
  /** Only then are the totals atomic: an atomic load skips the cache, and all threads would queue for one word. */
  private readonly reduces: boolean;
  /** The first image that was read of each shape. */
  private readonly shapes = new Map<string, Value>();
  protected readonly pass: Pass;
  protected readonly tile: Tile;
  protected readonly branches: Branches;

  constructor(memory: MemoryPlan, slots: Slots, pass: Pass, tile: Tile, holding: Holding) {
    super(memory, holding, slots);
    this.pass = pass;
    this.tile = tile;
    const named = [this.known, this.exchanged];
    this.branches = new Branches(memory.plan.conditions, pass, this.lowering, this.body, holding, named);
    this.controlled = needsControl(memory.plan);
    this.reduces = pass.sinks.some((sink) => sink.is('reduce'));
    this.wideOutput = pass.sinks.every(
      ({ operation }) => operation.op !== 'image' || operation.home !== 'output' || operation.channels === 4,
    );
  }

  /** Declares where the thread reads, from `left` and `top`. */
  protected abstract positions(): string;
  /** Issues the loads that are worth having before the first barrier. */
  protected abstract load(): void;
  /** A per-pixel node that is not arithmetic on its arguments, if it is one. */
  protected abstract ofPixels(value: Value, row: number): string | undefined;
  /** Returns the statements for the thread that owns the block. */
  protected abstract store(image: Value<Image>): string[];
  /** The block's part in each kind of reduction. */
  protected abstract bins(value: Value): string[];
  protected abstract sum(value: Value): string;
  protected abstract extreme(value: Value, op: 'min' | 'max'): string;

  protected slot(index: number): string {
    return `values[${index >> 2}].${COMPONENTS[index % 4]}`;
  }

  /** Stored images of one shape take that shape from one place, and so share the arithmetic of their addresses. */
  protected field(image: Value<Image>, field: keyof typeof IMAGE_FIELDS): string {
    const { home, grid, shiftX, shiftY, bytes, channels } = image.operation;
    const shape = `${[grid.width, grid.height, shiftX, shiftY, field === 'stride' && bytes * channels]}`;
    const model = home === 'scratch' && field !== 'offset' ? this.shapes.getOrInsert(shape, image) : image;
    return this.headerWord(this.memory.word(model) + IMAGE_FIELDS[field]);
  }

  /** The word of an image that lies this many words from its start. */
  protected word(image: Value<Image>, index: string): string {
    return `${image.operation.home}[${this.bind(`${this.field(image, 'offset')} >> 2`)} + ${index}]`;
  }

  protected row(value: Value, row = 0): string {
    return this.lowering.value(value, { row, column: 0 });
  }

  given(value: Value, { row }: Part): string | undefined {
    if (value.rate === 'frame' && !this.controlled) {
      if (!value.is('reduce')) return undefined;
      const word = `totals[${this.memory.total(value)}]`;
      return this.total(value, this.reduces ? `atomicLoad(&${word})` : word);
    }
    if (value.rate !== 'pixel') return this.uniform(value);
    return asGate(value) ? this.branches.gate(value, row) : this.ofPixels(value, row);
  }

  /** Gathers in workgroup memory, so that a tile makes one global update of each total. */
  private reduce(sink: Value<Reduction>): { owned: string[]; merge: string } {
    const { kind } = sink.operation;
    const total = this.memory.total(sink);
    const name = `partial${total}`;
    const [value] = sink.args;
    if (kind === 'histogram') {
      this.declarations.push(`var<workgroup> ${name}: array<atomic<u32>, ${NO_BIN + 1}>;`);
      const count = `atomicLoad(&${name}[thread])`;
      return {
        owned: this.bins(value).map((bin) => `atomicAdd(&${name}[u32(${bin})], 1);`),
        merge: `if (thread < ${HISTOGRAM_BINS} && ${count} > 0) { atomicAdd(&totals[${total} + thread], ${count}); }`,
      };
    }
    this.declarations.push(`var<workgroup> ${name}: atomic<u32>;`);
    // Floats that are not negative sort as their bits do.
    const bits = (op: 'min' | 'max'): string => `u32(max(0, bitcast<i32>(${this.extreme(value, op)})))`;
    const own =
      kind === 'sum' ? this.sum(value) : kind === 'highest' ? bits('max') : `${INFINITY_BITS} - ${bits('min')}`;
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

  private get last(): string {
    return `vec2u(${[0, 1].map((field) => this.headerWord(this.memory.word(this.pass) + field)).join(', ')})`;
  }

  private statements(): string[] {
    const { block, width, halo, inner } = this.tile;
    this.body.push(`let last = vec2i(${this.last});
let block = vec2i(vec2u(thread % ${width}, thread / ${width})) - vec2i(${halo.x}, ${halo.y});
let corner = (vec2i(tile.xy) * vec2i(${inner.width}, ${inner.height}) + block) * vec2i(${block.width}, ${block.height});
let left = corner.x;
let top = corner.y;
let owns = all(vec2u(block) < vec2u(${inner.width}, ${inner.height})) && all(corner <= last);`);
    if (this.reduces) this.body.push(`zero_next_totals(tile, thread, ${THREADS});`);
    this.branches.sinks(
      () => {
        this.body.push(this.positions());
        this.load();
      },
      (sinks) => this.write(sinks),
    );

    return this.body;
  }

  /** For a dispatch that has the tiles of several passes in a line. `rest` counts from this pass's first. */
  protected share(): string {
    const { block, inner } = this.tile;
    return `{
let tiles = ${this.last} / vec2u(${inner.width * block.width}, ${inner.height * block.height}) + 1;
if (rest < tiles.x * tiles.y) {
let tile = vec3u(rest % tiles.x, rest / tiles.x, 0);
${this.statements().join('\n')}
return;
}
rest -= tiles.x * tiles.y;
}`;
  }

  /** With `others`, of the same class and with no output, the shader runs those passes too. */
  emit(others: readonly PassShader<unknown>[] = []): string {
    const all = [this, ...others];
    const body = others.length === 0 ? this.statements() : ['var rest = tile.x;', ...all.map((each) => each.share())];
    const declarations = `${PASS_PRELUDE}
@group(0) @binding(1) var<uniform> values: array<vec4f, ${this.memory.valueCount / 4}>;
@group(0) @binding(3) var<storage, read_write> output: array<${this.wideOutput ? 'vec4u' : 'u32'}>;
@group(0) @binding(5) var<storage, read_write> totals: array<${all.some(({ reduces }) => reduces) ? 'atomic<u32>' : 'u32'}>;
var<workgroup> exchange: ${this.exchangeType};
${all.flatMap((each) => each.declarations).join('\n')}`;
    return this.finish(declarations, THREADS, body);
  }
}
