import {
  type BandwidthEstimator,
  BandwidthEstimatorNoopHooks,
  Event,
  type SentInfo,
  type TransportWideCC,
  TwccFeedbackAdapter,
} from 'werift';
import type { PacketFate } from './rung-chooser.ts';

const HISTORY_MS = 5000;

/**
 * Learns when each packet arrived, or that it was lost, by matching transport-wide feedback (TWCC) to the packets sent.
 * It sits in a sender's slot for a bandwidth estimator, and leaves the verdict to the `RungChooser`. It neither
 * paces nor pads: werift's GCC does both, and its pacer discards most of a large keyframe.
 */
export class LinkMeter extends BandwidthEstimatorNoopHooks implements BandwidthEstimator {
  readonly availableBitrate = 0;
  readonly onAvailableBitrate = new Event<[number]>();
  readonly #feedback = new TwccFeedbackAdapter(HISTORY_MS);
  #lastSentMs = 0;
  readonly #onFeedback: (fates: PacketFate[]) => void;

  constructor(onFeedback: (fates: PacketFate[]) => void) {
    super();
    this.#onFeedback = onFeedback;
  }

  rtpPacketSent(sent: SentInfo): void {
    this.#lastSentMs = sent.sendingAtMs;
    this.#feedback.onSent(sent);
  }

  receiveTWCC(feedback: TransportWideCC): void {
    const packets = this.#feedback.onFeedback(feedback, this.#lastSentMs);
    this.#onFeedback(
      packets.map(({ sent, received, recvMs }) => ({
        bytes: sent.size,
        sentAt: sent.sendingAtMs / 1000,
        arrivedAt: received && recvMs !== undefined ? recvMs / 1000 : undefined,
      })),
    );
  }
}
