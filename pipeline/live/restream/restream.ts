import { AV_CODEC_ID_H264, AVERROR_HTTP_FORBIDDEN, AVERROR_HTTP_UNAUTHORIZED } from 'node-av/constants';
import type { Stream } from 'node-av/lib';
import { constants } from 'node:os';
import type { Announcement, RestreamChunk, RestreamProtocol } from './chunks.ts';
import { type AvOptions, check, MediaError } from '../../ffmpeg/ffmpeg.ts';
import { Muxer } from '../../ffmpeg/muxer.ts';
import { parameterSets } from '../../ffmpeg/parameter-sets.ts';
import { makePacket, OPUS_TRACK, Tracks, VIDEO_TIME_BASE } from '../sources/feed.ts';
import { LiveSound } from '../outputs/live-sound.ts';

const MUXERS: Record<RestreamProtocol, { readonly name: string; readonly options: AvOptions }> = {
  // MediaMTX would cut up packets of the default size again.
  rtsp: { name: 'rtsp', options: { rtsp_transport: 'tcp', pkt_size: 1400 } },
  rtmp: { name: 'flv', options: { flvflags: 'no_duration_filesize' } },
  // A reader can pass on a frame whose length it knows, without waiting for the next.
  srt: { name: 'mpegts', options: { omit_video_pes_length: 0, pes_payload_size: 0 } },
};
/** Seconds that the picture waits for sound that has paused. */
const INTERLEAVE = 0.1;
/** Seconds before the first picture at which the clock starts, because an AAC encoder's first packet is early. */
const LEAD_IN = 0.1;
/** The sound is AAC, the one codec that every CDN and recorder takes. */
const AAC = { name: 'aac', channels: 2, globalHeader: true, options: { b: 128_000, aac_coder: 'fast' } } as const;
/**
 * Every few packets FFmpeg's RTMP looks for a message from the server. Through the TLS gate, as through any proxy, that
 * look blocks. A sender can do without those messages, and a failed write still shows that the server has gone.
 */
const NEVER_LISTEN = ['rtmp_flush_interval', String(2 ** 31 - 1)] as const;

/** One connection to an RTSP, RTMP or SRT server. One call at a time; any may block for as long as the server likes. */
export class Restream {
  readonly #muxer: Muxer;
  #tracks?: Tracks;
  #video?: Stream;
  #sound?: { stream: Stream; converter: LiveSound };
  #origin?: number;
  #started = false;
  readonly #protocol: RestreamProtocol;
  readonly #url: string;

  constructor(protocol: RestreamProtocol, url: string) {
    this.#protocol = protocol;
    this.#url = url;
    this.#muxer = new Muxer(url, MUXERS[protocol].name);
  }

  async open({ width, height, sound, keyframe }: Announcement): Promise<void> {
    const video = { codecId: AV_CODEC_ID_H264, width, height, extradata: parameterSets('h264', keyframe) };
    this.#tracks = Tracks.describe(video, sound ? OPUS_TRACK : undefined);
    this.#video = this.#muxer.addCopy(this.#tracks.video);
    if (this.#tracks.audio) {
      const converter = await new LiveSound(this.#tracks.audio, AAC).start();
      this.#sound = { converter, stream: this.#muxer.addEncoded(converter.encoder!) };
    }
    const promptly = { flush_packets: 1, max_interleave_delta: INTERLEAVE * 1e6 };
    await this.#muxer.start({ ...MUXERS[this.#protocol].options, ...promptly });
    this.#started = true;
    if (this.#url.startsWith('rtmps:')) check(this.#muxer.context.setOption(...NEVER_LISTEN), 'cannot set up RTMPS');
  }

  /** The first chunk is a keyframe. */
  async write({ track, data, time, key }: RestreamChunk): Promise<void> {
    const at = time - (this.#origin ??= time - LEAD_IN);
    const { video, audio } = this.#tracks!;
    if (track === 'video') return this.#muxer.write(makePacket(video, data, at, key), this.#video!, VIDEO_TIME_BASE);
    const sound = this.#sound;
    if (!sound || at < LEAD_IN) return;
    using opus = makePacket(audio!, data, at, true);
    const { timeBase } = sound.converter.encoder!.context;
    for (const packet of await sound.converter.convert(opus)) await this.#muxer.write(packet, sound.stream, timeBase);
  }

  async close(): Promise<void> {
    // The RTSP muxer closes its socket only in the trailer, which `finish` does not reach after a failed write.
    if (this.#started) await this.#muxer.finish().catch(() => this.#muxer.context.writeTrailer());
    await this.#muxer.close();
    this.#sound?.converter[Symbol.dispose]();
    this.#tracks?.[Symbol.dispose]();
  }
}

/** FFmpeg's messages are fixed texts, so no key can be in them. */
export function explainFailure(error: Error): string {
  const { ECONNREFUSED, ECONNRESET, EPIPE, EIO, EPERM } = constants.errno;
  const code = error instanceof MediaError ? error.code : 0;
  if (code === -ECONNREFUSED) return 'the connection was refused';
  if (code === -ECONNRESET || code === -EPIPE) return 'the server closed the connection';
  if (code === -EIO) return 'the host was not found, or it turned the stream down or broke off';
  const denied: number[] = [AVERROR_HTTP_UNAUTHORIZED, AVERROR_HTTP_FORBIDDEN, -EPERM];
  return denied.includes(code) ? 'the login or the key was refused' : error.message;
}
