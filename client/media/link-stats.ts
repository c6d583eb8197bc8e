export interface LinkReading {
  /** Bits a second. */
  readonly bitrate: number;
  /** Milliseconds that a frame spends on the network, in the jitter buffer and in the decoder. */
  readonly delay: number;
  /** Frames that the browser dropped. */
  readonly drops: number;
}

type Inbound = Required<RTCInboundRtpStreamStats>;

/** Each call reads a connection's video since the call before. The first gives nothing. */
export function linkReader(connection: RTCPeerConnection): () => Promise<LinkReading | undefined> {
  let last: Inbound | undefined;
  return async () => {
    const all = await connection.getStats().then(
      (report) => [...report.values()],
      () => [],
    );
    const current: Inbound | undefined = all.find(({ type, kind }) => type === 'inbound-rtp' && kind === 'video');
    const before = last;
    last = current;
    if (!before || !current) return undefined;
    const rise = (key: keyof Inbound): number => Number(current[key] ?? 0) - Number(before[key] ?? 0);
    const mean = (total: keyof Inbound, count: keyof Inbound): number => rise(total) / Math.max(1, rise(count));
    const trip = all.find(({ type, nominated }) => type === 'candidate-pair' && nominated)?.currentRoundTripTime ?? 0;
    const held = mean('jitterBufferDelay', 'jitterBufferEmittedCount') + mean('totalDecodeTime', 'framesDecoded');
    return {
      bitrate: (8000 * rise('bytesReceived')) / Math.max(1, rise('timestamp')),
      delay: 1000 * (trip / 2 + held),
      drops: rise('framesDropped'),
    };
  };
}
