import {
  type Extension,
  ntpTime,
  RtcpSenderInfo,
  RtcpSrPacket,
  type RTCRtpTransceiver,
  RTP_EXTENSION_URI,
  RtpHeader,
  RtpPacket,
  type SentInfo,
  wrapRtx,
} from 'werift';
import { now } from '../../pipeline/live/clock.ts';

/** Seconds for which a frame can be sent again. */
const HISTORY = 1;
/** Times over that a frame's packets may be asked for. It bounds what a flood of requests can draw. */
const MAX_RESENDS = 8;
/** Seconds between sender reports. A browser needs two before it brings sound and picture together. */
const REPORT_INTERVAL = 0.5;

export interface FrameOptions {
  readonly extensions?: readonly Extension[];
  /** Whether it needs no frame before it, so that older packets are no longer worth sending again. */
  readonly fresh?: boolean;
}

interface SentFrame {
  readonly payloads: readonly Buffer[];
  readonly firstNumber: number;
  readonly timestamp: number;
  readonly at: number;
  resends: number;
}

/**
 * Numbers, sends and resends one track's packets, straight through werift's SRTP session.
 *
 * werift's own sender copies each packet for each viewer and keeps the copy, which takes over a third of the server's
 * time; here the history holds whole frames that all viewers share. Its reports also date a packet to when it was sent,
 * but sound takes a shorter way than pictures do. Here RTP time is the monotonic clock at capture, so it gives receivers
 * the true relation of the two, and runs on through any change of source.
 */
export class TrackSender {
  #history: SentFrame[] = [];
  #number = 0;
  #resendNumber = 0;
  #extensions: Extension[] = [];
  readonly #feedbackNumber = Buffer.alloc(2);
  readonly #feedbackId?: number;
  readonly #totals = { packetCount: 0, octetCount: 0 };
  #reportedAt = -Infinity;
  readonly #transceiver: RTCRtpTransceiver;
  readonly #onSent?: (sent: SentInfo) => void;

  /** `onSent` fires for each packet that the peer will give transport-wide feedback on. */
  constructor(transceiver: RTCRtpTransceiver, onSent?: (sent: SentInfo) => void) {
    this.#transceiver = transceiver;
    this.#onSent = onSent;
    this.#feedbackId = transceiver.headerExtensions.find(({ uri }) => uri === RTP_EXTENSION_URI.transportWideCC)?.id;
    transceiver.sender.onGenericNack.subscribe(({ lost }) => lost.forEach((number) => this.#resend(number)));
  }

  /** `time` is in seconds on the monotonic clock. */
  send(payloads: readonly Buffer[], time: number, { extensions = [], fresh = false }: FrameOptions = {}): void {
    const { sender } = this.#transceiver;
    if (!sender.codec || sender.transport?.state !== 'connected') return;
    const feedback = this.#feedbackId === undefined ? [] : [{ id: this.#feedbackId, payload: this.#feedbackNumber }];
    this.#extensions = [...extensions, ...feedback];
    const frame = { payloads, firstNumber: this.#number, timestamp: this.#rtpTime(time), at: now(), resends: 0 };
    while (this.#history.length > 0 && (fresh || frame.at - this.#history[0].at > HISTORY)) this.#history.shift();
    this.#history.push(frame);
    this.#number = (this.#number + payloads.length) & 0xffff;
    payloads.forEach((payload, index) => {
      this.#write(this.#header(frame, index), payload);
      this.#totals.packetCount = (this.#totals.packetCount + 1) >>> 0;
      this.#totals.octetCount = (this.#totals.octetCount + payload.length) >>> 0;
    });
    if (frame.at - this.#reportedAt >= REPORT_INTERVAL) this.#report();
  }

  #resend(number: number): void {
    const indexIn = ({ firstNumber }: SentFrame): number => (number - firstNumber) & 0xffff;
    const frame = this.#history.find((each) => indexIn(each) < each.payloads.length);
    if (!frame || ++frame.resends > MAX_RESENDS * frame.payloads.length) return;
    const { sender, codecs } = this.#transceiver;
    const rtx = codecs.find(({ parameters }) => parameters?.split(';').includes(`apt=${sender.codec!.payloadType}`));
    const packet = new RtpPacket(this.#header(frame, indexIn(frame)), frame.payloads[indexIn(frame)]);
    const resent = rtx ? wrapRtx(packet, rtx.payloadType, this.#resendNumber++ & 0xffff, sender.rtxSsrc) : packet;
    resent.header.extensions = this.#extensions;
    this.#write(resent.header, resent.payload);
  }

  #header({ firstNumber, timestamp, payloads }: SentFrame, index: number): RtpHeader {
    const { sender, kind } = this.#transceiver;
    const header = new RtpHeader();
    header.ssrc = sender.ssrc;
    header.payloadType = sender.codec!.payloadType;
    header.sequenceNumber = (firstNumber + index) & 0xffff;
    header.timestamp = timestamp;
    header.marker = kind === 'video' && index === payloads.length - 1;
    header.extensions = this.#extensions;
    return header;
  }

  #write(header: RtpHeader, payload: Buffer): void {
    const transport = this.#transceiver.sender.transport!;
    const sequence = this.#feedbackId === undefined ? undefined : transport.allocateTransportWideSequence();
    if (sequence) this.#feedbackNumber.writeUInt16BE(sequence.wire);
    const packet = transport.srtp.encrypt(payload, header);
    // A send fails only on a connection that is going, which the peer notices by itself.
    transport.iceTransport.connection.send(packet).catch(() => {});
    if (!sequence) return;
    const sentAtMs = performance.now();
    this.#onSent?.({ wideSeq: sequence.extended, size: packet.length, sendingAtMs: sentAtMs, sentAtMs });
  }

  #report(): void {
    const { ssrc, transport } = this.#transceiver.sender;
    this.#reportedAt = now();
    const times = { ntpTimestamp: ntpTime(), rtpTimestamp: this.#rtpTime(this.#reportedAt) };
    const senderInfo = new RtcpSenderInfo({ ...times, ...this.#totals });
    transport!.sendRtcp([new RtcpSrPacket({ ssrc, senderInfo })]).catch(() => {});
  }

  #rtpTime(time: number): number {
    return Math.round(time * this.#transceiver.sender.codec!.clockRate) % 2 ** 32;
  }
}
