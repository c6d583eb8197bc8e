import { H264Packetizer } from 'werift';
import type { VideoChunk, VideoCodec } from '../../pipeline/live/outputs/video-output.ts';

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
