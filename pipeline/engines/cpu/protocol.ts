/** What the engine's thread and its workers say to each other. */

/** A function that runs one of the plan's phases. */
export interface PhaseCode {
  readonly name: string;
  readonly index: number;
  /** Any worker may take a pass's bands of rows, or a Fourier phase's pairs of tiles. A control step is one task. */
  readonly tasks: number;
  readonly rows?: { readonly band: number; readonly height: number };
  /** The switches that a control step works out: each one's bit, and its place among the values. */
  readonly switches: readonly { readonly bit: bigint; readonly slot: number }[];
}

export interface Load {
  readonly type: 'load';
  readonly program: number;
  readonly memory: WebAssembly.Memory;
  readonly scratch: number;
  readonly values: number;
  /** One shared number, which goes up whenever a frame stops early. */
  readonly stops: Int32Array;
}

/** Gives a program functions, in place of any that have the same names. */
export interface Define {
  readonly type: 'define';
  readonly program: number;
  readonly module: WebAssembly.Module;
  readonly phases: readonly PhaseCode[];
}

/** Runs a frame, or the rest of one. It stops early after a control step whose switches differ from `on`. */
export interface Run {
  readonly type: 'run';
  readonly program: number;
  readonly request: number;
  /** The order is void unless the program's count of stops is still this. */
  readonly stops: number;
  readonly names: readonly string[];
  /** Whether the last of the names ends the frame. */
  readonly isWhole: boolean;
  readonly on: bigint;
  readonly input: number;
  readonly output: number;
  /** The threads' own blocks. */
  readonly blocks: { readonly first: number; readonly end: number; readonly stride: number };
  /** Shared and zeroed: for each name, the tasks taken and then the tasks done. */
  readonly progress: Int32Array;
  /** Shared: for each of the plan's phases, when it began and then when it ended, in milliseconds. */
  readonly times?: Float64Array;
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
  /** The phase after which a frame stopped early. */
  readonly stoppedAfter?: number;
}

export type Order = Assemble | Load | Define | Run | { readonly type: 'unload'; readonly program: number };
