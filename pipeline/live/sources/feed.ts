import {
  AV_CHANNEL_LAYOUT_STEREO,
  AV_CODEC_ID_OPUS,
  AVMEDIA_TYPE_AUDIO,
  AVMEDIA_TYPE_VIDEO,
  type AVCodecID,
} from 'node-av/constants';
import { avGetCodecName, type CodecParameters, FormatContext, type Stream } from 'node-av/lib';
import type { Cause } from '../protocol.ts';
import { allocatePacket, type Packet, rational, type Ratio, toTicks } from '../../ffmpeg/ffmpeg.ts';
import type { Demuxer } from '../../ffmpeg/demuxer.ts';

export const VIDEO_TIME_BASE: Ratio = { num: 1, den: 90_000 };
export const AUDIO_TIME_BASE: Ratio = { num: 1, den: 48_000 };
/** Sound as WebRTC carries it. */
export const OPUS_TRACK = { codecId: AV_CODEC_ID_OPUS, sampleRate: 48_000, channelLayout: AV_CHANNEL_LAYOUT_STEREO };

/** One connection to a source. The signal that it was opened with ends any read. */
export interface Feed extends AsyncDisposable {
  readonly tracks: Tracks;
  /** Whether it waits while nobody reads, as a file does. Such a feed cannot stall. */
  readonly pausable?: boolean;
  /** Seconds of silence that are normal for it, if more than for a camera. */
  readonly stallSeconds?: number;
  /** The next packet of a track, timed on the monotonic clock, or undefined at the end. The caller frees it. */
  read(): Promise<Packet | undefined>;
}

/** Why a source gives no video. */
export class SourceError extends Error {
  override readonly name = 'SourceError';
  readonly code: Cause['code'];

  constructor(code: Cause['code'], message: string) {
    super(message);
    this.code = code;
  }
}

type TrackParameters = Partial<CodecParameters> & { readonly codecId: AVCodecID };

/** A feed's video and audio streams, apart from any demuxer: a looping file outlives its own, and WHIP has none. */
export class Tracks implements Disposable {
  readonly #owner = new FormatContext();
  readonly video: Stream;
  audio?: Stream;
  readonly still = false;
  frameRate: Ratio = { num: 30, den: 1 };

  private constructor() {
    this.#owner.allocContext();
    this.video = this.#add(VIDEO_TIME_BASE);
  }

  static describe(video: TrackParameters, audio?: TrackParameters): Tracks {
    const tracks = new Tracks();
    Object.assign(tracks.video.codecpar, video, { codecType: AVMEDIA_TYPE_VIDEO });
    if (audio) tracks.audio = tracks.#add(AUDIO_TIME_BASE);
    if (tracks.audio) Object.assign(tracks.audio.codecpar, audio, { codecType: AVMEDIA_TYPE_AUDIO });
    return tracks;
  }

  static copy(input: Demuxer): Tracks {
    const tracks = new Tracks();
    input.video.codecpar.copy(tracks.video.codecpar);
    tracks.copyAudio(input);
    tracks.video.sampleAspectRatio = input.video.sampleAspectRatio;
    tracks.frameRate = input.frameRate;
    return tracks;
  }

  /** Takes the input's sound, if it has any and these tracks have none. */
  copyAudio(input: Demuxer): void {
    if (!this.audio) firstAudio(input)?.codecpar.copy((this.audio = this.#add(AUDIO_TIME_BASE)).codecpar);
  }

  get videoCodec(): string {
    return avGetCodecName(this.video.codecpar.codecId) ?? 'unknown';
  }

  /** The track that a packet of the feed belongs to. */
  of(packet: Packet): Stream {
    return packet.streamIndex === this.video.index ? this.video : this.audio!;
  }

  [Symbol.dispose](): void {
    this.#owner.freeContext();
  }

  #add(timeBase: Ratio): Stream {
    return Object.assign(this.#owner.newStream(), { timeBase: rational(timeBase) });
  }
}

export function firstAudio(input: Demuxer): Stream | undefined {
  return input.streams.find(({ codecpar }) => codecpar.codecType === AVMEDIA_TYPE_AUDIO);
}

/** A packet that holds a copy of `data`. */
export function makePacket(track: Stream, data: Uint8Array, time: number, isKeyframe: boolean): Packet {
  const packet = allocatePacket();
  packet.data = Buffer.from(data.buffer, data.byteOffset, data.byteLength);
  const ticks = toTicks(time, track.timeBase);
  return Object.assign(packet, { streamIndex: track.index, pts: ticks, dts: ticks, isKeyframe });
}
