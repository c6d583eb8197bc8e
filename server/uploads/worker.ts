import { addAbortListener } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { setPriority } from 'node:os';
import PQueue from 'p-queue';
import type { Logger } from 'pino';
import type { EngineOptions } from '../../pipeline/engines/engine.ts';
import type { JobProgress } from '../../pipeline/files/job.ts';
import { InputError } from '../../pipeline/input-error.ts';
import { ChildEnded } from '../../pipeline/ipc/channel.ts';
import { Child } from '../../pipeline/ipc/child.ts';
import type { UploadCalls } from './child.ts';

/** The process stays this long after its last call, so that scrubbing finds it warm. */
const IDLE_MS = 60_000;
/** Five minutes without progress, after the longest idle time. */
const SILENCE_SECONDS = 300 + IDLE_MS / 1000;

interface RunOptions {
  /** Takes the work out of the queue, or kills it. */
  readonly signal: AbortSignal;
  readonly onStart?: () => void;
  readonly onProgress?: (progress: JobProgress) => void;
}

/** Works on uploads one at a time in a child process, at a low priority, so that live streams come first. */
export class Worker {
  readonly #queue = new PQueue({ concurrency: 1 });
  #child?: Child<UploadCalls>;
  #onProgress?: RunOptions['onProgress'];
  #idle?: NodeJS.Timeout;
  #yielding = false;
  readonly #engine: EngineOptions;
  readonly #log: Logger;
  readonly #priority: number;

  constructor(engine: EngineOptions, log: Logger, priority: number) {
    this.#engine = engine;
    this.#log = log;
    this.#priority = priority;
  }

  get waiting(): number {
    return this.#queue.size;
  }

  /** Settles once the work has stopped. Rejects with the signal's reason, or an `InputError` for a bad file. */
  async run<Kind extends keyof UploadCalls>(
    kind: Kind,
    work: Parameters<UploadCalls[Kind]>[0],
    options: RunOptions,
  ): Promise<Awaited<ReturnType<UploadCalls[Kind]>>> {
    // Given the signal itself, the queue would start the next call while this one's process is still dying.
    const waiting = new AbortController();
    const leave = (): void => waiting.abort(options.signal.reason);
    options.signal.throwIfAborted();
    options.signal.addEventListener('abort', leave);
    const start = async (): Promise<Awaited<ReturnType<UploadCalls[Kind]>>> => {
      options.signal.removeEventListener('abort', leave);
      return await this.#perform(({ calls }) => calls.$call(kind, ...([work, this.#engine] as never)), options);
    };
    return await this.#queue.add(start, { signal: waiting.signal });
  }

  /** Says whether any stream is live. */
  giveWay(yielding: boolean): void {
    if (yielding === this.#yielding) return;
    this.#yielding = yielding;
    this.#rankAutogroup();
  }

  /** Abort all work first. */
  async close(): Promise<void> {
    await this.#queue.onIdle();
    clearTimeout(this.#idle);
    await this.#child?.close();
  }

  async #perform<Result>(call: (child: Child<UploadCalls>) => Promise<Result>, options: RunOptions): Promise<Result> {
    clearTimeout(this.#idle);
    const child = this.#child?.running ? this.#child : this.#spawn();
    using _ = addAbortListener(options.signal, () => child.kill());
    this.#onProgress = options.onProgress;
    options.onStart?.();
    try {
      return await call(child);
    } catch (error) {
      options.signal.throwIfAborted();
      throw error instanceof ChildEnded ? new InputError(`working on it failed: ${error.message}`) : error;
    } finally {
      this.#idle = setTimeout(() => child.kill(), IDLE_MS);
    }
  }

  #spawn(): Child<UploadCalls> {
    this.#child = new Child('job-child', {
      local: { onProgress: (progress: JobProgress) => this.#onProgress?.(progress) },
      onLog: (line) => this.#log.warn(line),
      silenceSeconds: SILENCE_SECONDS,
    });
    // On Linux a priority belongs to one thread, and passes to those that it starts later.
    if (this.#child.pid) setPriority(this.#child.pid, this.#priority);
    this.#rankAutogroup();
    return this.#child;
  }

  /**
   * Linux shares the CPU equally among autogroups, whatever their threads' priorities, and each child has its own. This
   * child's is ranked low while a stream is live. Other systems have no such file.
   */
  #rankAutogroup(): void {
    if (!this.#child?.running) return;
    const rank = String(this.#yielding ? this.#priority : 0);
    writeFile(`/proc/${this.#child.pid}/autogroup`, rank, { flag: 'r+' }).catch((error: NodeJS.ErrnoException) => {
      // The kernel takes ten such writes a second.
      if (error.code === 'EAGAIN') setTimeout(() => this.#rankAutogroup(), 150).unref();
    });
  }
}
