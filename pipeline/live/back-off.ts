import type { Clock } from './clock.ts';

const SHORTEST = 0.25;
const LONGEST = 10;
/** A larger share makes fewer attempts, and notices a recovery later. */
const SHARE = 1 / 30;
/** Seconds of work after which the next failure counts as a new outage. */
const RECOVERY = 10;

/**
 * Spaces out attempts at something that keeps failing. The wait is a fixed share of the outage so far, within bounds: a
 * gentle exponential back-off, with which a short outage is over almost as soon as its cause is.
 */
export class BackOff {
  #outageStart = 0;
  #attemptStart = -Infinity;
  readonly #clock: Clock;
  readonly #shortest: number;

  constructor(clock: Clock, shortest = SHORTEST) {
    this.#clock = clock;
    this.#shortest = shortest;
  }

  /** Call on each failure. Returns the seconds to wait before the next attempt. */
  next(): number {
    const time = this.#clock();
    if (time - this.#attemptStart > RECOVERY) this.#outageStart = time;
    const wait = Math.min(LONGEST, Math.max(this.#shortest, (time - this.#outageStart) * SHARE));
    this.#attemptStart = time + wait;
    return wait;
  }
}
