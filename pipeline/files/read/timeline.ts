import {
  AV_DISPOSITION_ATTACHED_PIC,
  AV_PKT_DATA_MATROSKA_BLOCKADDITIONAL,
  AV_PKT_FLAG_CORRUPT,
  AVFMT_NOTIMESTAMPS,
  AVFMT_TS_DISCONT,
  AVMEDIA_TYPE_AUDIO,
  AVMEDIA_TYPE_SUBTITLE,
} from 'node-av/constants';
import { isKnown, MediaError, type Packet, type Ratio, shownAt, toSeconds, toTicks } from '../../ffmpeg/ffmpeg.ts';
import type { JobOptions } from '../job-options.ts';
import { LONGEST_PACKET } from './frame-clock.ts';
import type { Demuxer } from '../../ffmpeg/demuxer.ts';

/** Seconds. A frame this close to an end of a cut counts as being at it. */
export const SAME_TIME = 5e-4;
/** Seconds. In MPEG-TS and its kin, a step outside this range is a new clock and not a pause. */
const CLOCK_STEP = [-0.5, 10] as const;
/** Seconds past a change of clock for which other tracks may still hold packets on the old one. */
const STRAGGLE = 1;
/** Seconds by which a file may store one stream ahead of another. */
const INTERLEAVE = 30;
/** Seconds by which a seek that has landed too late goes back, and then twice as far each time. */
const FIRST_SEEK_BACK = 0.25;
/** Failed reads in a row after which the rest of the file counts as unreadable. */
const MAX_READ_FAULTS = 1000;
/** Demuxers whose index and declared length come from the recorder, not from a guess. */
const INDEXED = /^(mov|matroska|avi|mxf)/;
/** More bytes than this between two Matroska packets is no header: the demuxer skipped damage. */
const SKIPPED_BYTES = 256;

export interface TimelineEvents {
  /** Times are seconds from the beginning of the input. */
  onDamage(time: number): void;
  onCutShort(time: number, declared: number): void;
}

interface Track {
  readonly timeBase: Ratio;
  readonly kind: 'video' | 'audio' | 'subtitle' | 'other';
  /** When its next packet is due. */
  next?: number;
  /** Whether it has passed the end of the cut. */
  done?: boolean;
}

/**
 * Reads a file's packets onto one unbroken clock that starts at zero, within a cut, and reads on past damage. One offset
 * is added to the timestamps of all tracks, which keeps them in step; where a recorder's clock jumped, the offset changes
 * to close the gap. A cut's video starts at the keyframe before it, and `keep` drops that lead-in once it is decoded.
 */
export class Timeline implements Disposable {
  readonly #input: Demuxer;
  readonly #events: TimelineEvents;
  readonly #tracks: Track[];
  readonly #video: Track;
  readonly #start: number;
  readonly #end: number;
  /** Seconds added to the input's timestamps. */
  #offset: number;
  /** The offset before the last change of clock, and the time until which it may apply. */
  #oldClock?: { readonly offset: number; readonly until: number };
  /** The latest time that any packet has reached. */
  #reached: number;
  /** Video packets since the last keyframe, held until the start of the cut shows which of them must be decoded. */
  readonly #leadIn: Packet[] = [];
  #skipping: boolean;
  #seekTo?: number;
  /** Where the last packet began and ended in the file. */
  #lastPosition?: bigint;
  #position?: bigint;
  #skippedBytes = false;

