import { AV_CODEC_ID_AAC } from 'node-av/constants';
import type { Stream } from 'node-av/lib';
import { type Packet, type Ratio, toTicks } from '../../ffmpeg/ffmpeg.ts';
import type { Muxer } from '../../ffmpeg/muxer.ts';
import { AUDIO_TIME_BASE } from '../sources/feed.ts';
import { LiveSound } from '../outputs/live-sound.ts';
import type { SegmentTrack } from './segment.ts';

/** One connection's sound as AAC, copied if it is that: browsers do not play a camera's G.711 from a file. */
export class RecordedSound implements SegmentTrack, Disposable {
  timeBase: Ratio = AUDIO_TIME_BASE;
  #converted?: LiveSound;
  #last?: Packet;
  readonly #source: Stream;

  constructor(source: Stream) {
    this.#source = source;
  }

  addTo(muxer: Muxer): Stream {
    const encoder = this.#converted?.encoder;
    return encoder ? muxer.addEncoded(encoder) : muxer.addCopy(this.#source);
  }

  /** The packets to write for one of the source's. The caller frees both. */
  async take(packet: Packet): Promise<Packet[]> {
    const packets = await this.#toAac(packet);
    if (packets.length === 0) return packets;
    this.#last?.free();
    this.#last = packets.at(-1)!.clone()!;
    return packets;
  }

  /** A copy of the last packet, some 20 ms of sound, at another time. Undefined until there has been one. */
  repeatAt(time: number): Packet | undefined {
    const ticks = toTicks(time, this.timeBase);
    return this.#last && Object.assign(this.#last.clone()!, { pts: ticks, dts: ticks });
  }

  async #toAac(packet: Packet): Promise<Packet[]> {
    const { codecId, extradataSize } = this.#source.codecpar;
    // AAC from MPEG-TS has a header in each packet and none of its own, which a fragmented MP4 cannot take.
    if (codecId === AV_CODEC_ID_AAC && extradataSize > 0) return [packet.clone()!];
    this.#converted ??= await new LiveSound(this.#source, { name: 'aac', globalHeader: true }).start();
    this.timeBase = this.#converted.encoder?.context.timeBase ?? this.timeBase;
    return this.#converted.convert(packet);
  }

  [Symbol.dispose](): void {
    this.#last?.free();
    this.#converted?.[Symbol.dispose]();
  }
}
