import { timed } from '../../loop/step-times.ts';
import { Encoder } from '../../ffmpeg/encoder.ts';
import { type AvFrame, toTicks } from '../../ffmpeg/ffmpeg.ts';
import { describe, Filter } from '../../ffmpeg/filter-graph.ts';
import { PerFormat } from '../../ffmpeg/per-format.ts';
import { VIDEO_TIME_BASE } from '../sources/feed.ts';
import type { LivePicture, Output, OutputContext } from './output.ts';
import { displaySize } from './video-output.ts';

export interface JpegSpec {
  /** The most pictures a second. At 0 it makes one for each request for a keyframe, and never the offline card. */
  readonly fps: number;
  /** The greatest width. 0 is the stream's own. */
  readonly width: number;
}

/** FFmpeg's quantiser, 1 to 31, in the unit of its `global_quality`. */
const QUALITY = { snapshot: 2 * 118, motion: 5 * 118 };

/** JPEG pictures, for snapshots and MJPEG. */
export class JpegOutput implements Output {
  readonly #converter = new Filter();
  readonly #encoder = new PerFormat<Encoder>();
  #wanted = true;
  #nextAt = -Infinity;
  #count = 0;
  readonly #context: OutputContext<Uint8Array>;
  readonly #spec: JpegSpec;

  constructor(context: OutputContext<Uint8Array>, spec: JpegSpec) {
    this.#context = context;
    this.#spec = spec;
  }

  requestKeyframe(): void {
    this.#wanted = true;
  }

  async picture({ frame, time, pair }: LivePicture): Promise<void> {
    const { fps } = this.#spec;
    if (fps === 0 ? !(this.#wanted && pair) : !this.#wanted && time < this.#nextAt) return;
    this.#wanted = false;
    // Half a period of credit keeps the mean rate when frames come a little late.
    if (fps > 0) this.#nextAt = Math.min(Math.max(this.#nextAt, time - 0.5 / fps), time) + 1 / fps;
    await timed(this.#context.times, 'jpeg', this.#encode(frame));
  }

  close(): void {
    this.#converter[Symbol.dispose]();
    this.#encoder[Symbol.dispose]();
  }

  async #encode(frame: AvFrame): Promise<void> {
    using converted = (await this.#converter.run(this.#filters(frame), [frame], VIDEO_TIME_BASE))[0];
    // The encoder refuses a time that does not rise, as that of the first picture after the card may not.
    converted.pts = toTicks(this.#count++, VIDEO_TIME_BASE);
    const quality = this.#spec.fps === 0 ? QUALITY.snapshot : QUALITY.motion;
    const options = { flags: '+qscale', global_quality: quality, threads: 1, huffman: 'default' };
    const open = (): Promise<Encoder> => Encoder.open(converted, { name: 'mjpeg', options });
    const encoder = await this.#encoder.get(describe(converted, VIDEO_TIME_BASE), open);
    for (using packet of await encoder.encode(converted)) this.#context.emit(packet.data!);
  }

  /** JPEG is always full-range BT.601, and browsers show its pixels square. */
  #filters(frame: AvFrame): string {
    const full = displaySize(frame);
    const width = Math.min(this.#spec.width || Infinity, full.width);
    const height = Math.max(1, Math.round((full.height * width) / full.width));
    return `scale=${width}:${height}:flags=bicubic:out_color_matrix=bt601:out_range=pc,setsar=1,format=yuv420p`;
  }
}
