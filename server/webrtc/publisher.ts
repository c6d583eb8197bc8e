import { type MediaStreamTrack, type RTCRtpTransceiver, useSdesMid, useTransportWideCC } from 'werift';
import { DepacketizeBase, JitterBufferBase } from 'werift/nonstandard';
import { now } from '../../pipeline/live/clock.ts';
import type { IngestPacket } from '../../pipeline/live/protocol.ts';
import { Refusal } from '../refusal.ts';
import type { Stream } from '../streams/stream.ts';
import type { MediaNetwork } from './network.ts';
import { parseOffer } from './offer.ts';
import { Peer } from './peer.ts';

/** How long packets wait behind a missing one for its retransmission. With none missing, nothing waits. */
const REPAIR_MS = 300;
/** Seconds between keyframe requests to a publisher. */
const REQUEST_INTERVAL = 0.5;
/** How fast a publisher's clock may fall behind ours, in seconds a second. */
const CLOCK_DRIFT = 0.001;
const DEPACKETIZERS = { h264: 'MPEG4/ISO/AVC', vp8: 'VP8', opus: 'OPUS' } as const;

const publishers = new WeakMap<Stream, Peer>();

/** Feeds a `whip` stream from the peer that sent this offer. Once it connects, it takes over from any earlier one. */
export async function acceptPublisher(network: MediaNetwork, stream: Stream, sdp: string): Promise<Peer> {
  if (stream.status.source !== 'whip') throw new Refusal(409, "this stream's source is not whip");
  const offer = parseOffer(sdp, 'sendonly');
  const extensions = (): ReturnType<typeof useSdesMid>[] => [useSdesMid(), useTransportWideCC()];
  const peer = new Peer(network, offer, { headerExtensions: { video: extensions(), audio: extensions() } });
  peer.connection.ontrack = ({ track, transceiver }): void => {
    const codec = track.kind === 'audio' ? 'opus' : offer.videoCodec;
    const requestKeyframe = keyframeRequester(transceiver, track);
    if (track.kind === 'video') stream.on('keyframe-needed', requestKeyframe);
    peer.once('close', () => stream.off('keyframe-needed', requestKeyframe));
    readTrack(track, codec, requestKeyframe, (packet) => publishers.get(stream) === peer && stream.ingest(packet));
  };
  await peer.accept();

  const close = (): void => void peer.close();
  stream.once('close', close);
  peer.once('connect', () => {
    void publishers.get(stream)?.close();
    publishers.set(stream, peer);
    stream.ingest();
  });
  peer.once('close', () => {
    stream.off('close', close);
    if (publishers.get(stream) !== peer) return;
    publishers.delete(stream);
    stream.ingest();
  });
  return peer;
}

function keyframeRequester({ receiver }: RTCRtpTransceiver, track: MediaStreamTrack): () => void {
  let requestedAt = -Infinity;
  return () => {
    if (track.ssrc === undefined || now() - requestedAt < REQUEST_INTERVAL) return;
    requestedAt = now();
    void receiver.sendRtcpPLI(track.ssrc);
  };
}

/** Puts a track's packets in order, joins them into frames, and times those on our clock. */
function readTrack(
  track: MediaStreamTrack,
  codec: IngestPacket['codec'],
  requestKeyframe: () => void,
  onPacket: (packet: IngestPacket) => void,
): void {
  const isVideo = codec !== 'opus';
  const clockRate = isVideo ? 90_000 : 48_000;
  const jitterBuffer = new JitterBufferBase(clockRate, { latency: isVideo ? REPAIR_MS : 60 });
  const depacketizer = new DepacketizeBase(
    DEPACKETIZERS[codec],
    isVideo ? { isFinalPacketInSequence: ({ marker }) => marker, waitForKeyframe: true } : {},
  );
  depacketizer.onNeedKeyFrame.subscribe(requestKeyframe);
  let last: { timestamp: number; time: number } | undefined;
  track.onReceiveRtp.subscribe((received) => {
    for (const { rtp, isPacketLost } of jitterBuffer.processInput({ rtp: received })) {
      if (isPacketLost && isVideo) requestKeyframe();
      if (!rtp) continue;
      // No packet arrives before it was captured, so the earliest arrival is the best guess at the publisher's clock.
      const { timestamp } = rtp.header;
      const step = last ? (((timestamp - last.timestamp) | 0) / clockRate) * (1 + CLOCK_DRIFT) : 0;
      last = { timestamp, time: Math.min(now(), last ? last.time + step : Infinity) };
      for (const { frame } of depacketizer.processInput({ rtp, time: last.time })) {
        if (frame?.data.length) onPacket({ codec, data: frame.data, time: last.time, key: frame.isKeyframe });
      }
    }
  });
}
