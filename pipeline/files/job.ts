import type { ReadStream } from 'node:fs';
import type { Readable, Writable } from 'node:stream';
import { getSystemErrorMap } from 'node:util';
import type { Chain } from '../chain/chain.ts';
import { maskSteps } from '../chain/geometry.ts';
import type { Enhancer } from '../engines/engine.ts';
import type { FrameFormat, PixelFormat } from '../frame/format.ts';
import { InputError } from '../input-error.ts';
import { runFrameLoop } from '../loop/frame-loop.ts';
import { type StepTimes, timed } from '../loop/step-times.ts';
import { type Finding, MeanFindings } from '../signal/findings.ts';
import { type AvFrame, MediaError } from '../ffmpeg/ffmpeg.ts';
import type { Picture } from '../ffmpeg/picture.ts';
import { abortOnClose } from '../ffmpeg/send.ts';
import { chooseEncoding } from './write/encoding.ts';
import { Finisher } from './write/finisher.ts';
import { MaskedOriginal } from './write/masked-original.ts';
import { CONTAINERS } from './write/formats.ts';
import { openDestination, requestedFormat } from './write/destination.ts';
import { type JobOptions, optionsFor } from './job-options.ts';
import { take } from './read/take.ts';
import { openSource } from './read/source.ts';
import { stackPictures } from './stack.ts';
import { Staging, type StagingOptions } from './staging.ts';

export interface Job extends JobOptions, StagingOptions {
  readonly input: string | Readable;
  readonly destination: string | Writable;
  readonly chain: Chain;
}

export interface JobProgress {
  readonly frames: number;
  /** Seconds of the result written. */
  readonly time: number;
  /** 0 to 1. Undefined when the input does not tell its length. */
  readonly fraction?: number;
}

/** Gives an enhancer for a job's first frame. A `still` job has no other frame. */
export type Borrow = (need: { input: FrameFormat; output?: PixelFormat; still: boolean }) => Promise<Enhancer>;

export interface JobContext {
  /** Set up with the job's chain. The job resets it and leaves it open. */
  readonly enhancer: Enhancer | Promise<Enhancer> | Borrow;
  readonly signal?: AbortSignal;
  /** Fires for every frame. */
  readonly onProgress?: (progress: JobProgress) => void;
  readonly times?: StepTimes;
  /** Read and write packets on this thread. Faster, but a slow disk stalls the event loop: not for servers. */
  readonly blocking?: boolean;
}

export interface JobResult {
  readonly frames: number;
  readonly width: number;
  readonly height: number;
  /** FFmpeg's name for the encoder of the video or the still. */
  readonly encoder: string;
  /** What the adaptive stages found, as means over the frames. */
  readonly findings: readonly Finding[];
  /** Damage that was found, and whatever the result could not hold. */
  readonly warnings: readonly string[];
}

/**
 * Enhances one input into one destination: source -> frame loop -> finisher -> writer -> staging. The result appears
 * whole or not at all. It rejects with the signal's reason, or with an `InputError` that starts with the input's name
 * when the input, the options or the disk are at fault.
 */
export async function runJob(job: Job, context: JobContext): Promise<JobResult> {
  const closed = new AbortController();
  // After a fault the listener stays, since the stream may emit its error later.
  const unwatch = typeof job.destination === 'string' ? undefined : abortOnClose(job.destination, closed);
  try {
    const result = await run(job, context, closed.signal);
    unwatch?.();
    return result;
  } catch (thrown) {
    context.signal?.throwIfAborted();
    const error: unknown = closed.signal.reason ?? thrown;
    const name = typeof job.input === 'string' ? job.input : 'the piped input';
    const { errno, syscall } = error as NodeJS.ErrnoException;
    const system = syscall && errno && getSystemErrorMap().get(errno)?.[1];
    if (!system && !(error instanceof InputError || error instanceof MediaError)) throw error;
    const cause = system
      ? `cannot ${describeCall(job, error as NodeJS.ErrnoException)}: ${system}`
      : (error as Error).message;
    throw new InputError(`${name}: ${cause}`, { cause: error });
  }
}

function describeCall({ input, destination }: Job, { syscall, path }: NodeJS.ErrnoException): string {
  const inputPath = typeof input === 'string' ? input : (input as ReadStream).path;
  if (syscall === 'read' || (path !== undefined && path === inputPath)) return 'read it';
  return `write ${typeof destination === 'string' ? destination : 'the output'}`;
}

