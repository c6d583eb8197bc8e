import { AV_CODEC_ID_OPUS } from 'node-av/constants';
import { AudioConverter } from '../audio-converter.ts';
import { isKnown, type Packet, toSeconds } from '../ffmpeg.ts';
import { AUDIO_TIME_BASE, type Tracks } from './feed.ts';
import type { Output, OutputContext } from './output.ts';

export interface AudioChunk {
  readonly data: Uint8Array;
  /** Seconds on the monotonic clock. */
  readonly time: number;
}

const OPUS = { name: 'libopus', channels: 2, options: { b: 64_000, compression_level: 5 } } as const;
/** A longer jump in time, in seconds, is passed on instead of being filled with silence. */
const LONGEST_GAP = 1;

/** The source's sound as Opus. A source without sound emits nothing. */
export class OpusOutput implements Output {
  #tracks?: Tracks;
  #converter?: AudioConverter;
  #time = 0;

  constructor(
    private readonly context: OutputContext<AudioChunk>,
    _spec: object,
  ) {}

  async packet(packet: Packet, tracks: Tracks): Promise<void> {
    const track = tracks.of(packet);
    if (track === tracks.video) return;
    if (track.codecpar.codecId === AV_CODEC_ID_OPUS && track.codecpar.channels <= 2) return this.#emit(packet);
    const time = timeOf(packet);
    if (tracks !== this.#tracks || (this.#converter && Math.abs(time - this.#time) > LONGEST_GAP)) {
      this.close();
      this.#tracks = tracks;
      // Sound that cannot be decoded is no reason to lose the next connection's.
      this.#converter = await AudioConverter.open(track, OPUS).catch(
        (error: Error) => void console.error(`there is no sound: ${error.message}`),
      );
    }
    this.#time = time;
    for (using converted of (await this.#converter?.convert(packet)) ?? []) this.#emit(converted);
  }

  close(): void {
    this.#converter?.[Symbol.dispose]();
    this.#converter = undefined;
  }

  #emit(packet: Packet): void {
    if (packet.size > 0) this.context.emit({ data: packet.data!, time: timeOf(packet) });
  }
}

function timeOf({ pts, dts }: Packet): number {
  return toSeconds(isKnown(pts) ? pts : dts, AUDIO_TIME_BASE);
}
