import { isDeepStrictEqual } from 'node:util';
import type { Size } from '../../frame/format.ts';
import { parameterSets } from '../../ffmpeg/parameter-sets.ts';
import { now } from '../clock.ts';
import { Decoder } from '../../ffmpeg/decoder.ts';
import { type Packet, toSeconds } from '../../ffmpeg/ffmpeg.ts';
import { Filter } from '../../ffmpeg/filter-graph.ts';
import { FramePool } from '../../ffmpeg/frame-pool.ts';
import { toPicture } from '../../ffmpeg/picture.ts';
import { type Tracks, VIDEO_TIME_BASE } from '../sources/feed.ts';
import type { Output, OutputContext } from '../outputs/output.ts';
import { RecordingEncoder } from './recording-encoder.ts';
import { type RecordingEvent, type RecordingSpec, Segmenter, type VideoTrack } from './segmenter.ts';

/** Matroska holds every other codec. */
const IN_MP4 = /^(h264|hevc|vp9|av1)$/;
/** Raw 1080p30 would fill 8 TB a day, so it is encoded, at a quality that the eye cannot tell from it. */
const RAW_CRF = 16;
/** Raw frames are large, so those that have waited this many seconds are skipped. */
const RAW_PATIENCE = 1;

/** Records the source's own video packets, without decoding them. */
export class OriginalRecording implements Output {
  readonly #segmenter: Segmenter;
  readonly #encoder: RecordingEncoder;
  #tracks?: Tracks;
  /** The header that the source's packets are copied under, and the parameter sets of its last keyframe. */
  #copy?: { track: VideoTrack; size: Size; sets: Buffer };
  #rawDecoder?: Decoder;
  readonly #converter = new Filter();
  readonly #pool = new FramePool();

  constructor(context: OutputContext<RecordingEvent>, spec: RecordingSpec) {
    this.#segmenter = new Segmenter(context, spec, 'original');
    this.#encoder = new RecordingEncoder(this.#segmenter, RAW_CRF);
  }

  async packet(packet: Packet, tracks: Tracks): Promise<void> {
    if (tracks !== this.#tracks) await this.close();
    this.#tracks = tracks;
    if (tracks.of(packet) !== tracks.video) return this.#segmenter.audio(packet, tracks.of(packet));
    if (/^(rawvideo|wrapped_avframe)$/.test(tracks.videoCodec)) return this.#encode(packet, tracks);
    if (packet.isKeyframe) await this.#followFormat(packet, tracks);
    const own = packet.clone()!;
    // Until a keyframe has told the size, packets only make the segmenter ask for one.
    own.isKeyframe &&= this.#copy !== undefined;
    await this.#segmenter.video(own, this.#copy?.track ?? copyOf(tracks));
  }

  async close(): Promise<void> {
    using _encoder = this.#encoder;
    using _decoder = this.#rawDecoder;
    using _converter = this.#converter;
    using _pool = this.#pool;
    this.#rawDecoder = this.#copy = undefined;
    await this.#segmenter.reset();
  }

  /**
   * A file's header has the picture's size, so a new size starts a new segment. Only a decoder can tell it, and that is
   * asked when the parameter sets change, or the source has not said, as WHIP does not.
   */
  async #followFormat(keyframe: Packet, tracks: Tracks): Promise<void> {
    const { width, height, extradata } = tracks.video.codecpar;
    // A header in MP4's own form goes with packets that are not Annex B.
    const setsOf = (data: Buffer | null): Buffer =>
      data && !extradata?.[0] ? parameterSets(tracks.videoCodec, data) : Buffer.of();
    if (width > 0) this.#copy ??= { track: copyOf(tracks), size: { width, height }, sets: setsOf(extradata) };
    const sets = setsOf(keyframe.data);
    if (this.#copy && (sets.length === 0 || sets.equals(this.#copy.sets))) return;
    const size = await decodedSize(keyframe, tracks);
    if (this.#copy) this.#copy.sets = sets;
    if (size.width === 0 || isDeepStrictEqual(size, this.#copy?.size)) return;
    await this.#segmenter.cut();
    this.#copy = { track: copyOf(tracks, { ...size, ...(sets.length > 0 && { extradata: sets }) }), size, sets };
  }

  async #encode(packet: Packet, tracks: Tracks): Promise<void> {
    const time = toSeconds(packet.dts, VIDEO_TIME_BASE);
    if (now() - time > RAW_PATIENCE) return;
    this.#rawDecoder ??= await Decoder.open(tracks.video, { threads: 1 });
    for (using frame of (await this.#rawDecoder.decode(packet)).frames) {
      using picture = toPicture((await this.#converter.run('format=yuv420p', [frame], VIDEO_TIME_BASE))[0]);
      using padded = await this.#pool.copy([picture], picture, { even: true });
      await this.#encoder.write(padded, time);
    }
  }
}

function copyOf(tracks: Tracks, changes?: Size & { extradata?: Buffer }): VideoTrack {
  return {
    timeBase: VIDEO_TIME_BASE,
    extension: IN_MP4.test(tracks.videoCodec) ? 'mp4' : 'mkv',
    addTo(muxer) {
      const stream = muxer.addCopy(tracks.video);
      Object.assign(stream.codecpar, changes);
      return stream;
    },
  };
}

async function decodedSize(keyframe: Packet, tracks: Tracks): Promise<Size> {
  using decoder = await Decoder.open(tracks.video, { threads: 1 });
  for (const frame of (await decoder.decode(keyframe)).frames) frame.free();
  return { width: decoder.context.width, height: decoder.context.height };
}
