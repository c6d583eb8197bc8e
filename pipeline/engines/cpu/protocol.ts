/** What the engine's thread and its workers say to each other. */

/** A phase is split into bands of rows that any worker may take. A control phase is one task and has no rows. */
export interface PhaseTasks {
  readonly tasks: number;
  readonly rows?: { readonly band: number; readonly height: number };
}

export interface Load {
  readonly type: 'load';
  readonly program: number;
  readonly module: WebAssembly.Module;
  readonly memory: WebAssembly.Memory;
  readonly phases: readonly PhaseTasks[];
  readonly scratch: number;
  readonly values: number;
  /** The threads' own blocks. */
  readonly blocks: { readonly first: number; readonly end: number; readonly stride: number };
}

export interface Run {
  readonly type: 'run';
  readonly program: number;
  readonly request: number;
  readonly input: number;
  readonly output: number;
  /** Zeroed. See `progressViews`. */
  readonly progress: SharedArrayBuffer;
}

/** For the first worker, which has the assembler. */
export interface Assemble {
  readonly type: 'assemble';
  readonly request: number;
  readonly source: string;
}

export interface Reply {
  readonly request: number;
  readonly module?: WebAssembly.Module;
}

export type Order = Assemble | Load | Run | { readonly type: 'unload'; readonly program: number };

export function progressBytes(phases: number): number {
  return phases * 16 + 8;
}

/** For each phase the tasks taken and done, and in milliseconds the frame's start and then each phase's end. */
export function progressViews(
  progress: SharedArrayBuffer,
  phases: number,
): { taken: Int32Array; done: Int32Array; times: Float64Array } {
  return {
    taken: new Int32Array(progress, 0, phases),
    done: new Int32Array(progress, phases * 4, phases),
    times: new Float64Array(progress, phases * 8),
  };
}
