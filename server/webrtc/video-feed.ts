import { type Extension, RtcpRrPacket, type RTCRtpTransceiver } from 'werift';
import { now } from '../../pipeline/live/clock.ts';
import { rendition, RUNGS } from '../../pipeline/live/outputs/renditions.ts';
import type { VideoChunk, VideoCodec } from '../../pipeline/live/outputs/video-output.ts';
import type { Stream } from '../streams/stream.ts';
import type { Subscription } from '../streams/subscriptions.ts';
import { LinkMeter } from './link-meter.ts';
import { videoPayloads } from './payloads.ts';
import { RungChooser } from './rung-chooser.ts';
import { TrackSender } from './track-sender.ts';

export const PLAYOUT_DELAY_URI = 'http://www.webrtc.org/experiments/rtp-hdrext/playout-delay';
/**
 * What the viewer is asked to buffer. Nothing, if it can. With sound, about what its audio buffer starts at, so that the
 * two agree before it has measured them. On a lossy link, time for three retransmissions.
 */
const PLAYOUT = { atOnce: playoutDelay(0, 0), sound: playoutDelay(50, 10_000), lossy: playoutDelay(150, 10_000) };
/** Seconds between the keyframes that one viewer can ask for. Every viewer of the rendition pays for them. */
const REQUEST_INTERVAL = 1;
/** Seconds that a frame may wait for this process to get round to it. */
const MAX_WAIT = 0.5;

export interface VideoFeedOptions {
  readonly codec: VideoCodec;
  /** `compare` has the original above the enhanced picture. */
  readonly kind: 'video' | 'compare';
  /** Whether the viewer is getting sound, which the picture must then wait for. */
  hasSound(): boolean;
  onEnd(): void;
}

/**
 * Sends a viewer the rendition that suits its link, and moves between renditions on keyframes. One that it leaves stops
 * at once: a busy machine looks like a full link, and must not be given two encodes for one.
 */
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
  readonly #stream: Stream;
  readonly #options: VideoFeedOptions;

  /** Wakes the stream, so that its encoder is running by the time that the viewer has connected. */
  constructor(stream: Stream, transceiver: RTCRtpTransceiver, options: VideoFeedOptions) {
    this.#stream = stream;
    this.#options = options;
    const { sender, headerExtensions } = transceiver;
    this.#playoutId = headerExtensions.find(({ uri }) => uri === PLAYOUT_DELAY_URI)?.id;
    let metered = false;
    const meter = new LinkMeter((fates) => {
      metered = true;
      this.#chooser.observe(fates);
      this.#follow();
    });
    sender.setBandwidthEstimator(meter);
    this.#track = new TrackSender(transceiver, (sent) => meter.rtpPacketSent(sent));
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
    const { width, height } = this.#stream.status.output ?? { width: 1280, height: 720 };
    const size = { width, height: this.#options.kind === 'compare' ? 2 * height : height };
    return Array.from({ length: RUNGS }, (_, rung) => rendition(size, rung).bitrate);
  }

  #follow(): void {
    const { rung } = this.#chooser;
    if (this.#closed || rung === (this.#next ?? this.#current)?.rung) return;
    // On the way down, each further frame of the old rendition would only lengthen the queue.
    if (this.#current && rung >= this.#current.rung) {
      this.#current.subscription.close(true);
      this.#current = undefined;
    }
    this.#prepare(rung).requestKeyframe();
  }

  #prepare(rung: number): Subscription {
    this.#next?.subscription.close(true);
    const { kind, codec, onEnd } = this.#options;
    const onData = (chunk: VideoChunk): void => this.#receive(subscription, chunk);
    const subscription = this.#stream.subscribe({ kind, codec, rung }, { onData, onEnd });
    this.#next = { rung, subscription };
    return subscription;
  }

  #receive(from: Subscription, chunk: VideoChunk): void {
    const needed = from === this.#current?.subscription || (this.#started && chunk.key);
    if (needed && now() - chunk.madeAt > MAX_WAIT) return this.#shed(from);
    const takesOver = this.#started && chunk.key && from === this.#next?.subscription;
    if (takesOver) {
      this.#current?.subscription.close(true);
      [this.#current, this.#next] = [this.#next, undefined];
    }
    if (from !== this.#current?.subscription) return;
    // Both renditions hold the frame at which they change over, and a receiver drops a repeated timestamp.
    this.#lastTime = Math.max(chunk.time, this.#lastTime + 0.001);
    const payloads = videoPayloads(this.#options.codec, chunk);
    this.#track.send(payloads, this.#lastTime, { extensions: this.#extensions(), fresh: takesOver });
  }

  /** The server cannot send to all its viewers in time. This one skips to a keyframe of a lighter rendition. */
  #shed(from: Subscription): void {
    if (from !== this.#current?.subscription) return from.requestKeyframe();
    this.#chooser.observeOverload();
    from.close(true);
    this.#current = undefined;
    this.#prepare(this.#chooser.rung).requestKeyframe();
  }

  #extensions(): Extension[] {
    if (this.#playoutId === undefined) return [];
    const payload = this.#chooser.lossy ? PLAYOUT.lossy : this.#options.hasSound() ? PLAYOUT.sound : PLAYOUT.atOnce;
    return [{ id: this.#playoutId, payload }];
  }
}

/** The least and the most delay, 12 bits each, in units of 10 ms. */
function playoutDelay(leastMs: number, mostMs: number): Buffer {
  const payload = Buffer.alloc(3);
  payload.writeUIntBE(((leastMs / 10) << 12) | (mostMs / 10), 0, 3);
  return payload;
}
