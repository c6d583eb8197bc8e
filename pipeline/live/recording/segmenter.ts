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

export type RecordingEvent =
  /** The file that is being written. Undefined: it has been deleted or moved, and the next keyframe starts another. */
  { readonly type: 'segment'; readonly file: string | undefined } | { readonly type: 'keyframe-needed' };

export interface VideoTrack extends SegmentTrack {
  readonly extension: 'mp4' | 'mkv';
}

/** Seconds between requests for a keyframe. A WHIP publisher sends none unasked. */
const ASK_EVERY = 1;
/** A keyframe this many seconds early still ends a segment, or rounding would add a whole group of pictures. */
const EARLY = 0.01;

/** Seconds that a finished picture waits for the rest of its sound. A kill in that time loses its last fragment. */
const SOUND_LAG = 5;
/** Seconds between looks at whether the file is still there. */
const CHECK_EVERY = 1;

/**
 * Cuts one connection's video and sound into segments. A segment is due once the last is long enough, and starts at the
 * next keyframe, so that each plays alone and no frame falls between two. One call at a time.
 *
 * Sound may come seconds after the picture that it belongs to, so a segment stays open until the sound has reached the
 * next. A file cannot gain a track: the first sound after a silent file has begun makes a segment due, and from then on
 * every segment has a sound track, even one that begins while the sound is away.
 */
export class Segmenter {
  /** Oldest first. Only the last takes video. */
  readonly #open: Segment[] = [];
  #sound?: RecordedSound;
  /** The last segment must end early: it lacks a sound track, or its file is gone. */
  #spoilt = false;
  #askedAt = -Infinity;
  #checkedAt = -Infinity;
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
    const last = this.#open.at(-1);
    return !last || this.#spoilt || time - last.start >= this.#spec.segmentSeconds - EARLY;
  }

  /** Takes a packet and frees it. */
  async video(packet: Packet, track: VideoTrack): Promise<void> {
    const time = timeOf(packet, track);
    if (this.isDue(time) && packet.isKeyframe) await this.#start(time, track);
    else if (this.isDue(time) && time - this.#askedAt >= ASK_EVERY) {
      this.#askedAt = time;
      this.#context.emit({ type: 'keyframe-needed' });
    }
    await (this.#open.at(-1)?.write(packet, track) ?? packet.free());
    await this.#finishBefore(this.#sound ? time - SOUND_LAG : time);
    await this.#checkFile(time);
  }

  /** The packet stays the caller's. */
  async audio(packet: Packet, stream: Stream): Promise<void> {
    const sound = (this.#sound ??= new RecordedSound(stream));
    for (const each of await sound.take(packet)) {
      this.#spoilt ||= this.#open.at(-1)?.accepts(sound) === false;
      await this.#finishBefore(timeOf(each, sound));
      await (this.#open[0]?.write(each, sound) ?? each.free());
    }
  }

  /** Finishes every segment. The next keyframe starts another. */
  async cut(): Promise<void> {
    const closed = await Promise.allSettled(this.#open.splice(0).map((segment) => segment.close()));
    for (const result of closed) if (result.status === 'rejected') throw result.reason;
  }

  /** Ends the connection. The segmenter can go on with another. */
  async reset(): Promise<void> {
    await this.cut().finally(() => {
      this.#sound?.[Symbol.dispose]();
      this.#sound = undefined;
    });
  }

  async #start(time: number, { extension }: VideoTrack): Promise<void> {
    await this.#open.at(-1)?.begin();
    const segment = await Segment.open(time, {
      folder: this.#spec.folder,
      track: this.#track,
      extension,
      onBegin: (file) => this.#context.emit({ type: 'segment', file }),
      standIn: (start) => {
        const packet = this.#sound?.repeatAt(start);
        return packet && [packet, this.#sound!];
      },
    });
    this.#open.push(segment);
    this.#spoilt = false;
  }

  /** Finishes the segments that end at or before a time. */
  async #finishBefore(time: number): Promise<void> {
    while (this.#open.length > 1 && this.#open[1].start <= time) await this.#open.shift()!.close();
  }

  async #checkFile(time: number): Promise<void> {
    if (this.#spoilt || time - this.#checkedAt < CHECK_EVERY) return;
    this.#checkedAt = time;
    if (!(await this.#open.at(-1)?.isGone())) return;
    this.#spoilt = true;
    this.#context.emit({ type: 'segment', file: undefined });
  }
}
