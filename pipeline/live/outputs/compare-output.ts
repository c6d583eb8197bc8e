import { BeforeAfter } from '../../ffmpeg/before-after.ts';
import type { Output, OutputContext } from './output.ts';
import { type VideoChunk, VideoOutput, type VideoSpec } from './video-output.ts';

/** A rendition that has the original in its upper half and the same frame, enhanced, in its lower half. */
export function compareOutput(context: OutputContext<VideoChunk>, spec: VideoSpec): Output {
  const halves = new BeforeAfter(context.engine);
  const video = new VideoOutput(context, spec);
  return {
    requestKeyframe: () => video.requestKeyframe(),
    async picture({ pair, time }) {
      // The offline card has no halves. A player of this view goes by the stream's status instead.
      if (!pair) return;
      using frame = await halves.stack(pair.original, pair.enhanced);
      await video.picture({ frame, time });
    },
    async close() {
      video.close();
      await halves[Symbol.asyncDispose]();
    },
  };
}
