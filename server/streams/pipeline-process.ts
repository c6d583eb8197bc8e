import { type ChildProcess, fork } from 'node:child_process';
import { EventEmitter } from 'node:events';
import { createRequire } from 'node:module';
import { createInterface } from 'node:readline';
import type { Logger } from 'pino';
import type { EnhancerSettings } from '../../pipeline/engines/engine.ts';
import { InputError } from '../../pipeline/input-error.ts';
import type { Command, Report } from '../../pipeline/live/messages.ts';
import type { PipelineSettings, PipelineStatus } from '../../pipeline/live/protocol.ts';

/** A child reports every second. One that is silent this long is stuck in native code. */
const HUNG_MS = 20_000;
/** Time for a child to close its outputs before it is killed. */
const GRACE_MS = 3000;
/** Commands that may wait in the pipe. Past this, published packets are dropped. */
const MAX_UNSENT = 500;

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
  status: PipelineStatus = { state: 'connecting', audio: false, fps: 0, frames: 0, drops: 0, timings: [] };
  readonly #child: ChildProcess;
  readonly #exited: Promise<void>;
  readonly #replies = new Map<number, (error?: Error) => void>();
  #requests = 0;
  #unsent = 0;
  #closing = false;

  constructor(settings: PipelineSettings, log: Logger) {
    super();
    // `live/child.ts` as `npm run build` bundles it, which starts 0.1 s sooner and takes 3 MB less.
    // A process group of its own keeps Ctrl-C away from it, and lets one signal end it along with any ffmpeg it runs.
    this.#child = fork(createRequire(import.meta.url).resolve('#dist/command/stream-child.js'), {
      detached: process.platform !== 'win32',
      execArgv: V8_FLAGS,
      env: { ...CHILD_ENV, ...process.env, UV_THREADPOOL_SIZE: '8' },
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    });
    if (this.#child.stderr) createInterface(this.#child.stderr).on('line', (line) => log.warn(line));
    const watchdog = setTimeout(() => this.#kill(), HUNG_MS);
    this.#child.on('message', (report: Report) => {
      watchdog.refresh();
      this.#receive(report);
    });
    this.#exited = new Promise<string>((resolve) => {
      this.#child.on('error', (error) => resolve(error.message));
      this.#child.once('exit', (code, signal) => resolve(signal ?? `exit code ${code}`));
    }).then((reason) => {
      clearTimeout(watchdog);
      this.#kill();
      for (const settle of this.#replies.values()) settle(new Error(`the pipeline's process ended (${reason})`));
      if (!this.#closing) this.emit('crash', reason);
    });
    this.started = this.#ask(0, { type: 'start', settings });
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  /** Resolves when the settings apply to the next frame. */
  configure(settings: Partial<EnhancerSettings>): Promise<void> {
    const request = ++this.#requests;
    return this.#ask(request, { type: 'configure', request, settings });
  }

  /** A command to a dead child is lost: its successor is brought up to date from scratch. */
  send(command: Command): void {
    if (!this.#child.connected || (command.type === 'publish' && this.#unsent > MAX_UNSENT)) return;
    this.#unsent++;
    this.#child.send(command, () => this.#unsent--);
  }

  async close(): Promise<void> {
    this.#closing = true;
    if (this.#child.connected) this.#child.disconnect();
    const deadline = setTimeout(() => this.#kill(), GRACE_MS);
    await this.#exited;
    clearTimeout(deadline);
  }

  #ask(request: number, command: Command): Promise<void> {
    return new Promise((resolve, reject) => {
      if (!this.#child.connected) return reject(new Error("the pipeline's process is not running"));
      this.#replies.set(request, (error) => (error ? reject(error) : resolve()));
      this.send(command);
    });
  }

  #receive(report: Report): void {
    if (report.type === 'status') this.status = report.status;
    if (report.type === 'reply') {
      this.#replies.get(report.request)?.(report.refusal === undefined ? undefined : new InputError(report.refusal));
      this.#replies.delete(report.request);
    }
    this.emit('report', report);
  }

  #kill(): void {
    if (this.#child.pid === undefined) return;
    try {
      process.kill(process.platform === 'win32' ? this.#child.pid : -this.#child.pid, 'SIGKILL');
    } catch {
      // Nothing of the group is left.
    }
  }
}
