/** The entry point of the process that works on uploaded files, so that a bad one can crash nothing else. */
import { Writable } from 'node:stream';
import { createEngine } from '../../pipeline/library/create-engine.ts';
import type { Engine, EngineOptions } from '../../pipeline/engines/engine.ts';
import { greyRegion, type Region } from '../../pipeline/engines/grey-region.ts';
import { type Job, type JobProgress, type JobResult, runJob } from '../../pipeline/files/job.ts';
import { InputError } from '../../pipeline/input-error.ts';
import { serveParent } from '../../pipeline/ipc/serve-parent.ts';
import { MediaError } from '../../pipeline/ffmpeg/ffmpeg.ts';
import type { Frame } from '../../pipeline/frame/format.ts';
import { findFrame } from '../../pipeline/files/read/find-frame.ts';
import { openFile } from '../../pipeline/files/read/open-file.ts';
import { readPictures } from '../../pipeline/files/read/read-pictures.ts';
import { openSource } from '../../pipeline/files/read/source.ts';
import { ManyFramesError } from '../../pipeline/files/write/destination.ts';
import { type BlurEstimate, estimateBlur } from '../../pipeline/signal/estimate-blur.ts';
import type { Upload } from '../http/schemas.ts';
import { type Backdrop, makeBackdrop } from './backdrop.ts';

const PROGRESS_MS = 200;
/** A file's sound may outlast its picture, so a preview past the last frame looks this many seconds earlier. */
const STEPS_BACK = [0, 0.1, 0.5, 2, 10];

let engine: Promise<Engine> | undefined;
let reportedAt = 0;

function onProgress(progress: JobProgress): void {
  if (performance.now() - reportedAt < PROGRESS_MS) return;
  reportedAt = performance.now();
  void server.calls.onProgress(progress);
}

async function run(job: Job, options: EngineOptions): Promise<JobResult> {
  await using enhancer = (await (engine ??= createEngine(options))).createEnhancer({ chain: job.chain });
  return await runJob(job, { enhancer, onProgress, blocking: true });
}

async function probe({ input: path }: { input: string }): Promise<Upload['media']> {
  await using input = await openFile(path);
  for await (using picture of readPictures(input)) {
    const { width, height } = picture.format;
    return input.still
      ? { kind: 'picture', width, height }
      : { kind: 'video', width, height, duration: input.duration };
  }
  throw new InputError('no frame of it can be decoded');
}

interface Moment {
  readonly input: string;
  readonly time: number;
}

export type Preview = { readonly jpeg: Uint8Array } & Pick<JobResult, 'findings'>;

async function preview({ input, chain, time }: Moment & Pick<Job, 'chain'>, options: EngineOptions): Promise<Preview> {
  const chunks: Buffer[] = [];
  const destination = new Writable({ write: (chunk: Buffer, _encoding, done) => (chunks.push(chunk), done()) });
  for (let step = 0; ; step++) {
    try {
      const { findings } = await run(
        { input, destination, chain, format: 'jpg', start: Math.max(0, time - STEPS_BACK[step]) },
        options,
      );
      return { jpeg: Buffer.concat(chunks), findings };
    } catch (error) {
      if (step === STEPS_BACK.length - 1 || !(error as Error).message.includes('no frame after')) throw error;
    }
  }
}

/** What `use` makes of the frame that a preview shows at a time. */
async function withFrame<Result>({ input, time }: Moment, use: (frame: Frame) => Promise<Result>): Promise<Result> {
  for (const back of STEPS_BACK) {
    await using source = await openSource(input, { start: Math.max(0, time - back) }, { warn() {}, blocking: true });
    for await (using picture of source.pictures(() => {})) return await use(picture);
  }
  throw new InputError(`it has no frame after ${time} s`);
}

function blurAt(
  { chain, region, ...moment }: Moment & Pick<Job, 'chain'> & { region: Region },
  options: EngineOptions,
): Promise<BlurEstimate> {
  return withFrame(moment, async (frame) =>
    estimateBlur(await greyRegion(await (engine ??= createEngine(options)), frame, chain, region)),
  );
}

async function backdropOf(
  { frame, chain }: Pick<Job, 'chain'> & { frame: Frame },
  options: EngineOptions,
): Promise<Backdrop> {
  return makeBackdrop(await (engine ??= createEngine(options)), frame, chain);
}

function backdropAt({ chain, ...moment }: Moment & Pick<Job, 'chain'>, options: EngineOptions): Promise<Backdrop> {
  return withFrame(moment, (frame) => backdropOf({ frame, chain }, options));
}

/** A fault of the file is told to a user who knows neither the paths that it is kept under nor the command's options. */
function blamingFile<Work extends Pick<Job, 'input'> & Partial<Job>, Result>(
  call: (work: Work, options: EngineOptions) => Promise<Result>,
): typeof call {
  return (work, options) =>
    call(work, options).catch((error: unknown) => {
      if (!(error instanceof InputError || error instanceof MediaError)) throw error;
      if (error.cause instanceof ManyFramesError) {
        throw new InputError(
          `a video does not fit into one ${work.format}: choose a video format, or a start time alone for one frame`,
        );
      }
      throw new InputError(
        error.message.replace(`${work.input}: `, '').replace(`write ${work.destination}`, 'write the result'),
      );
    });
}

const calls = {
  probe: blamingFile(probe),
  preview: blamingFile(preview),
  process: blamingFile(run),
  blurAt: blamingFile(blurAt),
  blurOf: estimateBlur,
  backdropAt: blamingFile(backdropAt),
  backdropOf,
  findFrame: blamingFile(({ input, time, step }: Moment & { step: number }) => findFrame(input, time, step)),
};
export type UploadCalls = typeof calls;

const server = serveParent<{ onProgress: typeof onProgress }>({ local: calls, events: ['onProgress'] });
// A service manager, and Ctrl-C on Windows, signal every process at once. Ending first would fail a job that the server
// is about to keep for its next start.
for (const name of ['SIGTERM', 'SIGINT']) process.removeAllListeners(name).on(name, () => {});
