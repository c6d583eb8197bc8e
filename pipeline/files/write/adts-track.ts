import type { Stream } from 'node-av/lib';
import { AudioConverter } from '../../ffmpeg/audio-converter.ts';
import { type Packet, type Ratio, toSeconds } from '../../ffmpeg/ffmpeg.ts';
import type { Track } from './writer.ts';

/** ISO/IEC 13818-7: the header without its checksum, and what its rate and channel fields stand for. */
const HEADER_BYTES = 7;
const RATES = [96_000, 88_200, 64_000, 48_000, 44_100, 32_000, 24_000, 22_050, 16_000, 12_000, 11_025, 8000, 7350];
const CHANNELS = [undefined, 1, 2, 3, 4, 5, 6, 8];
/** Of the header's third and fourth bytes: profile, rate and channels. */
const SET_UP = 0xfdc0;

function setUpOf({ data }: Packet): number | undefined {
  return data && data.length >= HEADER_BYTES && data.readUInt16BE(0) >= 0xfff0
    ? data.readUInt16BE(2) & SET_UP
    : undefined;
}

function withHeader(setUp: number, frame: Buffer): Buffer {
  const header = Buffer.from([0xff, 0xf1, 0, 0, 0, 0, 0xfc]);
  header.writeUInt32BE(((setUp << 16) | ((HEADER_BYTES + frame.length) << 5) | 0x1f) >>> 0, 2);
  return Buffer.concat([header, frame]);
}

/**
 * Copies AAC that has its set-up in each packet, as in MPEG-TS. A broadcast changes from stereo to 5.1 and back, but a
 * file has one set-up, so the parts that differ from the first are encoded to match it.
 */
export class AdtsTrack implements Track {
  #setUp?: number;
  /** Of the part being converted, which began at `from` seconds. */
  #part?: { readonly converter: AudioConverter; readonly from: number };
  readonly #source: Stream;
  readonly #emit: (packet: Packet, timeBase: Ratio) => Promise<void>;

  constructor(source: Stream, emit: (packet: Packet, timeBase: Ratio) => Promise<void>) {
    this.#source = source;
    this.#emit = emit;
  }

  async write(packet: Packet | null): Promise<void> {
    const own = packet ? setUpOf(packet) : undefined;
    const setUp = (this.#setUp ??= own) ?? 0;
    const [sampleRate, channels] = [RATES[(setUp >> 10) & 15], CHANNELS[(setUp >> 6) & 7]];
    const time = packet ? toSeconds(packet.pts, this.#source.timeBase) : Infinity;
    if (packet && own !== undefined && own !== setUp && sampleRate && channels) {
      using input = packet;
      this.#part ??= {
        converter: await AudioConverter.open(this.#source, { name: 'aac', sampleRate, channels }),
        from: time,
      };
      return await this.#convert(input, Infinity);
    }
    if (this.#part) await this.#convert(null, time);
    this[Symbol.dispose]();
    if (packet) await this.#emit(packet, this.#source.timeBase);
  }

  /** The encoder's lead-in and tail would overlap the copied packets, and are left out. */
  async #convert(input: Packet | null, until: number): Promise<void> {
    const { converter, from } = this.#part!;
    const { timeBase } = converter.encoder.context;
    for (using packet of await converter.convert(input)) {
      const { pts, dts, duration, flags } = packet;
      const middle = toSeconds(pts + duration / 2n, timeBase);
      if (middle < from || middle > until) continue;
      Object.assign(packet, { data: withHeader(this.#setUp!, packet.data!) }, { pts, dts, duration, flags });
      await this.#emit(packet.clone()!, timeBase);
    }
  }

  [Symbol.dispose](): void {
    this.#part?.converter[Symbol.dispose]();
    this.#part = undefined;
  }
}
