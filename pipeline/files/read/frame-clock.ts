import { type AvFrame, isKnown, rational, type Ratio, toTicks } from '../../ffmpeg/ffmpeg.ts';

/** Seconds. A packet that claims to last longer has a length that wrapped around 32 bits. */
export const LONGEST_PACKET = 1800;

/** Matroska's resolution: two frames closer than this would share a timestamp there. */
const NUDGE_SECONDS = 0.001;

/**
 * Gives each decoded frame a time later than the one before, and a duration, whatever the stream declares. It trusts
 * `pts` or `dts`, whichever has failed to rise less often, as FFmpeg's best-effort timestamp does. A frame with neither
 * starts where the last one ended, and one that would not be later is nudged past it.
 */
export class FrameClock {
  /** The stream's time base, divided until a nudge fits. */
  readonly timeBase: Ratio;
  readonly #origin: bigint;
  readonly #scale: bigint;
  readonly #nudge: bigint;
  readonly #longest: bigint;
  #step: bigint;
  #last?: { pts: bigint; duration: bigint };
  /** The last raw values, and how often each kind failed to rise: some AVI files store `pts` in decoding order. */
  readonly #pts = { last: -(2n ** 63n), faults: 0 };
  readonly #dts = { ...this.#pts };

  /** `origin` is the time, in seconds, of a first frame that has none. */
  constructor(timeBase: Ratio, frameRate: Ratio, origin = 0) {
    const scale = Math.ceil(timeBase.num / timeBase.den / NUDGE_SECONDS);
    this.timeBase = { num: timeBase.num, den: timeBase.den * scale };
    this.#origin = toTicks(origin, this.timeBase);
    this.#scale = BigInt(scale);
    this.#nudge = toTicks(NUDGE_SECONDS, this.timeBase);
    this.#longest = toTicks(LONGEST_PACKET, this.timeBase);
    this.#step = toTicks(frameRate.den / frameRate.num, this.timeBase);
  }

  /** Rewrites the frame's `pts`, `duration` and `timeBase`. */
  stamp(frame: AvFrame): void {
    const own = this.#ownTime(frame);
    const last = this.#last;
    let pts = own ?? (last ? last.pts + last.duration : this.#origin);
    if (last && pts <= last.pts) pts = last.pts + this.#nudge;
    else if (last && own !== undefined && pts - last.pts < this.#longest) this.#step = pts - last.pts;
    const declared = frame.duration * this.#scale;
    const duration = declared >= this.#nudge && declared < this.#longest ? declared : this.#step;
    this.#last = { pts, duration };
    frame.pts = pts;
    frame.duration = duration;
    frame.timeBase = rational(this.timeBase);
  }

  #ownTime({ pts, pktDts }: AvFrame): bigint | undefined {
    for (const [seen, value] of [
      [this.#pts, pts],
      [this.#dts, pktDts],
    ] as const) {
      if (!isKnown(value)) continue;
      if (value <= seen.last) seen.faults++;
      seen.last = value;
    }
    const best = isKnown(pts) && (this.#pts.faults <= this.#dts.faults || !isKnown(pktDts)) ? pts : pktDts;
    return isKnown(best) ? best * this.#scale : undefined;
  }
}
