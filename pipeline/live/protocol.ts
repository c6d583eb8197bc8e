/** What the server gives a stream's pipeline, and the status that it gets back. */
import type { EngineOptions, EnhancerSettings, Timing } from '../engines/engine.ts';
import type { Finding } from '../signal/findings.ts';
import type { Size } from '../frame/format.ts';
import type { Source } from './sources/source.ts';

export interface SourceOptions {
  /** Default: `tcp`. */
  readonly rtspTransport?: 'tcp' | 'udp';
  /** Seconds without video after which a source counts as lost. Default: 4, and 20 for HLS. */
  readonly stallSeconds?: number;
}

export interface PipelineSettings extends SourceOptions {
  readonly source: Source;
  readonly engine: EngineOptions;
  readonly enhancer: EnhancerSettings;
  /** Decode and enhance even while no output is open. */
  readonly alwaysOn?: boolean;
}

/** One access unit from a WHIP publisher. */
export interface IngestPacket {
  readonly codec: 'h264' | 'vp8' | 'opus';
  readonly data: Uint8Array;
  /** Seconds on the monotonic clock. */
  readonly time: number;
  readonly key: boolean;
}

/** `idle`: the source is there, but nobody uses the stream, so nothing is decoded. */
export type StreamState = 'connecting' | 'live' | 'idle' | 'offline';

export interface Cause {
  readonly code:
    | 'refused'
    | 'unreachable'
    | 'untrusted'
    | 'wrong-password'
    | 'not-found'
    | 'no-video'
    | 'stalled'
    | 'ended'
    | 'no-publisher'
    | 'crashed'
    | 'failed';
  /** In plain words, and free of secrets. */
  readonly message: string;
}

export interface PipelineStatus {
  readonly state: StreamState;
  /** Why the stream is offline. */
  readonly cause?: Cause;
  /** As `Engine.description`. */
  readonly engine?: string;
  readonly input?: Size & { readonly codec: string };
  readonly output?: Size;
  readonly audio: boolean;
  /** Frames enhanced in the last second. */
  readonly fps: number;
  readonly frames: number;
  /** Frames that were skipped because the pipeline was behind. */
  readonly drops: number;
  /** When the source last delivered video, on the monotonic clock. */
  readonly lastFrameAt?: number;
  /** Mean time a frame over the last second, by step. With `profile`, the engine's own steps replace `enhance`. */
  readonly timings: readonly Timing[];
  /** Means over the last second. Empty if no frame was enhanced in it. */
  readonly findings: readonly Finding[];
}