async function run(job: Job, context: JobContext, closed: AbortSignal): Promise<JobResult> {
  const { times, onProgress, blocking, enhancer: given } = context;
  const warnings = new Set<string>();
  const warn = (message: string): void => void warnings.add(message);
  const stop = new AbortController();
  const signal = AbortSignal.any([closed, stop.signal, context.signal ?? closed]);

  const masks = maskSteps(job.chain);
  const io = { signal, times, blocking, warn, masked: masks.length > 0 };
  const requested = requestedFormat(job.destination, job);
  await using source = await openSource(job.input, job, io);
  const format = requested ?? (source.input?.pictures || job.stack ? 'png' : 'mkv');
  const options = optionsFor(format, job);
  if (job.stack && source.input?.still) throw new InputError('it is one picture, and a stack needs a video');
  const lost = new Set<string>();
  await using staging = new Staging(job);
  const dropped = (what: string): void => void lost.add(what);
  const destination = await openDestination(job.destination, source, staging, options, { ...io, format, dropped });
  await using writer = destination.writer;
  await using hider = job.compare && io.masked ? await MaskedOriginal.open(masks) : undefined;

  // The first picture decides the encoding.
  let finisher: Finisher | undefined;
  using _finisher = { [Symbol.dispose]: () => finisher?.[Symbol.dispose]() };
  const finishing = { ...job, image: !CONTAINERS[format]?.codecs.length, fromStill: source.input?.still, warn };
  const output = ({ format: pixels }: Picture): PixelFormat => {
    finisher ??= new Finisher(pixels, chooseEncoding(format, destination.kind === 'clip', pixels, options), finishing);
    return finisher.pixels;
  };

  const findings = new MeanFindings();
  const result = { frames: 0, width: 0, height: 0 };
  const write = async (frames: AvFrame[], picture?: Picture): Promise<void> => {
    for (const frame of frames) {
      Object.assign(result, { frames: result.frames + 1, width: frame.width, height: frame.height });
      await writer.write(frame, finisher!.encoding, picture);
    }
  };
  let borrowing: Enhancer | Promise<Enhancer> | undefined;
  const borrow = async (need: Parameters<Borrow>[0]): Promise<Enhancer> =>
    (borrowing ??= typeof given === 'function' ? given(need) : given);
  const loop = { interrupt: (reason: unknown) => stop.abort(reason), signal, times };
  const decoded = source.pictures((packet) => writer.carry(packet));
  const pictures = job.stack
    ? stackPictures(decoded, job, {
        ...loop,
        enhancerFor: (input) => borrow({ input, still: false }),
        onProgress: (fraction) => onProgress?.({ frames: 0, time: 0, fraction }),
      })
    : decoded;
  let hasStarted = false;
  await runFrameLoop({
    ...loop,
    pictures: destination.kind === 'frame' ? take(pictures, 1) : pictures,
    // Decoding begins while the engine starts.
    enhancer: {
      async enhance(frame, pixels) {
        const isFirst = !hasStarted;
        hasStarted = true;
        const still = source.input?.still === true || destination.kind === 'frame';
        const need = { input: frame.format, output: pixels, still };
        const enhancer = await borrow(need);
        // Nothing may come between these calls, since stills share an enhancer.
        if (isFirst) {
          enhancer.configure({ still });
          enhancer.reset();
        }
        return enhancer.enhance(frame, pixels);
      },
    },
    policy: 'wait',
    output,
    async sink(enhanced, picture, keep) {
      findings.add(enhanced.findings);
      const borrowed = writer.borrows ? finisher!.borrow(enhanced, picture) : undefined;
      using hidden = await hider?.of(picture);
      const finish = (): Promise<AvFrame[]> => finisher!.finish(enhanced, hidden ?? picture);
      const frames = borrowed ? [borrowed] : await timed(times, 'convert', finish);
      if (borrowed) keep();
      else enhanced.release();
      await write(frames, picture);
      // A still's metadata goes with it only while its source is at hand.
      if (destination.kind !== 'clip') await write(await finisher!.drain(), picture);
      const fraction = job.stack ? 1 : source.duration && Math.min(Math.max(picture.time / source.duration, 0), 1);
      onProgress?.({ frames: result.frames, time: picture.time, fraction });
    },
  });
  if (!finisher) throw new InputError(whyEmpty(options));
  await write(await finisher.drain());
  await writer.finish();
  signal.throwIfAborted();
  await timed(times, 'write', () => staging.commit());
  if (lost.size > 0) warn(`not carried into ${format}: ${[...lost].join(', ')}`);
  const stale = [...(destination.leftOver ?? [])];
  if (stale.length > 0) warn(`pictures of an earlier sequence are still there: ${stale.length}, from ${stale[0]}`);
  return { ...result, encoder: writer.encoderName!, findings: findings.list(), warnings: [...warnings] };
}

function whyEmpty({ start = 0, duration }: JobOptions): string {
  if (duration !== undefined) return `it has no frame from ${start} s to ${start + duration} s`;
  return start > 0 ? `it has no frame after ${start} s` : 'no frame of it can be decoded';
}