  constructor(input: Demuxer, cut: Pick<JobOptions, 'start' | 'duration'>, events: TimelineEvents) {
    this.#input = input;
    this.#events = events;
    this.#start = cut.start ?? 0;
    this.#end = cut.duration ?? Infinity;
    this.#reached = -this.#start;
    this.#tracks = input.streams.map((stream) => {
      const kinds = { [AVMEDIA_TYPE_AUDIO]: 'audio', [AVMEDIA_TYPE_SUBTITLE]: 'subtitle' } as const;
      const kind = stream.hasDisposition(AV_DISPOSITION_ATTACHED_PIC) ? undefined : kinds[stream.codecpar.codecType];
      return { timeBase: stream.timeBase, kind: stream === input.video ? 'video' : (kind ?? 'other') };
    });
    this.#video = this.#tracks[input.video.index];
    // Sound may start below zero to prime its decoder. Pictures may not.
    const { startTime, timeBase } = input.video;
    const origin = Math.min(Math.max(input.start, 0), isKnown(startTime) ? toSeconds(startTime, timeBase) : Infinity);
    this.#offset = -origin - this.#start;
    this.#skipping = this.#start > 0 && !(input.context.iformat!.flags & AVFMT_NOTIMESTAMPS);
    if (this.#skipping && input.seekable && INDEXED.test(input.format)) this.#seekTo = -this.#offset;
  }

  /** Whether a decoded frame is inside the cut. */
  readonly keep = (time: number): boolean => {
    this.#video.done ||= time >= this.#end - SAME_TIME;
    return !this.#video.done && (this.#start === 0 || time >= -SAME_TIME);
  };

  /** Reports damage at a time on this clock. */
  readonly damaged = (time: number): void => {
    if (this.#start === 0 || time >= 0) this.#events.onDamage(Math.max(time + this.#start, 0));
  };

  /** The next packet that the job needs, or undefined at the end. */
  readonly read = async (): Promise<Packet | undefined> => {
    if (this.#seekTo !== undefined) await this.#seek(this.#seekTo);
    this.#seekTo = undefined;
    for (;;) {
      if (!this.#skipping && this.#leadIn.length > 0) return this.#leadIn.shift();
      const waitsForSound = this.#tracks.some((track) => track.kind === 'audio' && !track.done);
      if (this.#video.done && (!waitsForSound || this.#reached > this.#end + INTERLEAVE)) return undefined;
      const packet = await this.#readPastFaults();
      if (!packet) {
        if (this.#skipping && this.#leadIn.length > 0) {
          this.#skipping = false;
          continue;
        }
        this.#checkLength();
        return undefined;
      }
      const extra = packet.getSideData(AV_PKT_DATA_MATROSKA_BLOCKADDITIONAL)?.length ?? 0;
      this.#skippedBytes ||= this.#position !== undefined && packet.pos - this.#position > SKIPPED_BYTES;
      // Laced packets share one position.
      this.#position = (packet.pos === this.#lastPosition ? this.#position! : packet.pos) + BigInt(packet.size + extra);
      this.#lastPosition = packet.pos;
      const track = this.#tracks[packet.streamIndex];
      if (!track || track.kind === 'other') return packet;
      this.#retime(packet, track);
      if (track.kind === 'video' && this.#skipping) this.#holdLeadIn(packet, track);
      else if (this.#isInside(packet, track)) return packet;
      else packet.free();
    }
  };

  /**
   * Goes to a keyframe that is shown no later than `target`. An MP4's index goes by the time of decoding, so at a
   * variable rate it may offer one that is shown later, and the frames before that one would be lost.
   */
  async #seek(target: number): Promise<void> {
    for (let back = 0; ; back = 2 * back || FIRST_SEEK_BACK) {
      const to = Math.max(target - back, 0);
      if (!(await this.#input.seek(to)) || to === 0 || !this.#input.format.startsWith('mov')) return;
      if ((await this.#nextVideoTime()) <= target + SAME_TIME) return void (await this.#input.seek(to));
    }
  }

  /** On the input's own clock. It uses up the packets. */
  async #nextVideoTime(): Promise<number> {
    for (;;) {
      using packet = await this.#readPastFaults();
      if (!packet) return -Infinity;
      if (packet.streamIndex === this.#input.video.index) return shownAt(packet, this.#video.timeBase);
    }
  }

  async #readPastFaults(): Promise<Packet | undefined> {
    for (let faults = 0; faults < MAX_READ_FAULTS; faults++) {
      try {
        return await this.#input.read();
      } catch (error) {
        if (!(error instanceof MediaError) || this.#input.ioError !== 0) throw error;
        this.damaged(this.#reached);
      }
    }
    return undefined;
  }

  #retime(packet: Packet, track: Track): void {
    const { timeBase } = track;
    if (toSeconds(packet.duration, timeBase) > LONGEST_PACKET && track.kind !== 'subtitle') packet.duration = 0n;
    const stamp = [packet.dts, packet.pts].find(isKnown);
    if (stamp === undefined) return;
    const seconds = toSeconds(stamp, timeBase);
    const offset = this.#offsetFor(track, seconds);
    const time = seconds + offset;
    if (track.kind !== 'subtitle') {
      this.#checkContinuity(packet, track, time);
      track.next = time + toSeconds(packet.duration, timeBase);
    }
    this.#reached = Math.max(this.#reached, time + toSeconds(packet.duration, timeBase));
    const shift = toTicks(offset, timeBase);
    if (isKnown(packet.pts)) packet.pts += shift;
    if (isKnown(packet.dts)) packet.dts += shift;
  }

  /** What to add to a packet's timestamp. It closes jumps of the clock, once for all tracks. */
  #offsetFor({ next }: Track, stamp: number): number {
    if (next === undefined || !(this.#input.context.iformat!.flags & AVFMT_TS_DISCONT)) return this.#offset;
    const time = stamp + this.#offset;
    if (this.#oldClock) {
      const oldTime = stamp + this.#oldClock.offset;
      const isStraggler = oldTime <= this.#oldClock.until && Math.abs(oldTime - next) < Math.abs(time - next);
      if (isStraggler) return this.#oldClock.offset;
    }
    // A track that has paused while the others went on is still on their clock.
    if (time - next < CLOCK_STEP[0] || time - this.#reached > CLOCK_STEP[1]) {
      this.#oldClock = { offset: this.#offset, until: this.#reached + STRAGGLE };
      this.#offset -= time - next;
    }
    return this.#offset;
  }

  /** Matroska's demuxer steps over a damaged cluster without a word. That leaves a hole in both bytes and time. */
  #checkContinuity(packet: Packet, track: Track, time: number): void {
    if (track.kind === 'audio' && packet.hasFlags(AV_PKT_FLAG_CORRUPT)) this.damaged(time);
    if (!this.#input.format.startsWith('matroska')) return;
    if (track.kind === 'video' && track.next !== undefined) {
      const { num, den } = this.#input.frameRate;
      if (this.#skippedBytes && time - track.next > (1.5 * den) / num) this.damaged(track.next);
      this.#skippedBytes = false;
    }
  }

  #holdLeadIn(packet: Packet, { timeBase }: Track): void {
    const isEarly = (stamp: bigint): boolean => isKnown(stamp) && toSeconds(stamp, timeBase) <= 0;
    if (packet.isKeyframe && isEarly(packet.pts)) for (const held of this.#leadIn.splice(0)) held.free();
    this.#leadIn.push(packet);
    if (isKnown(packet.dts) && !isEarly(packet.dts)) this.#skipping = false;
  }

  #isInside(packet: Packet, track: Track): boolean {
    if (track.kind === 'video' || !isKnown(packet.pts)) return !track.done;
    const from = toSeconds(packet.pts, track.timeBase);
    const to = from + toSeconds(packet.duration, track.timeBase);
    track.done ||= from >= this.#end;
    if (track.done || (this.#start > 0 && to <= 0)) return false;
    if (track.kind === 'subtitle' && (from < 0 || to > this.#end)) {
      packet.pts = packet.dts = toTicks(Math.max(from, 0), track.timeBase);
      packet.duration = toTicks(Math.min(to, this.#end), track.timeBase) - packet.pts;
    }
    return true;
  }

  #checkLength(): void {
    const { duration, format, frameRate } = this.#input;
    if (duration === undefined || !INDEXED.test(format)) return;
    // Containers differ on whether the length counts from zero or from the first packet.
    const reached = this.#reached - this.#offset;
    const slack = Math.max(0.25, (5 * frameRate.den) / frameRate.num);
    if (reached < duration - slack) this.#events.onCutShort(this.#reached + this.#start, duration);
  }

  [Symbol.dispose](): void {
    for (const packet of this.#leadIn.splice(0)) packet.free();
  }
}
