import { BeforeAfter } from '../../ffmpeg/before-after.ts';
import type { LivePicture, Output, OutputContext } from './output.ts';
import { type VideoChunk, VideoOutput, type VideoSpec } from './video-output.ts';

/** A rendition that has the original in its upper half and the same frame, enhanced, in its lower half. */
export class CompareOutput implements Output {
  readonly #halves: BeforeAfter;
  readonly #video: VideoOutput;

  constructor(context: OutputContext<VideoChunk>, spec: VideoSpec) {
    this.#halves = new BeforeAfter(context.engine);
    this.#video = new VideoOutput(context, spec);
  }

  requestKeyframe(): void {
    this.#video.requestKeyframe();
  }

  /** The offline card has no halves. A player of this view goes by the stream's status instead. */
  async picture({ pair, time }: LivePicture): Promise<void> {
    if (!pair) return;
    using frame = await this.#halves.stack(pair.original, pair.enhanced);
    await this.#video.picture({ frame, time });
  }

  async close(): Promise<void> {
    this.#video.close();
    await this.#halves[Symbol.asyncDispose]();
  }
}
