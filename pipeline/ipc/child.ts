import { type ChildProcess, fork } from 'node:child_process';
import { createRequire } from 'node:module';
import { createInterface } from 'node:readline';
import { Channel, type ChannelOptions, killGroup } from './channel.ts';

/** Time for a child to finish by itself, which is more than it allows itself, before it is killed. */
const GRACE_MS = 3000;
/** The watchdog counts ticks and not time, so that a parent that was frozen does not blame its children. */
const TICK_MS = 1000;

export interface ChildOptions<Remote> extends ChannelOptions<Remote> {
  readonly execArgv?: string[];
  readonly env?: NodeJS.ProcessEnv;
  /** Gets each line of its stderr. */
  readonly onLog?: (line: string) => void;
  /** A child that sends nothing for this long is stuck in native code, and is killed. */
  readonly silenceSeconds?: number;
}

/**
 * A child process that runs `serveParent`, from start to exit. It takes no arguments, which other users could read:
 * settings and secrets go in calls.
 */
export class Child<Remote extends object> extends Channel<Remote> {
  /** Resolves to how it ended. */
  readonly exited: Promise<string>;
  readonly #process: ChildProcess;
  #killed = false;

  /** `entry` names a bundle of `npm run build`. */
  constructor(entry: string, options: ChildOptions<Remote>) {
    const { execArgv = [], env, onLog, silenceSeconds = Infinity } = options;
    const child = fork(createRequire(import.meta.url).resolve(`#dist/command/${entry}.js`), {
      // A process group of its own keeps Ctrl-C away from it.
      detached: process.platform !== 'win32',
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', onLog ? 'pipe' : 'ignore', 'ipc'],
      execArgv,
      env,
    });
    super(child, options);
    this.#process = child;
    if (onLog && child.stderr) createInterface(child.stderr).on('line', onLog);
    let silentTicks = 0;
    child.on('message', () => (silentTicks = 0));
    const watchdog = setInterval(() => ++silentTicks > silenceSeconds && this.kill(), TICK_MS);
    this.exited = new Promise<string>((resolve) => {
      child.on('error', (error) => resolve(error.message));
      child.once('exit', (code, signal) => resolve(signal ?? `exit code ${code}`));
    });
    void this.exited.then((how) => {
      clearInterval(watchdog);
      this.kill();
      this.end(how);
    });
  }

  get pid(): number | undefined {
    return this.#process.pid;
  }

  get running(): boolean {
    return this.#process.connected && !this.#killed;
  }

  kill(): void {
    if (this.pid && !this.#killed) killGroup(this.pid);
    this.#killed = true;
  }

  /** Resolves when it has ended. */
  async close(): Promise<void> {
    if (this.#process.connected) this.#process.disconnect();
    const deadline = setTimeout(() => this.kill(), GRACE_MS);
    await this.exited;
    clearTimeout(deadline);
  }
}
