import {
  AV_CODEC_FLAG_FRAME_DURATION,
  AV_CODEC_FLAG_GLOBAL_HEADER,
  AV_PICTURE_TYPE_I,
  AV_PICTURE_TYPE_NONE,
  type FFEncoderCodec,
} from 'node-av/constants';
import { Codec, CodecContext } from 'node-av/lib';
import { InputError } from '../input-error.ts';
import {
  allocatePacket,
  type AvFrame,
  type AvOptions,
  check,
  dictionary,
  isDrained,
  type Packet,
  rational,
  type Ratio,
} from './ffmpeg.ts';

export interface EncoderSettings {
  /** FFmpeg's name for the encoder: `libx264`, `libopus`. */
  readonly name: string;
  /** Generic and private options alike: `{ g: 60, bf: 0, preset: 'ultrafast', 'forced-idr': 1 }`. */
  readonly options?: AvOptions;
  /** A hint for the level and the rate control. Frames keep their own times. */
  readonly frameRate?: Ratio;
  /** Put the parameter sets in the stream's header, as MP4 and Matroska want, and not in each keyframe. */
  readonly globalHeader?: boolean;
}

export function findEncoder(name: string): Codec | undefined {
  return Codec.findEncoderByName(name as FFEncoderCodec) ?? undefined;
}

/** Encodes video or audio. One call at a time, and none in flight when it is disposed. */
export class Encoder implements Disposable {
  readonly context = new CodecContext();
  readonly name: string;
  #spare = allocatePacket();

  private constructor(name: string) {
    this.name = name;
  }

  /** Opens an encoder for frames with the size, format, tags and time base of `like`. */
  static async open(like: AvFrame, settings: EncoderSettings): Promise<Encoder> {
    const codec = findEncoder(settings.name);
    if (!codec) throw new InputError(`this build of FFmpeg has no ${settings.name} encoder`);
    const encoder = new Encoder(settings.name);
    const { context } = encoder;
    context.allocContext3(codec);
    context.timeBase = like.timeBase;
    if (like.isVideo()) {
      const { width, height, sampleAspectRatio, colorRange, colorSpace, colorPrimaries, colorTrc } = like;
      Object.assign(context, { width, height, sampleAspectRatio, colorRange, colorSpace, colorPrimaries, colorTrc });
      Object.assign(context, { pixelFormat: like.format, threadCount: 0 });
      if (settings.frameRate) context.framerate = rational(settings.frameRate);
      context.setFlags(AV_CODEC_FLAG_FRAME_DURATION);
    } else {
      const { format: sampleFormat, sampleRate, channelLayout } = like;
      Object.assign(context, { sampleFormat, sampleRate, channelLayout });
    }
    if (settings.globalHeader) context.setFlags(AV_CODEC_FLAG_GLOBAL_HEADER);
    using options = dictionary(settings.options);
    const code = await context.open2(codec, options);
    if (code < 0) encoder[Symbol.dispose]();
    check(code, `cannot open the ${settings.name} encoder${like.isVideo() ? ` at ${like.width}x${like.height}` : ''}`);
    return encoder;
  }

  /**
   * The packets that a frame completes, in the frame's time base; the caller frees them. `null` drains the encoder.
   * The frame is not changed, so several encoders may read it at once; keep it until the call ends.
   */
  async encode(frame: AvFrame | null, keyframe = false): Promise<Packet[]> {
    const pictType = keyframe ? AV_PICTURE_TYPE_I : AV_PICTURE_TYPE_NONE;
    // FFmpeg's own encoders read a fixed quality from each frame.
    const quality = this.context.globalQuality;
    // V8 counts a clone as a whole frame of memory, and collects garbage sooner for it.
    const differs = frame && (frame.pictType !== pictType || frame.quality !== quality);
    using own = differs ? Object.assign(frame.clone()!, { pictType, quality }) : undefined;
    check(await this.context.sendFrame(own ?? frame), `cannot encode with ${this.name}`);
    const packets: Packet[] = [];
    for (;;) {
      // Sending has done the work, so receiving needs no trip through the thread pool until the drain.
      const code = frame ? this.context.receivePacketSync(this.#spare) : await this.context.receivePacket(this.#spare);
      if (isDrained(code)) return packets;
      check(code, `cannot encode with ${this.name}`);
      packets.push(this.#spare);
      this.#spare = allocatePacket();
    }
  }

  /** Acts on the next frame, in encoders that were opened with `b`, `maxrate` and `bufsize` and can change them. */
  setBitrate(bitsPerSecond: number, bufferBits: number): void {
    this.context.bitRate = this.context.rcMaxRate = BigInt(Math.round(bitsPerSecond));
    this.context.rcBufferSize = Math.round(bufferBits);
  }

  [Symbol.dispose](): void {
    this.#spare.free();
    this.context.freeContext();
  }
}
