import type { Stream } from 'node-av/lib';
import { AudioConverter, type AudioSettings } from '../../ffmpeg/audio-converter.ts';
import type { Encoder } from '../../ffmpeg/encoder.ts';
import { type Packet, toSeconds } from '../../ffmpeg/ffmpeg.ts';

/** A longer jump in time, in seconds, is passed on instead of being filled with silence. */
const LONGEST_GAP = 1;

/** Encodes one track of live sound again, across its breaks. Sound that cannot be decoded gives no packets. */
export class LiveSound implements Disposable {
  #converter?: AudioConverter;
  #time?: number;
  readonly track: Stream;
  readonly #settings: AudioSettings;

  /** Call `start` first. */
  constructor(track: Stream, settings: AudioSettings) {
    this.track = track;
    this.#settings = settings;
  }

  /** After a break it is another, with the same settings. Packets come out in its time base. */
  get encoder(): Encoder | undefined {
    return this.#converter?.encoder;
  }

  /** The caller frees the packet and the results. */
  async convert(packet: Packet): Promise<Packet[]> {
    const time = toSeconds(packet.dts, this.track.timeBase);
    if (this.#converter && Math.abs(time - (this.#time ?? time)) > LONGEST_GAP) await this.start();
    this.#time = time;
    return this.#converter?.convert(packet) ?? [];
  }

  [Symbol.dispose](): void {
    this.#converter?.[Symbol.dispose]();
    this.#converter = undefined;
  }

  async start(): Promise<this> {
    this[Symbol.dispose]();
    this.#converter = await AudioConverter.open(this.track, this.#settings).catch(
      (error: Error) => void console.error(`there is no sound: ${error.message}`),
    );
    return this;
  }
}
