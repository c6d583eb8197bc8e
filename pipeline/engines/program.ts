import type { Plan } from '../compiler/plan.ts';
import type { Reach } from '../compiler/reach.ts';
import type { Copy } from '../frame/copy-plane.ts';
import type { Engine, Timing } from './engine.ts';
import type { MemoryPlan } from '../compiler/memory-plan.ts';

/** Compiled sources that an engine remembers: enough for every preset on a mixed folder of files. */
export const MOST_COMPILED = 64;

/** What an engine does for its enhancers. */
export interface Backend extends Pick<Engine, 'kind' | 'description' | 'close'> {
  /** Whether one pass can reach this far. */
  fits(reach: Reach): boolean;
  /** Writes a plan's code. Equal `source` means equal work. */
  write(memory: MemoryPlan): Code;
}

export interface Code {
  readonly source: string;
  /** Whether the plan would give this same code under other bounds. Absent if bounds make no difference. */
  suits?(bounds: Plan['bounds']): boolean;
  /** Compiles the code, or finds it compiled, and allocates its memory. */
  load(): Promise<Program>;
}

/** Compiled code with the memory for one sequence of frames. */
export interface Program {
  readonly bytes: number;
  /** Writes into scratch memory. No frame is running. */
  writeTables(tables: readonly Copy[]): void;
  /** Frames run in the order of the calls. */
  run(upload: readonly Copy[], profile: boolean): Promise<Download>;
  /** Called once every download is released. */
  close(): void;
}

export interface Download {
  readonly data: Uint8Array;
  readonly timings?: readonly Timing[];
  release(): void;
}
