import { MediaStream, RTCRtpHeaderExtensionParameters, type RTCRtpTransceiver, useTransportWideCC } from 'werift';
import { now } from '../../pipeline/live/clock.ts';
import type { Stream } from '../streams/stream.ts';
import type { MediaNetwork } from './network.ts';
import { parseOffer } from './offer.ts';
import { asBuffer } from './payloads.ts';
import { Peer } from './peer.ts';
import { TrackSender } from './track-sender.ts';
import { PLAYOUT_DELAY_URI, VideoFeed } from './video-feed.ts';

/** Seconds after its last packet that a stream still counts as having sound. */
const SOUND_HOLD = 2;

/** Plays a stream to the peer that sent this WHEP offer. The view `compare` shows before and after. */
export async function acceptViewer(network: MediaNetwork, stream: Stream, sdp: string, view?: string): Promise<Peer> {
  const offer = parseOffer(sdp, 'recvonly');
  const playoutDelay = new RTCRtpHeaderExtensionParameters({ uri: PLAYOUT_DELAY_URI });
  const peer = new Peer(network, offer, {
    headerExtensions: { video: [useTransportWideCC(), playoutDelay], audio: [] },
    bandwidthEstimator: 'none',
  });
  await peer.accept();
  // One media stream for both tracks tells the browser to synchronise them.
  const media = new MediaStream();
  const [video, audio] = ['video', 'audio'].map((kind): RTCRtpTransceiver | undefined => {
    const transceiver = peer.connection.getTransceivers().find((each) => each.kind === kind);
    transceiver?.setDirection('sendonly');
    transceiver?.sender.setStreams([media]);
    return transceiver;
  });

  let soundAt = -Infinity;
  const feed = new VideoFeed(stream, video!, {
    codec: offer.videoCodec,
    kind: view === 'compare' ? 'compare' : 'video',
    hasSound: () => now() - soundAt < SOUND_HOLD,
    onEnd: () => void peer.close(),
  });
  peer.once('close', () => feed.close());
  peer.once('connect', () => {
    feed.start();
    peer.once('close', stream.addViewer());
    if (!audio) return;
    const track = new TrackSender(audio);
    const subscription = stream.subscribe(
      { kind: 'opus' },
      {
        onData({ data, time }) {
          soundAt = now();
          track.send([asBuffer(data)], time);
        },
      },
    );
    peer.once('close', () => subscription.close());
  });
  return peer;
}
