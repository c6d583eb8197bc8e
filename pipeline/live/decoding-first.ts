import { readdirSync } from 'node:fs';
import { constants, getPriority, setPriority } from 'node:os';

/** Each step of niceness is worth a fifth of a thread's share. More would hand the cores to other programs. */
const STEPS = 6;
const REVIEW_MS = 1000;

const threads = (): number[] => readdirSync('/proc/self/task').map(Number);

/**
 * Ranks the threads that start from now on, the engine's and the encoders', below libuv's, which decode. Only Linux
 * gives each thread a priority of its own.
 *
 * Enhancing and encoding can skip any frame, but decoding none. Among equal threads the one that decodes is outnumbered,
 * so on a full machine packets queue for it. That is delay, and a stream that is behind shows few pictures.
 */
export function putDecodingFirst(): void {
  if (process.platform !== 'linux') return;
  const first = new Set(threads());
  const priority = Math.min(getPriority() + STEPS, constants.priority.PRIORITY_LOW);
  setInterval(() => {
    for (const thread of threads().filter((each) => !first.has(each))) {
      try {
        setPriority(thread, priority);
      } catch {
        // It has ended, or ranks lower already.
      }
    }
  }, REVIEW_MS);
}
