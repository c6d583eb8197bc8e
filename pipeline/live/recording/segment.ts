import type { Stream } from 'node-av/lib';
import { mkdir, rename, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { now } from '../clock.ts';
import { hiddenName, type RecordedTrack, segmentName } from './segment-name.ts';
import { isKnown, type Packet, type Ratio, toSeconds, toTicks } from '../../ffmpeg/ffmpeg.ts';
import { Muxer } from '../../ffmpeg/muxer.ts';

/** Seconds in a fragment, and how long one track waits for the other. A kill loses at most their sum. */
const FRAGMENT = 0.5;
const INTERLEAVE = 0.3;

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
  /** Fires when the file appears under its name. */
  readonly onVisible: (file: string) => void;
}

export function timeOf(packet: Packet, { timeBase }: SegmentTrack): number {
  return toSeconds(isKnown(packet.dts) ? packet.dts : packet.pts, timeBase);
}

/** One file of a recording, which plays wherever writing stops. It has a hidden name until that is true. */
export class Segment {
  readonly #file: string;
  readonly #hidden: string;
  readonly #muxer: Muxer;
  readonly #streams = new Map<SegmentTrack, Stream>();
  /** The first packets wait here, because only they show whether there is sound. */
  #held?: [Packet, SegmentTrack][] = [];
  #headerBytes?: number;
  #visible = false;
  readonly start: number;
  readonly #options: SegmentOptions;

  /** `start` is the time of the first packet, a keyframe of the video, on the monotonic clock. */
  constructor(start: number, options: SegmentOptions) {
    this.start = start;
    this.#options = options;
    const { folder, track, extension } = options;
    this.#file = segmentName(new Date(Date.now() - 1000 * (now() - start)), track, extension);
    this.#hidden = join(folder, hiddenName(this.#file));
    this.#muxer = new Muxer(`file:${this.#hidden}`, FORMATS[extension].muxer);
  }

  /** Whether it can take this track's packets. A header that is written cannot gain one. */
  accepts(track: SegmentTrack): boolean {
    return this.#streams.has(track) || (this.#held !== undefined && this.#streams.size < 2);
  }

  /** Takes a packet and frees it. */
  async write(packet: Packet, track: SegmentTrack): Promise<void> {
    const time = timeOf(packet, track);
    if (time < this.start || !this.accepts(track)) return packet.free();
    if (!this.#streams.has(track)) this.#streams.set(track, track.addTo(this.#muxer));
    if (this.#held) {
      this.#held.push([packet, track]);
      if (time - this.start >= FRAGMENT) await this.#begin();
      return;
    }
    await this.#mux(packet, track);
    await this.#reveal();
  }

  /** A file that never came to hold a picture is removed. */
  async close(): Promise<void> {
    try {
      if (this.#held) await this.#begin();
      if (this.#headerBytes === undefined) return;
      await this.#muxer.finish();
      await this.#reveal();
    } finally {
      await this.#muxer.close();
      if (!this.#visible) await rm(this.#hidden, { force: true }).catch(() => {});
    }
  }

  async #begin(): Promise<void> {
    const { folder, extension } = this.#options;
    const held = this.#held!;
    this.#held = undefined;
    await mkdir(folder, { recursive: true });
    await this.#muxer.start({
      ...FORMATS[extension].options,
      flush_packets: 1,
      max_interleave_delta: INTERLEAVE * 1e6,
    });
    this.#headerBytes = (await stat(this.#hidden)).size;
    for (const [packet, track] of held) await this.#mux(packet, track);
  }

  #mux(packet: Packet, track: SegmentTrack): Promise<void> {
    const origin = toTicks(this.start, track.timeBase);
    if (isKnown(packet.pts)) packet.pts -= origin;
    if (isKnown(packet.dts)) packet.dts -= origin;
    return this.#muxer.write(packet, this.#streams.get(track)!, track.timeBase);
  }

  async #reveal(): Promise<void> {
    if (this.#visible || (await stat(this.#hidden)).size <= this.#headerBytes!) return;
    await rename(this.#hidden, join(this.#options.folder, this.#file));
    this.#visible = true;
    this.#options.onVisible(this.#file);
  }
}
