import type { Clock } from '../../pipeline/live/clock.ts';

/** What became of a packet. Times are seconds, each on its own end's clock. */
export interface PacketFate {
  readonly bytes: number;
  readonly sentAt: number;
  /** Absent for a lost packet. */
  readonly arrivedAt?: number;
}

/** Seconds of feedback behind each verdict. */
const WINDOW = 0.4;
/** A queue that even the window's luckiest packet waited in this long is a standing one, and no keyframe's burst. */
const STANDING_QUEUE = 0.15;
/** Retransmission repairs random loss below this share. */
const HEAVY_LOSS = 0.15;
const MIN_LOST = 4;
/** The share of a full link's throughput to use, so that its queue drains. */
const HEADROOM = 0.85;
/** Seconds of calm before a step up. A step that fails doubles the wait. */
const CALM = { shortest: 2, longest: 8 };
/** Congestion this soon after a step up means that the step failed. */
const TRIAL = 4;
/** The empty link's delay is the least of this many windows, so that it follows clock drift and new routes. */
const BASELINE_WINDOWS = 50;
/** Packets sent closer together than this left in one burst. */
const BURST_GAP = 0.002;

/**
 * Picks the rendition that a viewer's link can carry. The link is full when a window of feedback shows heavy loss, or
 * delay above the least seen lately. What arrives then is its capacity, so the step down is taken in one go. A frame
 * leaves as a burst, and the narrowest hop spreads it out; that spread (packet-train dispersion) shows when there is room
 * to step up, without loading the link to find out.
 */
export class RungChooser {
  rung = 0;
  /** Whether packets keep getting lost, which a viewer needs a jitter buffer to hide. */
  lossy = false;
  #fates: PacketFate[] = [];
  #windowStart: number;
  #delays: number[] = [];
  #lastQueue = 0;
  #bursts = { bits: 0, seconds: 0 };
  #calmSince: number;
  #calmNeeded = CALM.shortest;
  #steppedUpAt = -Infinity;
  #steppedDownAt = -Infinity;
  #lostAt = -Infinity;
  readonly #bitrates: () => readonly number[];
  readonly #clock: Clock;

  /** `bitrates` gives each rung's, best first. */
  constructor(bitrates: () => readonly number[], clock: Clock) {
    this.#bitrates = bitrates;
    this.#clock = clock;
    this.#windowStart = this.#calmSince = clock();
  }

  /** Takes transport-wide feedback. */
  observe(fates: readonly PacketFate[]): void {
    this.#fates.push(...fates);
    if (this.#clock() - this.#windowStart < WINDOW) return;
    const all = this.#fates;
    const arrived = all.filter((fate): fate is Required<PacketFate> => fate.arrivedAt !== undefined);
    this.#fates = [];
    this.#windowStart = this.#clock();
    if (arrived.length === 0) return;

    const lost = all.length - arrived.length;
    const delay = Math.min(...arrived.map(({ sentAt, arrivedAt }) => arrivedAt - sentAt));
    this.#delays = [...this.#delays.slice(1 - BASELINE_WINDOWS), delay];
    const queue = delay - Math.min(...this.#delays);
    const draining = queue < this.#lastQueue - STANDING_QUEUE / 5;
    this.#lastQueue = queue;
    this.#measureBursts(arrived);
    const span = Math.max(WINDOW / 2, arrived.at(-1)!.arrivedAt - arrived[0].arrivedAt);
    const throughput = arrived.reduce((bits, { bytes }) => bits + 8 * bytes, 0) / span;
    const overflowing = lost >= MIN_LOST && lost > HEAVY_LOSS * all.length;
    this.#judge(overflowing || (queue > STANDING_QUEUE && !draining), lost > 0, throughput);
  }

  /** Takes a receiver report's share of lost packets, from a viewer that sends no transport-wide feedback. */
  observeLoss(share: number): void {
    this.#judge(share > HEAVY_LOSS, share > 0, this.#bitrates()[this.rung] * (1 - share));
  }

  /** The sender itself is behind, which a step down relieves too. */
  observeOverload(): void {
    this.#judge(true, false, Infinity);
  }

  #measureBursts(arrived: readonly Required<PacketFate>[]): void {
    // Older windows fade, so the measure follows the link within about a second.
    this.#bursts = { bits: this.#bursts.bits / 2, seconds: this.#bursts.seconds / 2 };
    for (let index = 1; index < arrived.length; index++) {
      const [before, packet] = [arrived[index - 1], arrived[index]];
      if (packet.sentAt - before.sentAt > BURST_GAP) continue;
      this.#bursts.bits += 8 * packet.bytes;
      this.#bursts.seconds += Math.max(0, packet.arrivedAt - before.arrivedAt);
    }
  }

  #judge(congested: boolean, lost: boolean, throughput: number): void {
    const time = this.#clock();
    const bitrates = this.#bitrates();
    this.lossy = time - this.#lostAt < CALM.longest && (lost || this.lossy);
    if (lost) this.#lostAt = time;
    if (congested) {
      this.#calmSince = time;
      // Feedback lags by the queue, so for a while it still describes the rung that we left.
      if (time - this.#steppedDownAt < 3 * WINDOW + this.#lastQueue || this.rung === bitrates.length - 1) return;
      const failedTrial = time - this.#steppedUpAt < TRIAL;
      this.#calmNeeded = failedTrial ? Math.min(CALM.longest, 2 * this.#calmNeeded) : CALM.shortest;
      const fitting = bitrates.findIndex((bitrate) => bitrate <= HEADROOM * throughput);
      this.rung = Math.max(this.rung + 1, fitting < 0 ? bitrates.length - 1 : fitting);
      this.#steppedDownAt = time;
      this.#steppedUpAt = -Infinity;
    } else if (this.rung > 0 && time - this.#calmSince >= this.#calmNeeded) {
      // With under a packet's worth of bursts there is no measure, and the step is a plain trial.
      const capacity = this.#bursts.bits < 8000 ? Infinity : this.#bursts.bits / this.#bursts.seconds;
      if (bitrates[this.rung - 1] > HEADROOM * capacity) return;
      if (this.#steppedUpAt > this.#steppedDownAt) this.#calmNeeded = CALM.shortest;
      this.rung--;
      this.#calmSince = this.#steppedUpAt = time;
    }
  }
}
