import { EventEmitter } from 'node:events';
import type { Logger } from 'pino';
import type { EnhancerSettings } from '../../pipeline/engines/engine.ts';
import { Child } from '../../pipeline/ipc/child.ts';
import type { PipelineCalls } from '../../pipeline/live/child.ts';
import type { Report } from '../../pipeline/live/outputs/open-outputs.ts';
import type { IngestPacket, PipelineSettings, PipelineStatus } from '../../pipeline/live/protocol.ts';

/** A pipeline reports its status every second. */
const SILENCE_SECONDS = 20;
/** A small young generation frees the frames' views soon, and saves 30 MB. */
const V8_FLAGS = ['--max-semi-space-size=1'];
/**
 * glibc would give every thread its own heap. Once a frame has been freed it would also take frames from those heaps,
 * which seldom shrink; a fixed threshold keeps them in mappings of their own.
 */
const CHILD_ENV = { MALLOC_ARENA_MAX: '2', MALLOC_MMAP_THRESHOLD_: String(256 * 1024) };

interface Events {
  report: [Report];
  /** Fires once, unless `close` came first. */
  crash: [reason: string];
}

/** The child process that runs one pipeline, from start to exit. */
export class PipelineProcess extends EventEmitter<Events> {
  /** Rejects with an `InputError` if the engine, the chain or a file source cannot be used. */
  readonly started: Promise<void>;
  /** Calls to a dead child are lost: its successor is brought up to date from scratch. */
  readonly outputs: Pick<Child<PipelineCalls>['calls'], 'open' | 'close' | 'requestKeyframe'>;
  status: PipelineStatus = {
    state: 'connecting',
    audio: false,
    fps: 0,
    frames: 0,
    drops: 0,
    timings: [],
    findings: [],
  };
  readonly #child: Child<PipelineCalls>;
  #closing = false;

  constructor(settings: PipelineSettings, log: Logger) {
    super();
    const report = (message: Report): void => {
      if (message.type === 'status') this.status = message.status;
      this.emit('report', message);
    };
    this.#child = new Child('stream-child', {
      local: { report },
      events: ['open', 'close', 'requestKeyframe', 'ingest'],
      execArgv: V8_FLAGS,
      env: { ...CHILD_ENV, ...process.env, UV_THREADPOOL_SIZE: '8' },
      onLog: (line) => log.warn(line),
      silenceSeconds: SILENCE_SECONDS,
    });
    void this.#child.exited.then((how) => this.#closing || this.emit('crash', how));
    this.outputs = this.#child.calls;
    this.started = this.#child.calls.start(settings);
    this.started.catch(() => this.#child.close());
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  /** Resolves when the settings apply to the next frame. */
  configure(settings: Partial<EnhancerSettings>): Promise<void> {
    return this.#child.calls.configure(settings);
  }

  /** No packet means that the publisher has left. A child that is not reading loses packets. */
  ingest(packet?: IngestPacket): void {
    if (!packet || !this.#child.congested) void this.#child.calls.ingest(packet);
  }

  close(): Promise<void> {
    this.#closing = true;
    return this.#child.close();
  }
}
