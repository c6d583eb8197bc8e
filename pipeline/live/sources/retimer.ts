import type { Clock } from '../clock.ts';

/** Seconds that a live source's time may stray from the clock: the burst of old frames that some servers start with. */
const LIVE_TOLERANCE = 3;
/** A longer gap between a recording's frames is taken for a break in its timestamps. */
const LONGEST_GAP = 10;
/** Timestamps in decoding order may step back this far, where only presentation times are known. */
const REORDERING = 0.5;

/**
 * Maps a source's timestamps, which start anywhere and may jump, onto times that run on. All are in seconds. It adds one
 * offset to both tracks, which keeps the source's own spacing and lip sync. When a video packet would land far from
 * where it is expected, or before the last, the offset is chosen anew to put it there.
 */
export class Retimer {
  #offset?: number;
  /** Where the last video frame was put. */
  #last?: number;
  #end = 0;
  #audioOffset?: number;
  readonly #clock?: Clock;

  /** With a clock, times follow it. Without one they start at 0, and a pacer gives them their place on the clock. */
  constructor(clock?: Clock) {
    this.#clock = clock;
  }

  /** What follows is a recording that starts at `start`, and it goes right after all that came before. */
  splice(start: number): void {
    this.#offset = this.#end - start;
    this.#audioOffset = undefined;
  }

  /** What to add to a video packet's times. `duration` runs from its decoding time to the end of its showing. */
  placeVideo(time: number, duration: number): number {
    const expected = this.#clock?.() ?? this.#end;
    const placed = time + (this.#offset ?? Infinity);
    const strayed = Math.abs(placed - expected) > (this.#clock ? LIVE_TOLERANCE : LONGEST_GAP);
    if (strayed || placed < (this.#last ?? -Infinity) - REORDERING) {
      this.#offset = Math.max(expected, (this.#last ?? -Infinity) + 0.001) - time;
      this.#audioOffset = undefined;
    }
    this.#last = time + this.#offset!;
    this.#end = Math.max(this.#end, this.#last + duration);
    return this.#offset!;
  }

  /** The same for audio, which keeps its place beside the video unless its timestamps have nothing to do with it. */
  placeAudio(time: number): number | undefined {
    if (this.#offset === undefined) return undefined;
    const beside = this.#last ?? time + this.#offset;
    const fits = (offset = Infinity): boolean => Math.abs(time + offset - beside) <= LONGEST_GAP;
    if (fits(this.#offset)) return this.#offset;
    if (!fits(this.#audioOffset)) this.#audioOffset = beside - time;
    return this.#audioOffset;
  }
}
