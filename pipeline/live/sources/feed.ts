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
  readonly audio?: Stream;
  readonly still = false;
  frameRate: Ratio = { num: 30, den: 1 };

  private constructor(hasAudio: boolean) {
    this.#owner.allocContext();
    this.video = Object.assign(this.#owner.newStream(), { timeBase: rational(VIDEO_TIME_BASE) });
    if (hasAudio) this.audio = Object.assign(this.#owner.newStream(), { timeBase: rational(AUDIO_TIME_BASE) });
  }

  static describe(video: TrackParameters, audio?: TrackParameters): Tracks {
    const tracks = new Tracks(audio !== undefined);
    Object.assign(tracks.video.codecpar, video, { codecType: AVMEDIA_TYPE_VIDEO });
    if (tracks.audio) Object.assign(tracks.audio.codecpar, audio, { codecType: AVMEDIA_TYPE_AUDIO });
    return tracks;
  }

  static copy(input: Demuxer): Tracks {
    const audio = firstAudio(input);
    const tracks = new Tracks(audio !== undefined);
    input.video.codecpar.copy(tracks.video.codecpar);
    if (tracks.audio) audio?.codecpar.copy(tracks.audio.codecpar);
    tracks.video.sampleAspectRatio = input.video.sampleAspectRatio;
    tracks.frameRate = input.frameRate;
    return tracks;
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
