import { alignUp, type MemoryPlan } from '../../compiler/memory-plan.ts';
import { BLOCK, type Phase } from '../../compiler/plan.ts';
import { Arena } from './arena.ts';
import type { Pool } from './pool.ts';
import type { PhaseCode, Reply, Run } from './protocol.ts';
import { type Batch, switchesOf } from './variants.ts';

/** A band repeats the rows that its filters reach, so it should be several times that high. */
const LOWEST_BAND = 48;
/** Less work than this is not worth waking a thread. */
const FEWEST_PIXELS_A_TASK = 32_768;
/** More bands than threads let a thread that the decoder has displaced fall behind. */
const BANDS_A_THREAD = 3;

/** What all programs of an engine share. */
export interface Shared {
  readonly pool: Pool;
  readonly threads: number;
  readonly spareArenas: Arena[];
  /** `aside`, it holds up no frame. */
  assemble(source: string, aside: boolean): Promise<WebAssembly.Module>;
}

function split(phase: Phase, threads: number): Pick<PhaseCode, 'tasks' | 'rows'> {
  if (phase.kind === 'control') return { tasks: 1 };
  if (phase.kind === 'fourier') return { tasks: phase.pairs, rows: { band: 1, height: phase.pairs } };
  const { width, height } = phase.grid;
  const even = threads === 1 ? height : height / (threads * BANDS_A_THREAD);
  const band = alignUp(Math.max(even, LOWEST_BAND, FEWEST_PIXELS_A_TASK / width), BLOCK.height);
  return { tasks: Math.ceil(height / band), rows: { band, height } };
}

/** A program as the workers have it: its memory and its functions. */
export class Instance {
  readonly arena: Arena;
  readonly scratch: number;
  readonly #values: number;
  readonly #shared: Shared;
  readonly #id: number;
  readonly #workers: number;
  #blocks: Run['blocks'] = { first: 0, end: 0, stride: 0 };

  constructor(shared: Shared, memory: MemoryPlan) {
    const { pool, threads, spareArenas } = (this.#shared = shared);
    const arena = (this.arena = spareArenas.pop() ?? new Arena());
    const program = (this.#id = pool.newId());
    const values = (this.#values = arena.allocateZeroed((memory.valueCount + memory.totalWords) * 4));
    const scratch = (this.scratch = arena.allocateZeroed(memory.scratchBytes));
    this.#workers = Math.min(threads, Math.max(...memory.plan.phases.map((phase) => split(phase, threads).tasks)));
    const stops = new Int32Array(new SharedArrayBuffer(4));
    pool.send(this.#workers, { type: 'load', program, memory: arena.memory, scratch, values, stops });
  }

  /** The once-a-frame values. They stand still while a frame is stopped. */
  get values(): Float32Array {
    return new Float32Array(this.arena.memory.buffer, this.#values);
  }

  define(module: WebAssembly.Module, { variants, ringBytes }: Batch, memory: MemoryPlan): void {
    const { pool, threads } = this.#shared;
    const needed = memory.totalWords * 4 + ringBytes;
    if (needed > this.#blocks.stride) {
      // Orders that are under way keep the old blocks. Between orders a block holds nothing.
      const stride = alignUp(Math.max(needed, 2 * this.#blocks.stride), 64);
      const first = this.arena.allocateZeroed(stride * this.#workers);
      this.#blocks = { first, end: first + stride * this.#workers, stride };
    }
    const phases = variants.map(({ name, index, phase }): PhaseCode => {
      const switches = switchesOf(phase).map((each) => ({
        bit: memory.plan.conditions.setOf([each]),
        slot: memory.slot(each),
      }));
      return { name, index, switches, ...split(phase, threads) };
    });
    pool.send(this.#workers, { type: 'define', program: this.#id, module, phases });
  }

  run(order: Omit<Run, 'type' | 'program' | 'blocks' | 'progress'>): Promise<Reply> {
    const progress = new Int32Array(new SharedArrayBuffer(order.names.length * 8));
    const whole: Run = { ...order, type: 'run', program: this.#id, blocks: this.#blocks, progress };
    return this.#shared.pool.ask(this.#workers, whole);
  }

  close(): void {
    this.#shared.pool.send(this.#workers, { type: 'unload', program: this.#id });
    this.arena.freeAll();
    this.#shared.spareArenas.push(this.arena);
  }
}
