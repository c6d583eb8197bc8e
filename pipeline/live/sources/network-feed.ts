import {
  AVERROR_HTTP_BAD_REQUEST,
  AVERROR_HTTP_FORBIDDEN,
  AVERROR_HTTP_NOT_FOUND,
  AVERROR_HTTP_UNAUTHORIZED,
  AVERROR_INVALIDDATA,
} from 'node-av/constants';
import { constants } from 'node:os';
import type { Cause, SourceOptions } from '../protocol.ts';
import type { NetworkSource } from './source.ts';
import { throughGate } from '../tls/gate.ts';
import { type AvOptions, MediaError } from '../../ffmpeg/ffmpeg.ts';
import { Demuxer } from '../../ffmpeg/demuxer.ts';
import { DemuxedFeed } from './demuxed-feed.ts';
import { type Feed, SourceError } from './feed.ts';

/** No `file`: a playlist from the network must not reach the disk. */
const PROTOCOLS = 'rtsp,rtsps,rtp,srtp,rtmp,rtmps,srt,http,https,httpproxy,tcp,tls,udp,crypto,data';
/** FFmpeg would study a stream for 5 s. The decoder learns all that it needs from the first keyframe. */
export const QUICK_START: AvOptions = { analyzeduration: 500_000, fpsprobesize: 0 };
/** Holds a keyframe's burst of datagrams. */
const UDP_BUFFER_BYTES = 4 << 20;

const { ECONNREFUSED, ECONNRESET, EHOSTUNREACH, ENETUNREACH, ETIMEDOUT, EIO } = constants.errno;
const CAUSES: readonly [codes: readonly number[], ...ConstructorParameters<typeof SourceError>][] = [
  [[-ECONNREFUSED], 'refused', 'the connection was refused'],
  [[-EHOSTUNREACH, -ENETUNREACH, -ETIMEDOUT], 'unreachable', 'the host cannot be reached'],
  [[-EIO, -ECONNRESET], 'unreachable', 'the host was not found, or it broke off the connection'],
  [[AVERROR_HTTP_UNAUTHORIZED, AVERROR_HTTP_FORBIDDEN], 'wrong-password', 'the user name or password is wrong'],
  [[AVERROR_HTTP_NOT_FOUND], 'not-found', 'the host has no stream at that path'],
  // MediaMTX's answer for a path that it has no settings for.
  [[AVERROR_HTTP_BAD_REQUEST], 'not-found', 'the host turned the request down: check the path'],
  [[AVERROR_INVALIDDATA], 'no-video', 'what the host sends is not video'],
];

/** Connects to a camera or server. Throws a `SourceError` where it can name the cause. */
export async function openNetworkFeed(
  source: NetworkSource,
  settings: SourceOptions,
  connection: AbortController,
): Promise<Feed> {
  const { signal } = connection;
  const options = { ...QUICK_START, protocol_whitelist: PROTOCOLS, ...protocolOptions(source.scheme, settings) };
  const onFault = ({ code, message }: Cause): void => connection.abort(new SourceError(code, message));
  let failure: unknown;
  for (const url of source.urls) {
    try {
      const input = await throughGate(source, onFault, () => Demuxer.open(url, { options, signal }));
      return new DemuxedFeed(input, signal, { paced: input.format === 'hls' || input.duration !== undefined });
    } catch (error) {
      const known = error instanceof MediaError ? causeFor(error.code) : undefined;
      failure = known ?? error;
      if (known?.code !== 'wrong-password') break;
    }
  }
  throw failure;
}

function causeFor(code: number): SourceError | undefined {
  const known = CAUSES.find(([codes]) => codes.includes(code));
  return known && new SourceError(known[1], known[2]);
}

function protocolOptions(scheme: string, { rtspTransport = 'tcp' }: SourceOptions): AvOptions {
  if (scheme.startsWith('rtsp')) {
    // Over UDP, `max_delay` is how many microseconds a packet waits for one that it overtook.
    return {
      rtsp_transport: rtspTransport,
      allowed_media_types: 'video+audio',
      buffer_size: UDP_BUFFER_BYTES,
      max_delay: 100_000,
    };
  }
  if (scheme === 'udp') return { buffer_size: UDP_BUFFER_BYTES, overrun_nonfatal: 1 };
  // HLS starts two segments from the end: one plays while the next is being made.
  return scheme.startsWith('http') ? { live_start_index: -2 } : {};
}
