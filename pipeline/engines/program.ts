import type { Reach } from '../chain/reach.ts';
import type { Engine, Timing } from './engine.ts';
import type { Copy, Layout } from './layout.ts';

/** What an engine does for its enhancers. */
export interface Backend extends Pick<Engine, 'kind' | 'description' | 'close'> {
  /** Whether one pass can reach this far. */
  fits(reach: Reach): boolean;
  /** Writes a plan's code. Equal `source` means equal work. */
  write(layout: Layout): Code;
}

export interface Code {
  readonly source: string;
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

/** Copies an upload's pieces into engine memory. */
export function copyInto(target: Uint8Array, copies: readonly Copy[]): void {
  const bytes = Buffer.from(target.buffer, target.byteOffset, target.length);
  // `fill` is a plain memcpy. `set` and `copy` move shared memory a word at a time, at half the speed.
  for (const { from, offset } of copies) bytes.fill(from, offset, offset + from.length);
}
