import { addAbortListener } from 'node:events';
import { type EnhancedFrame, type Enhancer, FRAMES_IN_FLIGHT } from '../engines/engine.ts';
import type { Frame, PixelFormat } from '../frame/format.ts';
import { Queue } from './queue.ts';
import type { StepTimes } from './step-times.ts';

/** Frames that may wait for the engine, and frames between entering the engine and leaving the sink. */
const LIMITS = {
  wait: { waiting: 2, working: FRAMES_IN_FLIGHT },
  // Every queued frame of a live stream is delay: one is enhanced while one is encoded.
  drop: { waiting: 1, working: 2 },
} as const;

export interface FrameLoop<Source extends Frame & Disposable> {
  /** The loop disposes each. */
  readonly pictures: AsyncIterable<Source>;
  readonly enhancer: Pick<Enhancer, 'enhance'>;
  /** When the engine or the sink falls behind, a file waits and a live stream drops its oldest waiting frame. */
  readonly policy: keyof typeof LIMITS;
  /** The format to enhance a picture into. */
  output(picture: Source): PixelFormat;
  /**
   * Gets the frames in order, one at a time. Both are valid until its promise settles, unless it calls `keep`: then it
   * must release `enhanced` itself.
   */
  sink(enhanced: EnhancedFrame, picture: Source, keep: () => void): Promise<void> | void;
  onDrop?(): void;
  /** Fires when the loop stops early, to end a read that `pictures` is blocked in. */
  interrupt?(reason: unknown): void;
  /** Gets the engine's steps, if the enhancer profiles. */
  readonly times?: StepTimes;
  readonly signal?: AbortSignal;
}

/**
 * Reads, enhances and delivers frames, as three loops that run at once with a bounded queue between each two:
 *
 *     pictures -> read -> waiting -> enhance -> working -> deliver -> sink
 *
 * `working` holds promises, so the engine overlaps frames and the sink still gets them in order. It resolves at the end
 * of `pictures` and rejects with the first fault or the signal's reason; by then nothing is in flight or unreleased.
 */
export async function runFrameLoop<Source extends Frame & Disposable>(loop: FrameLoop<Source>): Promise<void> {
  const { signal, policy } = loop;
  signal?.throwIfAborted();
  const waiting = new Queue<Source>(LIMITS[policy].waiting);
  // The frame that is next for the sink has left this queue.
  const working = new Queue<{ picture: Source; result: Promise<EnhancedFrame> }>(LIMITS[policy].working - 1);
  let failure: { error: unknown } | undefined;
  const fail = (error: unknown): void => {
    if (failure) return;
    failure = { error };
    loop.interrupt?.(error);
  };

  // After a failure each part keeps taking from its queue, and only disposes, so that the part before it can end.
  async function read(): Promise<void> {
    for await (const picture of loop.pictures) {
      if (policy === 'wait') await waiting.room();
      using dropped = waiting.push(picture);
      if (failure) break;
      if (dropped) loop.onDrop?.();
    }
  }

  async function enhance(): Promise<void> {
    for (;;) {
      await working.room();
      const picture = await waiting.shift();
      if (!picture) return working.end();
      const result = (async () => {
        if (failure) throw failure.error;
        return loop.enhancer.enhance(picture, loop.output(picture));
      })();
      result.catch(fail);
      working.push({ picture, result });
    }
  }

  async function deliver(): Promise<void> {
    for await (const item of working) {
      try {
        using picture = item.picture;
        const enhanced = await item.result;
        let kept = false;
        using _release = { [Symbol.dispose]: () => kept || enhanced.release() };
        for (const { step, milliseconds } of enhanced.timings ?? []) loop.times?.add(step, milliseconds);
        if (!failure) await loop.sink(enhanced, picture, () => (kept = true));
      } catch (error) {
        fail(error);
      }
    }
  }

  using _abort = signal && addAbortListener(signal, () => fail(signal.reason));
  const reading = read().catch(fail);
  await Promise.all([reading.then(() => waiting.end()), enhance(), deliver()]);
  if (failure) throw failure.error;
}
