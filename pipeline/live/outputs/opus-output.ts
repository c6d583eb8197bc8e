import { AV_CODEC_ID_OPUS } from 'node-av/constants';
import { isKnown, type Packet, toSeconds } from '../../ffmpeg/ffmpeg.ts';
import { AUDIO_TIME_BASE, type Tracks } from '../sources/feed.ts';
import { LiveSound } from './live-sound.ts';
import type { Output, OutputContext } from './output.ts';

export interface AudioChunk {
  readonly data: Uint8Array;
  /** Seconds on the monotonic clock. */
  readonly time: number;
}

const OPUS = { name: 'libopus', channels: 2, options: { b: 64_000, compression_level: 5 } } as const;

/** The source's sound as Opus. A source without sound emits nothing. */
export class OpusOutput implements Output {
  #sound?: LiveSound;
  readonly #context: OutputContext<AudioChunk>;

  constructor(context: OutputContext<AudioChunk>, _spec: object) {
    this.#context = context;
  }

  async packet(packet: Packet, tracks: Tracks): Promise<void> {
    const track = tracks.of(packet);
    if (track === tracks.video) return;
    if (track.codecpar.codecId === AV_CODEC_ID_OPUS && track.codecpar.channels <= 2) return this.#emit(packet);
    if (track !== this.#sound?.track) this.close();
    this.#sound ??= await LiveSound.open(track, OPUS);
    for (using converted of await this.#sound.convert(packet)) this.#emit(converted);
  }

  close(): void {
    this.#sound?.[Symbol.dispose]();
    this.#sound = undefined;
  }

  #emit(packet: Packet): void {
    if (packet.size > 0) this.#context.emit({ data: packet.data!, time: timeOf(packet) });
  }
}

function timeOf({ pts, dts }: Packet): number {
  return toSeconds(isKnown(pts) ? pts : dts, AUDIO_TIME_BASE);
}
