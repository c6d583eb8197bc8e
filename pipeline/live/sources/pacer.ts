import { setTimeout } from 'node:timers/promises';
import { now } from '../clock.ts';
import { isKnown, type Packet, toSeconds, toTicks } from '../../ffmpeg/ffmpeg.ts';
import type { Tracks } from './feed.ts';

/** Seconds to read ahead. Containers store up to a second of one track before any of the other. */
const LOOKAHEAD = 1.5;
const MAX_PACKETS = 2000;
/** Further behind than this, after a pause or a slow download, the schedule moves instead of catching up. */
const LATEST = 0.5;

/**
 * Plays packets that can be read faster than real time, as `ffmpeg -re` does. One loop reads ahead into a queue sorted
 * by time, which interleaves the tracks. `read` sleeps until the first is due, and moves its times onto the clock by
 * one offset for all tracks. That offset grows whenever the reader has been away, so nothing is played in a rush.
 */
export class Pacer {
  /** In order of time. */
  readonly #queue: { packet: Packet; time: number }[] = [];
  readonly #filling: Promise<void>;
  /** The clock's reading at the recording's time 0. */
  #origin = -Infinity;
  #ended = false;
  #wakeReader = (): void => {};
  #wakeFiller = (): void => {};
  readonly #tracks: Tracks;
  readonly #signal: AbortSignal;

  constructor(read: () => Promise<Packet | undefined>, tracks: Tracks, signal: AbortSignal) {
    this.#tracks = tracks;
    this.#signal = signal;
    this.#filling = this.#fill(read);
    this.#filling.catch(() => {});
  }

  async read(): Promise<Packet | undefined> {
    while (this.#queue.length === 0 && !this.#ended) await new Promise<void>((wake) => (this.#wakeReader = wake));
    if (this.#queue.length === 0) return this.#filling.then(() => undefined);
    const [{ time }] = this.#queue;
    if (now() - (this.#origin + time) > LATEST) this.#origin = now() - time;
    const wait = this.#origin + time - now();
    if (wait > 0.001) await setTimeout(wait * 1000, undefined, { signal: this.#signal });
    const { packet } = this.#queue.shift()!;
    this.#wakeFiller();
    const shift = toTicks(this.#origin, this.#tracks.of(packet).timeBase);
    packet.dts += shift;
    if (isKnown(packet.pts)) packet.pts += shift;
    return packet;
  }

  /** Interrupt the input first. */
  async close(): Promise<void> {
    this.#ended = true;
    this.#wakeFiller();
    await this.#filling.catch(() => {});
    for (const { packet } of this.#queue.splice(0)) packet.free();
  }

  async #fill(read: () => Promise<Packet | undefined>): Promise<void> {
    try {
      while (!this.#ended) {
        const packet = await read();
        if (!packet) return;
        const time = toSeconds(packet.dts, this.#tracks.of(packet).timeBase);
        // A track's own order is its decoding order, whatever its times say.
        const before = this.#queue.findLastIndex(
          (each) => each.time <= time || each.packet.streamIndex === packet.streamIndex,
        );
        this.#queue.splice(before + 1, 0, { packet, time });
        this.#wakeReader();
        while (this.#isFull() && !this.#ended) await new Promise<void>((wake) => (this.#wakeFiller = wake));
      }
    } finally {
      this.#ended = true;
      this.#wakeReader();
    }
  }

  #isFull(): boolean {
    const { length } = this.#queue;
    const lookahead = this.#tracks.audio ? LOOKAHEAD : LOOKAHEAD / 5;
    return length >= MAX_PACKETS || (length > 1 && this.#queue[length - 1].time - this.#queue[0].time > lookahead);
  }
}
