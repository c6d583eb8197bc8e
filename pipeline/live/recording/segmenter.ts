import type { Stream } from 'node-av/lib';
import type { RecordedTrack } from './segment-name.ts';
import type { Packet } from '../../ffmpeg/ffmpeg.ts';
import type { OutputContext } from '../outputs/output.ts';
import { RecordedSound } from './recorded-sound.ts';
import { Segment, type SegmentTrack, timeOf } from './segment.ts';

export interface RecordingSpec {
  /** The stream's own folder. */
  readonly folder: string;
  readonly segmentSeconds: number;
  /** Tells one run of a recording from the next, which must not share its output. */
  readonly take: number;
}

export type RecordingEvent = { readonly type: 'segment'; readonly file: string } | { readonly type: 'keyframe-needed' };

export interface VideoTrack extends SegmentTrack {
  readonly extension: 'mp4' | 'mkv';
}

/** Seconds between requests for a keyframe. A WHIP publisher sends none unasked. */
const ASK_EVERY = 1;
/** A keyframe this many seconds early still ends a segment, or rounding would add a whole group of pictures. */
const EARLY = 0.01;

/**
 * Cuts one connection's video and sound into segments. A segment is due once the last is long enough, and starts at the
 * next keyframe, so that each plays alone and no frame falls between two. One call at a time.
 */
export class Segmenter {
  #segment?: Segment;
  #sound?: RecordedSound;
  /** Sound began after the segment's header was written. */
  #lacksSound = false;
  #askedAt = -Infinity;
  readonly #context: OutputContext<RecordingEvent>;
  readonly #spec: RecordingSpec;
  readonly #track: RecordedTrack;

  constructor(context: OutputContext<RecordingEvent>, spec: RecordingSpec, track: RecordedTrack) {
    this.#context = context;
    this.#spec = spec;
    this.#track = track;
  }

  /** Whether a keyframe at this time would start a segment. */
  isDue(time: number): boolean {
    return !this.#segment || this.#lacksSound || time - this.#segment.start >= this.#spec.segmentSeconds - EARLY;
  }

  /** Takes a packet and frees it. */
  async video(packet: Packet, track: VideoTrack): Promise<void> {
    const time = timeOf(packet, track);
    if (this.isDue(time) && packet.isKeyframe) {
      await this.cut();
      const onVisible = (file: string): void => this.#context.emit({ type: 'segment', file });
      this.#segment = new Segment(time, { ...this.#spec, track: this.#track, extension: track.extension, onVisible });
    } else if (this.isDue(time) && time - this.#askedAt >= ASK_EVERY) {
      this.#askedAt = time;
      this.#context.emit({ type: 'keyframe-needed' });
    }
    await (this.#segment?.write(packet, track) ?? packet.free());
  }

  /** The packet stays the caller's. */
  async audio(packet: Packet, stream: Stream): Promise<void> {
    const segment = this.#segment;
    if (!segment) return;
    const sound = (this.#sound ??= new RecordedSound(stream));
    const packets = await sound.take(packet);
    if (packets.length === 0) return;
    this.#lacksSound = !segment.accepts(sound);
    for (const each of packets) await segment.write(each, sound);
  }

  /** Finishes the segment. The next keyframe starts another. */
  async cut(): Promise<void> {
    const segment = this.#segment;
    this.#segment = undefined;
    this.#lacksSound = false;
    await segment?.close();
  }

  /** Ends the connection. The segmenter can go on with another. */
  async reset(): Promise<void> {
    this.#sound?.[Symbol.dispose]();
    this.#sound = undefined;
    await this.cut();
  }
}
