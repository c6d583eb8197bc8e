import { LRUCache } from 'lru-cache';
import { BLOCK, type Plan } from '../../compiler/plan.ts';
import { type Copy, copyInto } from '../../frame/copy-plane.ts';
import { alignUp, type MemoryPlan } from '../../compiler/memory-plan.ts';
import { type Backend, type Code, type Download, MOST_COMPILED, type Program } from '../program.ts';
import { Arena, MOST_PAGES } from './arena.ts';
import { assumptions } from './assumptions.ts';
import { CONTROL_HELPERS, emitControl } from './emit-control.ts';
import { emitPass } from './emit-pass.ts';
import { Pool } from './pool.ts';
import { type PhaseTasks, progressBytes, progressViews } from './protocol.ts';
import { RING_HELPERS } from './ring-access.ts';

/** A band repeats the rows that its filters reach, so it should be several times that high. */
const LOWEST_BAND = 48;
/** Less work than this is not worth waking a thread. */
const FEWEST_PIXELS_A_TASK = 32_768;
/** More bands than threads let a thread that the decoder has displaced fall behind. */
const BANDS_A_THREAD = 3;

function splitPhases({ phases }: Plan, threads: number): PhaseTasks[] {
  return phases.map((phase) => {
    if (phase.kind === 'control') return { tasks: 1 };
    const { width, height } = phase.grid;
    const even = threads === 1 ? height : height / (threads * BANDS_A_THREAD);
    const band = alignUp(Math.max(even, LOWEST_BAND, FEWEST_PIXELS_A_TASK / width), BLOCK.height);
    return { tasks: Math.ceil(height / band), rows: { band, height } };
  });
}

interface Shared {
  readonly pool: Pool;
  readonly threads: number;
  readonly spareArenas: Arena[];
  programs: number;
}

class CpuProgram implements Program {
  private readonly id: number;
  private readonly arena: Arena;
  private readonly workers: number;
  private readonly scratch: number;
  private readonly spareSlots: { input: number; output: number }[] = [];
  private readonly shared: Shared;
  private readonly memory: MemoryPlan;

  constructor(shared: Shared, memory: MemoryPlan, module: WebAssembly.Module, ringBytes: number) {
    this.shared = shared;
    this.memory = memory;
    this.id = shared.programs++;
    this.arena = shared.spareArenas.pop() ?? new Arena();
    const phases = splitPhases(memory.plan, shared.threads);
    this.workers = Math.min(shared.threads, Math.max(...phases.map(({ tasks }) => tasks)));

    const stride = alignUp(memory.totalWords * 4 + ringBytes, 64);
    const values = this.arena.allocate((memory.valueCount + memory.totalWords) * 4);
    const first = this.arena.allocate(stride * this.workers);
    const blocks = { first, end: first + stride * this.workers, stride };
    this.scratch = this.arena.allocate(memory.scratchBytes);
    this.arena.view(values, this.arena.used - values).fill(0);
    const places = { memory: this.arena.memory, scratch: this.scratch, values, blocks };
    shared.pool.send(this.workers, { type: 'load', program: this.id, module, phases, ...places });
  }

  get bytes(): number {
    return this.arena.used;
  }

  writeTables(tables: readonly Copy[]): void {
    copyInto(this.arena.view(this.scratch, this.memory.scratchBytes), tables);
  }

  async run(upload: readonly Copy[], profile: boolean): Promise<Download> {
    const { arena, memory } = this;
    const { phases } = memory.plan;
    const slot = this.spareSlots.pop() ?? {
      input: arena.allocate(memory.uploadBytes),
      output: arena.allocate(memory.downloadBytes),
    };
    const started = performance.now();
    copyInto(arena.view(slot.input, memory.uploadBytes), upload);
    const copying = { step: 'upload', milliseconds: performance.now() - started };

    const progress = new SharedArrayBuffer(progressBytes(phases.length));
    await this.shared.pool.run(this.workers, { program: this.id, ...slot, progress });
    const { times } = progressViews(progress, phases.length);
    return {
      data: arena.view(slot.output, memory.downloadBytes),
      timings: profile
        ? [copying, ...phases.map(({ name }, at) => ({ step: name, milliseconds: times[at + 1] - times[at] }))]
        : undefined,
      release: () => void this.spareSlots.push(slot),
    };
  }

  close(): void {
    this.shared.pool.send(this.workers, { type: 'unload', program: this.id });
    this.arena.freeAll();
    this.shared.spareArenas.push(this.arena);
  }
}

/** The CPU engine: each plan becomes one WebAssembly SIMD module, with a function for each phase. */
export function openCpu(threads: number): Backend {
  const shared: Shared = { pool: new Pool(), threads, spareArenas: [], programs: 0 };
  // The first workers start, and one loads the assembler, while this thread opens the input.
  shared.pool.start(Math.min(threads, 2));
  const modules = new LRUCache({ max: MOST_COMPILED, memoMethod: (source: string) => shared.pool.assemble(source) });

  const write = (memory: MemoryPlan): Code => {
    const parts = memory.plan.phases.map((phase, index) =>
      phase.kind === 'pass'
        ? emitPass(`${index}`, phase, memory)
        : { code: emitControl(`${index}`, phase, memory), ringBytes: 0 },
    );
    const source = `(module (import "engine" "memory" (memory 0 ${MOST_PAGES} shared))${RING_HELPERS}${CONTROL_HELPERS}
${parts.map(({ code }, index) => `${code}\n(export "${index}" (func $${index}))`).join('\n')})`;
    const ringBytes = Math.max(...parts.map((part) => part.ringBytes));
    let assumed: string | undefined;
    const { plan } = memory;
    return {
      source,
      suits: (bounds) => assumptions(plan, bounds) === (assumed ??= assumptions(plan, plan.bounds)),
      load: async () => new CpuProgram(shared, memory, await modules.memo(source), ringBytes),
    };
  };
  return {
    kind: 'cpu',
    description: `CPU (${threads} ${threads === 1 ? 'thread' : 'threads'})`,
    fits: () => true,
    write,
    close: () => shared.pool.close(),
  };
}
