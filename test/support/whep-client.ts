import { H264RtpPayload, RTCPeerConnection, useH264, useOPUS, usePCMU } from 'werift';

/** A WHEP viewer on werift. It counts frames without decoding them. */
export async function whepClient(url: string, { connect = true, headers = {} } = {}) {
  const connection = new RTCPeerConnection({
    // MediaMTX answers an offer of audio to a silent stream with PCMU.
    codecs: { video: [useH264()], audio: [useOPUS(), usePCMU()] },
    bundlePolicy: 'max-bundle',
    iceServers: [],
    iceUseDefaultStunServer: false,
    iceInterfaceAddresses: { udp4: '127.0.0.1' },
  });
  const [video] = (['video', 'audio'] as const).map((kind) =>
    connection.addTransceiver(kind, { direction: 'recvonly' }),
  );
  const counts = { frames: 0, keyframes: 0, bytes: 0, audioPackets: 0, timestamp: 0, longestGap: 0 };
  let keyframeAt: number | undefined;
  connection.ontrack = ({ track }) =>
    track.onReceiveRtp.subscribe(({ header, payload }) => {
      if (track.kind === 'audio') return void counts.audioPackets++;
      counts.bytes += payload.length;
      if (!header.marker) return;
      if (counts.frames++ > 0)
        counts.longestGap = Math.max(counts.longestGap, (header.timestamp - counts.timestamp) | 0);
      counts.timestamp = header.timestamp;
      if (header.timestamp === keyframeAt || !H264RtpPayload.deSerialize(payload).isKeyframe) return;
      keyframeAt = header.timestamp;
      counts.keyframes++;
    });
  await connection.setLocalDescription(await connection.createOffer());
  const offer = connection.localDescription!.sdp;
  const response = await fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/sdp', ...headers },
    body: offer,
  });
  const answer = await response.text();
  const session = new URL(response.headers.get('location') ?? '', url);
  if (response.ok && connect) await connection.setRemoteDescription({ type: 'answer', sdp: answer });
  return {
    connection,
    counts,
    offer,
    answer,
    response,
    session,
    requestKeyframe: () => video.receiver.sendRtcpPLI(video.receiver.track.ssrc!),
    async [Symbol.asyncDispose]() {
      if (response.ok) await fetch(session, { method: 'DELETE' }).catch(() => {});
      await connection.close();
    },
  };
}
