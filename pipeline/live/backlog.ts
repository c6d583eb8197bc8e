import type { Clock } from './clock.ts';
import { type Packet, shownAt } from '../ffmpeg/ffmpeg.ts';
import { VIDEO_TIME_BASE } from './sources/feed.ts';

/** Seconds that a packet may wait before the decoder counts as behind. */
const BEHIND = 0.25;
/** More than a minute between keyframes at 8 Mbit/s. Past it, nothing is kept until the next keyframe. */
const MAX_BYTES = 64 << 20;

/**
 * Video packets that wait for the decoder. When it is behind, or asleep, each keyframe replaces all that waits, so a
 * stream wakes from the last keyframe and an overloaded one cannot fall further and further back.
 */
export class Backlog implements Disposable {
  /** The time of the last keyframe that was skipped to. Earlier pictures still in the decoder are stale. */
  skippedTo = -Infinity;
  #waiting: { packet: Packet; since: number }[] = [];
  #bytes = 0;
  #overflowed = false;
  readonly #clock: Clock;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  get length(): number {
    return this.#waiting.length;
  }

  get behind(): boolean {
    return this.length > 0 && this.#clock() - this.#waiting[0].since > BEHIND;
  }

  /** Takes the packet over. Returns how many were dropped. */
  push(packet: Packet): number {
    let dropped = 0;
    if (packet.isKeyframe && (this.behind || this.#overflowed)) {
      dropped = this.#clear();
      this.#overflowed = false;
      this.skippedTo = shownAt(packet, VIDEO_TIME_BASE);
    }
    this.#overflowed ||= this.#bytes > MAX_BYTES && this.behind;
    this.#waiting.push({ packet, since: this.#clock() });
    this.#bytes += packet.size;
    return dropped + (this.#overflowed ? this.#clear() : 0);
  }

  shift(): Packet | undefined {
    const packet = this.#waiting.shift()?.packet;
    this.#bytes -= packet?.size ?? 0;
    return packet;
  }

  [Symbol.dispose](): void {
    this.#clear();
  }

  #clear(): number {
    this.#bytes = 0;
    return this.#waiting.splice(0).map(({ packet }) => packet.free()).length;
  }
}
