import { RTCRtpCodecParameters, SessionDescription, useFIR, useNACK, usePLI, useTWCC } from 'werift';
import type { VideoCodec } from '../../pipeline/live/outputs/video-output.ts';
import { Refusal } from '../refusal.ts';

export const SDP = 'application/sdp';

/** A peer's SDP offer, and the codecs chosen from it. */
export interface Offer {
  readonly sdp: string;
  readonly videoCodec: VideoCodec;
  readonly codecs: { readonly video: RTCRtpCodecParameters[]; readonly audio: RTCRtpCodecParameters[] };
}

/** Chooses H.264 if the peer can, or else VP8, and Opus. `peerRole` is what the peer must be able to do with video. */
export function parseOffer(sdp: string, peerRole: 'recvonly' | 'sendonly'): Offer {
  let description: SessionDescription;
  try {
    description = SessionDescription.parse(sdp);
  } catch {
    throw new Refusal(400, 'the body is not an SDP offer');
  }
  const video = description.media.find(
    ({ kind, direction = 'sendrecv' }) => kind === 'video' && [peerRole, 'sendrecv'].includes(direction),
  );
  if (!video) throw new Refusal(400, `the offer has no video to ${peerRole === 'recvonly' ? 'receive' : 'send'}`);
  if (!['ice-ufrag', 'ice-pwd', 'fingerprint'].every((attribute) => sdp.includes(`\na=${attribute}:`))) {
    throw new Refusal(400, 'the offer lacks its ICE credentials or its DTLS fingerprint');
  }
  const named = (name: string): RTCRtpCodecParameters[] =>
    video.rtp.codecs.filter((codec) => codec.name.toLowerCase() === name);
  const h264 = named('h264').filter(({ parameters }) => parameters?.includes('packetization-mode=1'));
  // We encode Constrained Baseline, which a decoder of any profile plays.
  const chosen =
    h264.find(({ parameters }) => /profile-level-id=42e0/i.test(parameters!)) ?? h264[0] ?? named('vp8')[0];
  if (!chosen) throw new Refusal(406, 'the offer has neither H.264 (packetization-mode=1) nor VP8');
  const { mimeType, clockRate, parameters } = chosen;
  const rtcpFeedback = [useNACK(), usePLI(), useFIR(), useTWCC()];
  return {
    sdp,
    videoCodec: h264.length > 0 ? 'h264' : 'vp8',
    codecs: {
      video: [
        new RTCRtpCodecParameters({ mimeType, clockRate, parameters, rtcpFeedback }),
        new RTCRtpCodecParameters({ mimeType: 'video/rtx', clockRate }),
      ],
      audio: [new RTCRtpCodecParameters({ mimeType: 'audio/opus', clockRate: 48_000, channels: 2 })],
    },
  };
}
