import { FramePool } from '../ffmpeg/frame-pool.ts';
import { type Picture, toPicture } from '../ffmpeg/picture.ts';
import { hasAlpha } from '../ffmpeg/pixel-formats.ts';
import type { Enhancer } from '../engines/engine.ts';
import { type FrameFormat, type PixelFormat, sameFormat } from '../frame/format.ts';
import { InputError } from '../input-error.ts';
import { type FrameLoop, runFrameLoop } from '../loop/frame-loop.ts';
import type { JobOptions } from './job-options.ts';
import { take } from './read/take.ts';

export interface StackContext extends Pick<FrameLoop<Picture>, 'signal' | 'times' | 'interrupt'> {
  /** Set up with the job's chain, whose masks each frame goes through. */
  enhancerFor(input: FrameFormat): Promise<Enhancer>;
  /** Fires for every frame, with the share of them that is merged. */
  onProgress(fraction: number): void;
}

/** The mean has finer steps than any of its frames. */
function mergedFormat({ format: { layout, matrix } }: Picture): PixelFormat {
  return { layout: layout === 'gray' ? layout : hasAlpha(layout) ? 'rgba' : 'rgb', depth: 16, matrix, range: 'full' };
}

/** The first `stack` pictures as one, of 16 bits. There is none if there are no pictures. */
export async function* stackPictures(
  pictures: AsyncIterable<Picture>,
  { stack: wanted = 1, stackRegion: region, stackScale: scale = 1, start = 0 }: JobOptions,
  { enhancerFor, onProgress, ...loop }: StackContext,
): AsyncGenerator<Picture> {
  using pool = new FramePool();
  using results = new DisposableStack();
  let [starting, format, merged]: [Promise<Enhancer>?, FrameFormat?, Picture?] = [];
  let count = 0;
  const startOn = async (input: FrameFormat): Promise<Enhancer> => {
    const enhancer = await enhancerFor(input);
    enhancer.configure({ still: false, stack: { region, scale } });
    enhancer.reset();
    results.defer(() => enhancer.configure({ stack: undefined }));
    return enhancer;
  };
  await runFrameLoop({
    ...loop,
    pictures: take(pictures, wanted),
    policy: 'wait',
    enhancer: { enhance: async (frame, output) => (await (starting ??= startOn(frame.format))).enhance(frame, output) },
    output: mergedFormat,
    async sink(enhanced, picture) {
      // The engine starts afresh for another format, and would drop the frames so far.
      if (!sameFormat((format ??= picture.format), picture.format))
        throw new InputError(`cannot stack ${wanted} frames: the pixel format changes after ${count}`);
      onProgress(++count / wanted);
      if (count < wanted) return;
      merged = toPicture(await pool.copy([enhanced], picture, { keepUntagged: true }));
    },
  }).catch((error: unknown) => {
    merged?.[Symbol.dispose]();
    throw error;
  });
  results.dispose();
  if (merged) yield merged;
  else if (count > 0) throw new InputError(`cannot stack ${wanted} frames: from ${start} s on it has only ${count}`);
}
