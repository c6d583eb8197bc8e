import { avGetSampleFmtName, avRescaleQ, type Stream } from 'node-av/lib';
import { Decoder } from './decoder.ts';
import { Encoder, findEncoder } from './encoder.ts';
import { allocateFrame, type AvFrame, type AvOptions, isKnown, type Packet, rational } from './ffmpeg.ts';
import { Filter } from './filter-graph.ts';

/** Channel masks by channel count, in the layouts that both AAC and Opus take. */
const LAYOUTS = [0x4n, 0x3n, 0x7n, 0x33n, 0x37n, 0x3fn, 0x70fn, 0x63fn];
const BITS_PER_CHANNEL = 80_000;

export interface AudioSettings {
  readonly name: 'aac' | 'libopus';
  /** Default: the source's. */
  readonly channels?: number;
  /** Default: 48 kHz, except that AAC keeps 44.1. */
  readonly sampleRate?: number;
  readonly options?: AvOptions;
  readonly globalHeader?: boolean;
}

/** Re-encodes an audio stream of any codec at the same times. One call at a time. */
export class AudioConverter implements Disposable {
  /** Packets come out in its context's time base, which counts samples. */
  readonly encoder: Encoder;
  readonly #decoder: Decoder;
  readonly #filter = new Filter();

  private constructor(decoder: Decoder, encoder: Encoder) {
    this.#decoder = decoder;
    this.encoder = encoder;
  }

  static async open(source: Stream, settings: AudioSettings): Promise<AudioConverter> {
    const codec = findEncoder(settings.name)!;
    // Sound that starts after its stream was probed has no count of channels yet.
    const channels = Math.min(settings.channels ?? (source.codecpar.channels || 2), LAYOUTS.length);
    const { sampleRate = settings.name === 'aac' && source.codecpar.sampleRate === 44_100 ? 44_100 : 48_000 } =
      settings;
    using like = Object.assign(allocateFrame(), {
      format: codec.sampleFormats![0],
      sampleRate,
      channelLayout: { order: 1, nbChannels: channels, mask: LAYOUTS[channels - 1] },
      timeBase: rational({ num: 1, den: sampleRate }),
    });
    const decoder = await Decoder.open(source);
    try {
      const options = { b: BITS_PER_CHANNEL * channels, ...settings.options };
      return new AudioConverter(decoder, await Encoder.open(like, { ...settings, options }));
    } catch (error) {
      decoder[Symbol.dispose]();
      throw error;
    }
  }

  /** The packets that a source packet completes; the caller frees them. `null` drains. A damaged packet is skipped. */
  async convert(packet: Packet | null): Promise<Packet[]> {
    const { timeBase } = this.encoder.context;
    const resampled: AvFrame[] = [];
    for (using frame of (await this.#decoder.decode(packet)).frames) {
      if (isKnown(frame.pts)) frame.pts = avRescaleQ(frame.pts, this.#decoder.context.pktTimebase, timeBase);
      resampled.push(...(await this.#filter.run(this.#filters(), [frame], timeBase)));
    }
    if (!packet) resampled.push(...(await this.#filter.drain()));
    const packets: Packet[] = [];
    for (using frame of resampled) packets.push(...(await this.encoder.encode(frame)));
    if (!packet) packets.push(...(await this.encoder.encode(null)));
    return packets;
  }

  /** `async` fills gaps and trims overlaps of over 25 ms, which keeps the sound in step. */
  #filters(): string {
    const { sampleRate, sampleFormat, channelLayout, frameSize } = this.encoder.context;
    const format = `sample_fmts=${avGetSampleFmtName(sampleFormat)}:channel_layouts=0x${channelLayout.mask.toString(16)}`;
    return `aresample=${sampleRate}:async=1:min_hard_comp=0.025,aformat=${format},asetnsamples=${frameSize}`;
  }

  [Symbol.dispose](): void {
    this.#filter[Symbol.dispose]();
    this.#decoder[Symbol.dispose]();
    this.encoder[Symbol.dispose]();
  }
}
