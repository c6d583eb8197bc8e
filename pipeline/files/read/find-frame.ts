import { toSeconds, toTicks } from '../../ffmpeg/ffmpeg.ts';
import { InputError } from '../../input-error.ts';
import { openSource } from './source.ts';
import { SAME_TIME } from './timeline.ts';

/** Seconds before the given time from which frames are decoded, in turn, until the wanted one is among them. */
const LOOK_BACK = [0.25, 2, 16, 128, Infinity];

/**
 * The time of the frame that is `step` frames after, or if negative before, the one that a job would start with at
 * `time`. It stops at the file's first and last frame. The frames are read as a job reads them, so the result is right at
 * a variable rate and for repaired timestamps. It is in whole milliseconds, and as a job's `start` picks that very frame.
 */
export async function findFrame(path: string, time: number, step: number): Promise<number> {
  for (const back of LOOK_BACK) {
    const start = Math.max(0, time - back);
    await using source = await openSource(path, { start }, { warn() {}, blocking: true });
    // A cut shifts the timestamps by whole ticks, and in AVI a tick is a frame.
    const { timeBase } = source.input!.video;
    const [origin, wanted] = [start, time].map((seconds) => toSeconds(toTicks(seconds, timeBase), timeBase));
    const times: number[] = [];
    let earlier = 0;
    for await (using picture of source.pictures(() => {})) {
      times.push(origin + picture.time);
      if (times.at(-1)! < wanted - SAME_TIME) earlier++;
      if (times.length > earlier + Math.max(step, 0)) break;
    }
    const last = times.length - 1;
    const index = Math.min(Math.min(earlier, last) + step, last);
    // Rounding up by as much as `SAME_TIME` would pick the next frame.
    if (index >= 0 || (start === 0 && last >= 0))
      return Math.max(0, Math.floor(1000 * (times[Math.max(index, 0)] + 0.8 * SAME_TIME)) / 1000);
    if (start === 0) break;
  }
  throw new InputError('no frame of it can be decoded');
}
