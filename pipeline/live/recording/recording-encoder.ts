import { Encoder } from '../../ffmpeg/encoder.ts';
import { type AvFrame, toTicks } from '../../ffmpeg/ffmpeg.ts';
import { describe } from '../../ffmpeg/filter-graph.ts';
import { PerFormat } from '../../ffmpeg/per-format.ts';
import { VIDEO_TIME_BASE } from '../sources/feed.ts';
import type { Segmenter, VideoTrack } from './segmenter.ts';

/** Seconds between keyframes, which is how finely a player can seek without decoding ahead. */
const KEYFRAME_EVERY = 4;

/** On camera footage, leaving out these three tools saves 20 to 30% of the time and costs no PSNR at the same size. */
const X264 = { preset: 'superfast', tune: 'zerolatency', 'x264-params': 'partitions=none:aq-mode=0:weightp=0' };

/** Encodes frames into a segmenter as H.264. It holds no frame back, so a kill loses none here. */
export class RecordingEncoder implements Disposable {
  readonly #encoder = new PerFormat<Encoder>();
  #track!: VideoTrack;
  #time = -Infinity;
  #keyframeAt = -Infinity;
  readonly #segmenter: Segmenter;
  readonly #crf: number;

  constructor(segmenter: Segmenter, crf: number) {
    this.#segmenter = segmenter;
    this.#crf = crf;
  }

  /** `frame` is 8-bit 4:2:0 with even sides, and stays the caller's. */
  async write(frame: AvFrame, at: number): Promise<void> {
    const step = Math.min(Math.max(at - this.#time, 0.001), 1 / 10);
    const time = (this.#time = Math.max(at, this.#time + 0.001));
    using own = frame.clone()!;
    Object.assign(own, { pts: toTicks(time, VIDEO_TIME_BASE), duration: toTicks(step, VIDEO_TIME_BASE) });
    const encoder = await this.#encoder.get(describe(frame, VIDEO_TIME_BASE), () => this.#open(own));
    const keyframe = this.#segmenter.isDue(time) || time - this.#keyframeAt >= KEYFRAME_EVERY;
    if (keyframe) this.#keyframeAt = time;
    for (const packet of await encoder.encode(own, keyframe)) await this.#segmenter.video(packet, this.#track);
  }

  [Symbol.dispose](): void {
    this.#encoder[Symbol.dispose]();
  }

  async #open(like: AvFrame): Promise<Encoder> {
    await this.#segmenter.cut();
    const options = { ...X264, crf: this.#crf, g: 1000, 'forced-idr': 1, threads: 4 };
    const settings = { name: 'libx264', options, frameRate: { num: 30, den: 1 }, globalHeader: true };
    const encoder = await Encoder.open(like, settings);
    this.#track = { timeBase: VIDEO_TIME_BASE, extension: 'mp4', addTo: (muxer) => muxer.addEncoded(encoder) };
    return encoder;
  }
}
