import type { Chain } from '../chain/chain.ts';
import type { Geometry } from '../chain/geometry.ts';
import type { Frame, PixelFormat } from '../frame/format.ts';
import type { Finding } from '../signal/findings.ts';
import type { Stacking } from '../signal/stacking.ts';

export const ENGINE_CHOICES = ['auto', 'gpu', 'cpu'] as const;

export interface EngineOptions {
  /** `gpu` accepts a software adapter; `auto`, the default, takes a real GPU or else the CPU. */
  readonly engine?: (typeof ENGINE_CHOICES)[number];
  /** Part of the name of the GPU to use. With it, `auto` means `gpu`. */
  readonly adapter?: string;
  /** The CPU engine's worker threads. Default: one a core. */
  readonly threads?: number;
}

/** A GPU device or a pool of threads, shared by any number of enhancers. It keeps no idle process alive. */
export interface Engine extends AsyncDisposable {
  readonly kind: 'gpu' | 'cpu';
  /** For people: `GPU (NVIDIA H200)` or `CPU (2 threads)`. */
  readonly description: string;
  createEnhancer(settings: EnhancerSettings): Enhancer;
  close(): Promise<void>;
}

export interface EnhancerSettings {
  readonly chain: Chain;
  /** Give each frame its `histograms`. */
  readonly scopes?: boolean;
  /** Give each frame its `timings`. Timing each GPU pass slows it a little. */
  readonly profile?: boolean;
  /**
   * No frame waits for a remedy's code. On the CPU, a remedy that a stream needs for the first time then comes in a few
   * frames late, and results may differ from run to run.
   */
  readonly live?: boolean;
  /** Each frame is a picture of its own, so stages that need the frames before are left out. */
  readonly still?: boolean;
  /** Of the chain only the masks run, and each result is the mean of the frames so far, aligned to the first. */
  readonly stack?: Stacking;
}

/** Runs a chain on one sequence of frames. The frames' size and format may change at any time. */
export interface Enhancer extends AsyncDisposable {
  /**
   * Enhances a frame into `output` (default: the frame's own format). The frame must stay untouched until the promise
   * settles. Call again without waiting and the frames overlap; results come in order. At most `FRAMES_IN_FLIGHT`
   * frames are running or unreleased, and further calls wait for a release. A lost GPU device rejects.
   */
  enhance(frame: Frame, output?: PixelFormat): Promise<EnhancedFrame>;
  /** Acts on the next frame. Throws an `InputError`, and changes nothing, if a file that the chain names is bad. */
  configure(settings: Partial<EnhancerSettings>): void;
  /** Forgets earlier frames: the next one is treated as the first of a new clip. */
  reset(): void;
  /** Bytes of engine memory held: GPU buffers, or the CPU engine's WebAssembly memory. */
  readonly bytes: number;
  /** Resolves when running frames are done. Unreleased frames become invalid. */
  close(): Promise<void>;
}

export const FRAMES_IN_FLIGHT = 3;

/** Its planes are views of the engine's memory, valid until `release`. Stages may have changed its size. */
export interface EnhancedFrame extends Frame, Disposable {
  readonly geometry: Geometry;
  /** One for each fault that the chain looks for, found or not. */
  readonly findings: readonly Finding[];
  /** Shares of the picture in each of 256 brightness levels. */
  readonly histograms?: { readonly before: Float32Array; readonly after: Float32Array };
  /** `upload`, each pass (named for the stages it holds) and `download`, in order. */
  readonly timings?: readonly Timing[];
  release(): void;
}

export interface Timing {
  readonly step: string;
  readonly milliseconds: number;
}
