import type { ChildProcess } from 'node:child_process';
import { type BirpcReturn, createBirpc } from 'birpc';
import { InputError } from '../input-error.ts';

/** Messages that may wait for room in the pipe: a few seconds of a stream's packets. */
const MAX_UNSENT = 500;

export interface ChannelOptions<Remote> {
  /** The functions that the other end may call. */
  readonly local?: object;
  /** Functions of the other end that get no reply. Such a call never rejects, and is lost if that end has gone. */
  readonly events?: (keyof Remote)[];
  /** Runs each call from the other end. Default: at once. */
  readonly schedule?: (call: () => unknown) => unknown;
}

/** How a call fails when the child has ended. */
export class ChildEnded extends Error {}

/**
 * Calls in both directions between a process and its child. Arguments and results are structured clones. An
 * `InputError` reaches the caller as one. Any other error is a bug, and is uncaught in the process that threw it.
 */
export class Channel<Remote extends object> {
  readonly calls: BirpcReturn<Remote, object>;
  #unsent = 0;
  #ended?: ChildEnded;

  constructor(port: ChildProcess | NodeJS.Process, options: ChannelOptions<Remote>) {
    const { local = {}, events, schedule = (call) => call() } = options;
    const sent = (): void => void this.#unsent--;
    this.calls = createBirpc<Remote, object>(local, {
      eventNames: events,
      timeout: -1,
      resolver:
        (_name, run) =>
        (...args) =>
          Promise.try(schedule, () => run(...args)).catch(refuseOrCrash),
      post: (message) => {
        if (this.#ended && message.i) throw this.#ended;
        this.#unsent++;
        // A send fails only if the other end has gone, which its `exit` or `disconnect` event deals with.
        (port as ChildProcess).send(message, sent);
      },
      // birpc would wait for a result before its first call, which events would then overtake.
      on: (receive) => void port.on('message', receive),
      // A cloned error has lost its class.
      deserialize: (message) => (message.e ? { ...message, e: new InputError(message.e.message) } : message),
    });
  }

  /** The other end is not reading. Whoever sends media drops it while this is true. */
  get congested(): boolean {
    return this.#unsent > MAX_UNSENT;
  }

  /** Fails the calls that wait for a reply, and all later ones. */
  protected end(how: string): void {
    const error = (this.#ended = new ChildEnded(`its process ended (${how})`));
    void this.calls.$rejectPendingCalls(({ reject }) => reject(error));
  }
}

function refuseOrCrash(error: unknown): Promise<never> {
  if (error instanceof InputError) throw error;
  // birpc would swallow the error of an event. The caller learns of this one when the process ends.
  return new Promise(() =>
    queueMicrotask(() => {
      throw error;
    }),
  );
}

/** Kills a child, along with any program that it runs. */
export function killGroup(pid: number): void {
  try {
    process.kill(process.platform === 'win32' ? pid : -pid, 'SIGKILL');
  } catch {
    // Nothing of the group is left.
  }
}
