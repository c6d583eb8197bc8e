import { LRUCache } from 'lru-cache';
import type { MemoryPlan } from '../../compiler/memory-plan.ts';
import { NodeKeys } from '../../graph/node-keys.ts';
import { type Backend, type Code, MOST_COMPILED } from '../program.ts';
import type { Shared } from './instance.ts';
import { Pool } from './pool.ts';
import { CpuProgram } from './program.ts';

/** On a thread of its own, which ends afterwards. */
async function assembleAside(source: string): Promise<WebAssembly.Module> {
  const pool = new Pool();
  return pool.assemble(source).finally(() => pool.close());
}

/** The CPU engine: each phase of a plan becomes a WebAssembly SIMD function, in modules that are made as frames need them. */
export function openCpu(threads: number): Backend {
  const pool = new Pool();
  // The first workers start, and one loads the assembler, while this thread opens the input.
  pool.start(Math.min(threads, 2));
  const modules = new LRUCache<string, Promise<WebAssembly.Module>, boolean>({
    max: MOST_COMPILED,
    memoMethod: (source, _, { context: aside }) => (aside ? assembleAside(source) : pool.assemble(source)),
  });
  const assemble: Shared['assemble'] = (source, aside) => modules.memo(source, { context: aside });
  const shared: Shared = { pool, threads, spareArenas: [], assemble };

  const write = (memory: MemoryPlan): Code => ({
    identity: () => new NodeKeys().shapeOf(memory.plan.nodes),
    load: async () => new CpuProgram(shared, memory),
  });
  const description = `CPU (${threads} ${threads === 1 ? 'thread' : 'threads'})`;
  return { kind: 'cpu', description, write, close: () => pool.close() };
}
