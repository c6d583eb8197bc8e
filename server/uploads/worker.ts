import { type ChildProcess, fork } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { platform, setPriority } from 'node:os';
import { createInterface } from 'node:readline';
import PQueue from 'p-queue';
import type { Logger } from 'pino';
import type { EngineOptions } from '../../pipeline/engines/engine.ts';
import type { JobProgress } from '../../pipeline/files/job.ts';
import { InputError } from '../../pipeline/input-error.ts';
import type { Answer, Order, Tasks } from './tasks.ts';

/** The process stays this long after its last task, so that scrubbing finds it warm. */
const IDLE_MS = 60_000;
/** A task that shows no progress for this long is stuck. */
const STUCK_MS = 300_000;

interface RunOptions {
  /** Takes the task out of the queue, or kills it. */
  readonly signal: AbortSignal;
  readonly onStart?: () => void;
  readonly onProgress?: (progress: JobProgress) => void;
}

/** Runs tasks one at a time in a child process, at a low priority, so that live streams come first. */
export class Worker {
  readonly #queue = new PQueue({ concurrency: 1 });
  #child?: { process: ChildProcess; exited: Promise<string> };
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

  /** Settles once the task has stopped. Rejects with the signal's reason, or an `InputError` for a bad file. */
  async run<Kind extends keyof Tasks>(
    kind: Kind,
    task: Parameters<Tasks[Kind]>[0],
    options: RunOptions,
  ): Promise<ReturnType<Tasks[Kind]>> {
    // Given the signal itself, the queue would start the next task while this one's process is still dying.
    const waiting = new AbortController();
    const leave = (): void => waiting.abort(options.signal.reason);
    options.signal.throwIfAborted();
    options.signal.addEventListener('abort', leave);
    const start = (): Promise<unknown> => {
      options.signal.removeEventListener('abort', leave);
      return this.#perform({ kind, task, engine: this.#engine } as Order, options);
    };
    return (await this.#queue.add(start, { signal: waiting.signal })) as ReturnType<Tasks[Kind]>;
  }

  /** Says whether any stream is live. */
  giveWay(yielding: boolean): void {
    if (yielding === this.#yielding) return;
    this.#yielding = yielding;
    if (this.#child) this.#rankSession(this.#child.process);
  }

  /** Abort the tasks first. */
  async close(): Promise<void> {
    await this.#queue.onIdle();
    clearTimeout(this.#idle);
    await this.#kill();
  }

  async #perform(order: Order, { signal, onStart, onProgress }: RunOptions): Promise<unknown> {
    clearTimeout(this.#idle);
    const { process } = (this.#child ??= this.#spawn());
    const kill = (): void => void this.#kill();
    const watchdog = setTimeout(kill, STUCK_MS);
    signal.addEventListener('abort', kill);
    onStart?.();
    try {
      return await new Promise((resolve, reject) => {
        void this.#child!.exited.then((how) =>
          reject(signal.reason ?? new InputError(`working on it failed (${how})`)),
        );
        process.on('message', (answer: Answer) => {
          watchdog.refresh();
          if (answer.type === 'progress') onProgress?.(answer.progress);
          else if (answer.type === 'done') resolve(answer.result);
          else reject(new InputError(answer.message));
        });
        process.send(order, () => {});
      });
    } finally {
      process.removeAllListeners('message');
      signal.removeEventListener('abort', kill);
      clearTimeout(watchdog);
      this.#idle = setTimeout(kill, IDLE_MS);
    }
  }

  #spawn(): { process: ChildProcess; exited: Promise<string> } {
    // `child.ts` as `npm run build` bundles it.
    const process = fork(createRequire(import.meta.url).resolve('#dist/command/job-child.js'), {
      detached: platform() === 'linux',
      execArgv: [],
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    });
    // On Linux a priority belongs to one thread, and passes to those that it starts later.
    if (process.pid) setPriority(process.pid, this.#priority);
    this.#rankSession(process);
    if (process.stderr) createInterface(process.stderr).on('line', (line) => this.#log.warn(line));
    const exited = new Promise<string>((resolve) => {
      process.on('error', (error) => resolve(error.message));
      process.once('exit', (code, signal) => resolve(signal ?? `exit code ${code}`));
    }).finally(() => this.#child?.process === process && (this.#child = undefined));
    return { process, exited };
  }

  /**
   * Linux's autogroups share the CPU equally among sessions, whatever their threads' priorities, and each stream is a
   * session. So the child has its own, which is ranked low while a stream is live. Other systems have no such file.
   */
  #rankSession({ pid }: ChildProcess): void {
    writeFile(`/proc/${pid}/autogroup`, String(this.#yielding ? this.#priority : 0), { flag: 'r+' }).catch(
      (error: NodeJS.ErrnoException) => {
        // The kernel takes ten such writes a second.
        if (error.code === 'EAGAIN')
          setTimeout(() => this.#child && this.#rankSession(this.#child.process), 150).unref();
      },
    );
  }

  async #kill(): Promise<void> {
    const child = this.#child;
    this.#child = undefined;
    child?.process.kill('SIGKILL');
    await child?.exited;
  }
}
