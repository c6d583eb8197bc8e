import { AV_CODEC_ID_VP8, AV_CODEC_ID_VP9, FF_DECODER_LIBVPX_VP8, FF_DECODER_LIBVPX_VP9 } from 'node-av/constants';
import { avGetCodecName, Codec, CodecContext, type Stream } from 'node-av/lib';
import { availableParallelism } from 'node:os';
import { InputError } from '../input-error.ts';
import { allocateFrame, type AvFrame, type AvOptions, check, dictionary, isDrained, type Packet } from './ffmpeg.ts';

/** FFmpeg's own limit. */
const MAX_THREADS = 16;
const CORES = availableParallelism();
/** Each thread holds frames, and on a large machine enhancing and encoding need at least half of the cores. */
const THREADS = Math.min(CORES, Math.max(4, CORES >> 1), MAX_THREADS);

export interface Decoded {
  /** The caller frees them. */
  readonly frames: AvFrame[];
  /** FFmpeg's code if the packet was damaged, else 0. The decoder carries on. */
  readonly error: number;
}

/** Decodes one video or audio stream. One call at a time, and none in flight when it is disposed. */
export class Decoder implements Disposable {
  readonly context = new CodecContext();
  #spare = allocateFrame();

  private constructor() {}

  /** For the least delay pass `{ thread_type: 'slice' }`: each frame thread holds a frame back. */
  static async open(stream: Stream, options?: AvOptions): Promise<Decoder> {
    const codec = findDecoder(stream);
    const decoder = new Decoder();
    const { context } = decoder;
    context.allocContext3(codec);
    context.parametersToContext(stream.codecpar);
    context.pktTimebase = stream.timeBase;
    using settings = dictionary({ threads: THREADS, ...options });
    // Not `open2Sync`: it frees the dictionary behind its owner's back.
    const code = await context.open2(codec, settings);
    if (code < 0) decoder[Symbol.dispose]();
    check(code, `cannot open the ${codec.name} decoder`);
    return decoder;
  }

  /** The frames that a packet completes. `null` drains the decoder. */
  async decode(packet: Packet | null): Promise<Decoded> {
    const frames: AvFrame[] = [];
    // An empty packet would end the stream.
    if (packet?.size === 0) return { frames, error: 0 };
    const sent = await this.context.sendPacket(packet);
    let error = isDrained(sent) ? 0 : sent;
    for (let failures = 0; failures <= MAX_THREADS;) {
      // Sending has done the work, so receiving needs no trip through the thread pool until the drain.
      const code = packet ? this.context.receiveFrameSync(this.#spare) : await this.context.receiveFrame(this.#spare);
      if (isDrained(code)) break;
      if (code < 0) {
        error = code;
        failures++;
      } else {
        frames.push(this.#spare);
        this.#spare = allocateFrame();
      }
    }
    return { frames, error };
  }

  [Symbol.dispose](): void {
    this.#spare.free();
    this.context.freeContext();
  }
}

function findDecoder(stream: Stream): Codec {
  const { codecId } = stream.codecpar;
  // Only libvpx reads the alpha plane that WebM stores beside the picture.
  const libvpx = { [AV_CODEC_ID_VP8]: FF_DECODER_LIBVPX_VP8, [AV_CODEC_ID_VP9]: FF_DECODER_LIBVPX_VP9 }[codecId];
  const hasAlpha = libvpx && stream.metadata?.get('alpha_mode') === '1';
  const codec = hasAlpha ? Codec.findDecoderByName(libvpx) : Codec.findDecoder(codecId);
  if (!codec) throw new InputError(`its codec (${avGetCodecName(codecId)}) cannot be decoded`);
  return codec;
}
