import type { Plan } from '../compiler/plan.ts';
import type { Reach } from '../compiler/reach.ts';
import type { Copy } from '../frame/copy-plane.ts';
import type { Engine, EnhancerSettings, Timing } from './engine.ts';
import type { MemoryPlan } from '../compiler/memory-plan.ts';

/** Compiled sources that an engine remembers: enough for every preset on a mixed folder of files. */
export const MOST_COMPILED = 256;

/** What an engine does for its enhancers. */
export interface Backend extends Pick<Engine, 'kind' | 'description' | 'close'> {
  /** Whether one pass can reach this far. Absent if there is no limit. */
  readonly fits?: (reach: Reach) => boolean;
  write(memory: MemoryPlan): Code;
}

export interface Code {
  /** Equal for equal work. */
  identity(): string;
  /** Compiles the code, or finds it compiled, and allocates its memory. */
  load(): Promise<Program>;
}

/** Compiled code with the memory for one sequence of frames. */
export interface Program {
  readonly bytes: number;
  /** Goes on with a plan of the same identity, under the bounds that its parameters give. No frame is running. */
  adopt?(memory: MemoryPlan, bounds: Plan['bounds']): Promise<void>;
  /** Writes into scratch memory. No frame is running. */
  writeTables(tables: readonly Copy[]): void;
  /** Frames run in the order of the calls. */
  run(upload: readonly Copy[], options: RunOptions): Promise<Download>;
  /** Called once every download is released. */
  close(): void;
}

export type RunOptions = Required<Pick<EnhancerSettings, 'profile' | 'live'>>;

export interface Download {
  readonly data: Uint8Array;
  readonly timings?: readonly Timing[];
  release(): void;
}
