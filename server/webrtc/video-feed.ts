import { type Extension, RtcpRrPacket, type RTCRtpTransceiver } from 'werift';
import { now } from '../../pipeline/live/clock.ts';
import { rendition, RUNGS } from '../../pipeline/live/renditions.ts';
import type { VideoChunk, VideoCodec } from '../../pipeline/media/live/video-output.ts';
import type { Stream } from '../streams/stream.ts';
import type { Subscription } from '../streams/subscriptions.ts';
import { LinkMeter } from './link-meter.ts';
import { RungChooser } from './rung-chooser.ts';
import { TrackSender, videoPayloads } from './track-sender.ts';

export const PLAYOUT_DELAY_URI = 'http://www.webrtc.org/experiments/rtp-hdrext/playout-delay';
/** The least and the most delay, 12 bits each, in units of 10 ms: none at all, or 0 to 10 s as the browser sees fit. */
const PLAYOUT = { atOnce: Buffer.from([0, 0, 0]), buffered: Buffer.from([0, 0x03, 0xe8]) };
/** Seconds between the keyframes that one viewer can ask for. Every viewer of the rendition pays for them. */
const REQUEST_INTERVAL = 1;

export interface VideoFeedOptions {
  readonly codec: VideoCodec;
  /** `compare` has the original above the enhanced picture. */
  readonly kind: 'video' | 'compare';
  /** Whether the viewer is getting sound, which the picture must then wait for. */
  hasSound(): boolean;
  onEnd(): void;
}

/** Sends a viewer the rendition that suits its link, and moves between renditions on keyframes. */
export class VideoFeed {
  readonly #track: TrackSender;
  readonly #chooser = new RungChooser(() => this.#bitrates(), now);
  readonly #playoutId?: number;
  /** The rendition being sent, and the one that takes over at its next keyframe. */
  #current?: { rung: number; subscription: Subscription };
  #next?: { rung: number; subscription: Subscription };
  #started = false;
  #closed = false;
  #requestedAt = -Infinity;
  #lastTime = -Infinity;

  /** Wakes the stream, so that its encoder is running by the time that the viewer has connected. */
  constructor(
    private readonly stream: Stream,
    { sender, headerExtensions }: RTCRtpTransceiver,
    private readonly options: VideoFeedOptions,
  ) {
    this.#track = new TrackSender(sender, 90_000);
    this.#playoutId = headerExtensions.find(({ uri }) => uri === PLAYOUT_DELAY_URI)?.id;
    let metered = false;
    sender.setBandwidthEstimator(
      new LinkMeter((fates) => {
        metered = true;
        this.#chooser.observe(fates);
        this.#follow();
      }),
    );
    sender.onRtcp.subscribe((packet) => {
      if (metered || !(packet instanceof RtcpRrPacket)) return;
      const report = packet.reports.find(({ ssrc }) => ssrc === sender.ssrc);
      if (report) this.#chooser.observeLoss(report.fractionLost / 256);
      this.#follow();
    });
    sender.onKeyFrameRequest.subscribe(() => {
      if (now() - this.#requestedAt < REQUEST_INTERVAL) return;
      this.#requestedAt = now();
      (this.#next ?? this.#current)?.subscription.requestKeyframe();
    });
    this.#prepare(0);
  }

  start(): void {
    this.#started = true;
    this.#next?.subscription.requestKeyframe();
  }

  close(): void {
    this.#closed = true;
    this.#current?.subscription.close();
    this.#next?.subscription.close();
  }

  #bitrates(): number[] {
    const { width, height } = this.stream.status.output ?? { width: 1280, height: 720 };
    const size = { width, height: this.options.kind === 'compare' ? 2 * height : height };
    return Array.from({ length: RUNGS }, (_, rung) => rendition(size, rung).bitrate);
  }

  #follow(): void {
    const { rung } = this.#chooser;
    if (this.#closed || rung === (this.#next ?? this.#current)?.rung) return;
    // On the way down, each further frame of the old rendition would only lengthen the queue.
    if (this.#current && rung >= this.#current.rung) {
      this.#current.subscription.close();
      this.#current = undefined;
    }
    this.#prepare(rung).requestKeyframe();
  }

  #prepare(rung: number): Subscription {
    this.#next?.subscription.close();
    const { kind, codec, onEnd } = this.options;
    const onData = (chunk: VideoChunk): void => this.#receive(subscription, chunk);
    const subscription = this.stream.subscribe({ kind, codec, rung }, { onData, onEnd });
    this.#next = { rung, subscription };
    return subscription;
  }

  #receive(from: Subscription, chunk: VideoChunk): void {
    const takesOver = this.#started && chunk.key && from === this.#next?.subscription;
    if (takesOver) {
      this.#current?.subscription.close();
      [this.#current, this.#next] = [this.#next, undefined];
    }
    if (from !== this.#current?.subscription) return;
    // Both renditions hold the frame at which they change over, and a receiver drops a repeated timestamp.
    this.#lastTime = Math.max(chunk.time, this.#lastTime + 0.001);
    const payloads = videoPayloads(this.options.codec, chunk);
    this.#track.send(payloads, this.#lastTime, { extensions: this.#extensions(), fresh: takesOver });
  }

  #extensions(): Extension[] {
    if (this.#playoutId === undefined) return [];
    const buffered = this.#chooser.lossy || this.options.hasSound();
    return [{ id: this.#playoutId, payload: buffered ? PLAYOUT.buffered : PLAYOUT.atOnce }];
  }
}
