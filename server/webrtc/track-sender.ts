import { type Extension, H264Packetizer, type RtcpSrPacket, type RTCRtpSender, RtpHeader, RtpPacket } from 'werift';
import { now } from '../../pipeline/live/clock.ts';
import type { VideoChunk, VideoCodec } from '../../pipeline/media/live/video-output.ts';

/** With SRTP, header extensions and a TURN header, a packet still fits the 1280 bytes that IPv6 and VPNs guarantee. */
const MAX_PAYLOAD = 1160;
const payloads = new WeakMap<VideoChunk, Buffer[]>();
const h264 = new H264Packetizer({ maxPayloadSize: MAX_PAYLOAD });
/** RFC 7741's descriptor at its shortest: one byte, whose S bit starts a frame. */
const VP8_DESCRIPTORS = { first: Buffer.of(0x10), rest: Buffer.of(0) };
const PACKETIZERS: Record<VideoCodec, (frame: Buffer) => Buffer[]> = {
  h264: (frame) => h264.packetize(frame, 0).map(({ payload }) => payload),
  // werift's packetizer adds a picture ID, which would jump for a viewer that changes rendition.
  vp8: (frame) =>
    Array.from({ length: Math.ceil(frame.length / MAX_PAYLOAD) }, (_, index) =>
      Buffer.concat([
        VP8_DESCRIPTORS[index === 0 ? 'first' : 'rest'],
        frame.subarray(index * MAX_PAYLOAD, (index + 1) * MAX_PAYLOAD),
      ]),
    ),
};

export function asBuffer({ buffer, byteOffset, byteLength }: Uint8Array): Buffer {
  return Buffer.from(buffer, byteOffset, byteLength);
}

/** A frame's RTP payloads, made once for all its viewers. */
export function videoPayloads(codec: VideoCodec, chunk: VideoChunk): Buffer[] {
  if (!payloads.has(chunk)) payloads.set(chunk, PACKETIZERS[codec](asBuffer(chunk.data)));
  return payloads.get(chunk)!;
}

/** Numbers and sends one track's packets. RTP time is the monotonic clock, so it runs on through any change of source. */
export class TrackSender {
  #sequenceNumber = 0;
  #timestamp?: number;

  constructor(
    private readonly sender: RTCRtpSender,
    private readonly clockRate: number,
  ) {
    // werift's reports date each packet to when it was sent. Sound takes a shorter way than pictures do, so receivers
    // need the time of capture to bring the two together.
    const buildReport = sender['buildSenderReport'].bind(sender) as () => RtcpSrPacket;
    sender['buildSenderReport'] = (): RtcpSrPacket => {
      const report = buildReport();
      report.senderInfo.rtpTimestamp = this.#rtpTime(now());
      return report;
    };
  }

  /** `fresh` marks a frame that needs none before it, so that older packets are no longer worth retransmitting. */
  send(
    frame: readonly Buffer[],
    time: number,
    { extensions = [] as Extension[], marked = true, fresh = false } = {},
  ): void {
    const timestamp = this.#rtpTime(time);
    if (fresh && this.#timestamp !== undefined) {
      this.sender.replaceRTP(
        { sequenceNumber: this.#sequenceNumber, timestamp },
        false,
        (timestamp - this.#timestamp) >>> 0,
      );
    }
    this.#timestamp = timestamp;
    frame.forEach((payload, index) => {
      const marker = marked && index === frame.length - 1;
      const header = new RtpHeader({ sequenceNumber: this.#sequenceNumber, timestamp, marker, extensions });
      this.#sequenceNumber = (this.#sequenceNumber + 1) & 0xffff;
      // A send fails only on a connection that is going, which the peer notices by itself.
      this.sender.sendRtp(new RtpPacket(header, payload)).catch(() => {});
    });
  }

  #rtpTime(time: number): number {
    return Math.round(time * this.clockRate) % 2 ** 32;
  }
}
