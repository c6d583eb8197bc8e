import type { Stream } from 'node-av/lib';
import { mkdir, rm, stat, utimes } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { now } from '../clock.ts';
import { type RecordedTrack, segmentName } from './segment-name.ts';
import { isKnown, type Packet, type Ratio, toSeconds, toTicks } from '../../ffmpeg/ffmpeg.ts';
import { Muxer } from '../../ffmpeg/muxer.ts';

/** Seconds in a fragment, and how long one track waits for the other. Once a file plays, a kill loses their sum. */
const FRAGMENT = 0.5;
const INTERLEAVE = 0.3;

/**
 * Seconds of packets that wait in memory before the file is made, and that a kill would lose: enough for a first
 * fragment, and somewhat more in case sound is about to start.
 */
const HOLD = { withSound: 1, silent: 1.5 };

const FORMATS = {
  // Each fragment plays once it is written. A finished file is then made an ordinary MP4, in place.
  mp4: {
    muxer: 'mp4',
    options: { movflags: 'hybrid_fragmented+delay_moov+default_base_moof', frag_duration: FRAGMENT * 1e6 },
  },
  mkv: { muxer: 'matroska', options: { cluster_time_limit: FRAGMENT * 1e3 } },
};

/** Where a segment's packets come from. */
export interface SegmentTrack {
  readonly timeBase: Ratio;
  addTo(muxer: Muxer): Stream;
}

export interface SegmentOptions {
  readonly folder: string;
  readonly track: RecordedTrack;
  readonly extension: keyof typeof FORMATS;
  /** Fires when the file is there to be played. */
  readonly onBegin: (file: string) => void;
  /** A packet of sound for this time, if the source has any, for a segment that has got none of its own yet. */
  readonly standIn: (time: number) => [Packet, SegmentTrack] | undefined;
}

export function timeOf(packet: Packet, { timeBase }: SegmentTrack): number {
  return toSeconds(isKnown(packet.dts) ? packet.dts : packet.pts, timeBase);
}

/**
 * One file of a recording, which plays wherever writing stops. It is made under its final name, because Windows cannot
 * rename a file that FFmpeg has open, and so only once its first fragment is at hand.
 */
export class Segment {
  /** The time of the first packet, a keyframe of the video, on the monotonic clock. */
  readonly start: number;
  /** The same by the calendar, in milliseconds. */
  readonly #date: number;
  readonly #path: string;
  readonly #muxer: Muxer;
  readonly #streams = new Map<SegmentTrack, Stream>();
  readonly #options: SegmentOptions;
  #held?: [Packet, SegmentTrack][] = [];
  #headerBytes?: number;
  #end: number;

  private constructor(start: number, date: number, options: SegmentOptions) {
    this.start = this.#end = start;
    this.#date = date;
    this.#options = options;
    this.#path = pathOf(date, options);
    this.#muxer = new Muxer(`file:${this.#path}`, FORMATS[options.extension].muxer);
  }

  static async open(start: number, options: SegmentOptions): Promise<Segment> {
    let date = Math.round(Date.now() - 1000 * (now() - start));
    // A clock that was set back comes to the same names again.
    while (await stat(pathOf(date, options)).catch(() => false)) date++;
    return new Segment(start, date, options);
  }

  /** Whether it can take this track's packets. A header that is written cannot gain one. */
  accepts(track: SegmentTrack): boolean {
    return this.#streams.has(track) || (this.#held !== undefined && this.#streams.size < 2);
  }

  /** Whether somebody has deleted or moved the file. Writing to it goes on without an error. */
  async isGone(): Promise<boolean> {
    const missing = ({ code }: NodeJS.ErrnoException): boolean => code === 'ENOENT' || code === 'ENOTDIR';
    return !this.#held && stat(this.#path).then(() => false, missing);
  }

  /** Takes a packet and frees it. */
  async write(packet: Packet, track: SegmentTrack): Promise<void> {
    const time = timeOf(packet, track);
    if (time < this.start || !this.accepts(track)) return packet.free();
    this.#end = Math.max(this.#end, time + toSeconds(packet.duration, track.timeBase));
    if (!this.#held) return this.#mux(packet, track);
    this.#hold(packet, track);
    if (time - this.start >= (this.#streams.size > 1 ? HOLD.withSound : HOLD.silent)) await this.begin();
  }

  /** Makes the file with what is held, unless it is made. */
  async begin(): Promise<void> {
    if (!this.#held) return;
    const { folder, extension, standIn, onBegin } = this.#options;
    // The MP4 muxer writes nothing until every track has had a packet.
    const sound = this.#streams.size < 2 && standIn(this.start);
    const later = this.#held.splice(1);
    if (sound) this.#hold(...sound);
    const held = [...this.#held, ...later];
    this.#held = undefined;
    await mkdir(folder, { recursive: true });
    this.#headerBytes = 0;
    const promptly = { flush_packets: 1, max_interleave_delta: INTERLEAVE * 1e6 };
    await this.#muxer.start({ ...FORMATS[extension].options, ...promptly });
    this.#headerBytes = (await stat(this.#path).catch(() => undefined))?.size ?? 0;
    for (const [packet, track] of held) await this.#mux(packet, track);
    await this.#muxer.flush();
    onBegin(basename(this.#path));
  }

  /** Whatever fails, a file stays unless it is known to hold no more than its header. */
  async close(): Promise<void> {
    try {
      await this.begin();
      if (this.#headerBytes !== undefined) await this.#muxer.finish();
    } finally {
      await this.#muxer.close();
      await this.#tidy().catch(() => {});
    }
  }

  /** A segment's length is read from its time of change, which a late close or a change of the clock would falsify. */
  async #tidy(): Promise<void> {
    if ((await stat(this.#path)).size <= (this.#headerBytes ?? -1)) return rm(this.#path);
    const end = new Date(this.#date + 1000 * (this.#end - this.start));
    await utimes(this.#path, end, end);
  }

  #hold(packet: Packet, track: SegmentTrack): void {
    if (!this.#streams.has(track)) this.#streams.set(track, track.addTo(this.#muxer));
    this.#held!.push([packet, track]);
  }

  #mux(packet: Packet, track: SegmentTrack): Promise<void> {
    const origin = toTicks(this.start, track.timeBase);
    if (isKnown(packet.pts)) packet.pts -= origin;
    if (isKnown(packet.dts)) packet.dts -= origin;
    return this.#muxer.write(packet, this.#streams.get(track)!, track.timeBase);
  }
}

function pathOf(date: number, { folder, track, extension }: SegmentOptions): string {
  return join(folder, segmentName(new Date(date), track, extension));
}
