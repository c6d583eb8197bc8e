import { AV_CODEC_ID_AAC } from 'node-av/constants';
import type { Stream } from 'node-av/lib';
import { AudioConverter } from '../audio-converter.ts';
import { type Packet, type Ratio, toSeconds } from '../ffmpeg.ts';
import type { Output as Muxer } from '../output.ts';
import { AUDIO_TIME_BASE } from './feed.ts';
import type { SegmentTrack } from './segment.ts';

/** A longer jump in time, in seconds, is kept instead of being filled with silence. */
const LONGEST_GAP = 1;

/** One connection's sound as AAC, copied if it is that: browsers do not play a camera's G.711 from a file. */
export class RecordedSound implements SegmentTrack, Disposable {
  timeBase: Ratio = AUDIO_TIME_BASE;
  #converter?: AudioConverter;
  #time = -Infinity;

  constructor(private readonly source: Stream) {}

  addTo(muxer: Muxer): Stream {
    return this.#converter ? muxer.addEncoded(this.#converter.encoder) : muxer.addCopy(this.source);
  }

  /** The packets to write for one of the source's. The caller frees both. */
  async take(packet: Packet): Promise<Packet[]> {
    const { codecId, extradataSize } = this.source.codecpar;
    // AAC from MPEG-TS has a header in each packet and none of its own, which a fragmented MP4 cannot take.
    if (codecId === AV_CODEC_ID_AAC && extradataSize > 0) return [packet.clone()!];
    const time = toSeconds(packet.dts, AUDIO_TIME_BASE);
    if (Math.abs(time - this.#time) > LONGEST_GAP) {
      this[Symbol.dispose]();
      // Sound that cannot be decoded is no reason to lose the picture.
      this.#converter = await AudioConverter.open(this.source, { name: 'aac', globalHeader: true }).catch(
        (error: Error) => void console.error(`the recording has no sound: ${error.message}`),
      );
      this.timeBase = this.#converter?.encoder.context.timeBase ?? this.timeBase;
    }
    this.#time = time;
    return this.#converter?.convert(packet) ?? [];
  }

  [Symbol.dispose](): void {
    this.#converter?.[Symbol.dispose]();
    this.#converter = undefined;
  }
}
