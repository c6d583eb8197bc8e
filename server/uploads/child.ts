/** The entry point of the process that works on uploaded files, so that a bad one can crash nothing else. */
import { Writable } from 'node:stream';
import { createEngine } from '../../pipeline/library/create-engine.ts';
import type { Engine } from '../../pipeline/engines/engine.ts';
import { type Job, type JobProgress, type JobResult, runJob } from '../../pipeline/files/job.ts';
import { InputError } from '../../pipeline/input-error.ts';
import { MediaError } from '../../pipeline/ffmpeg/ffmpeg.ts';
import { openFile } from '../../pipeline/files/read/open-file.ts';
import { readPictures } from '../../pipeline/files/read/read-pictures.ts';
import type { Upload } from '../http/schemas.ts';
import type { Answer, Order } from './tasks.ts';

const PROGRESS_MS = 200;
/** A file's sound may outlast its picture, so a preview past the last frame looks this many seconds earlier. */
const STEPS_BACK = [0, 0.1, 0.5, 2, 10];

let engine: Promise<Engine> | undefined;
let reportedAt = 0;

function answer(message: Answer): void {
  process.send?.(message, undefined, undefined, () => {});
}

function onProgress(progress: JobProgress): void {
  if (performance.now() - reportedAt < PROGRESS_MS) return;
  reportedAt = performance.now();
  answer({ type: 'progress', progress });
}

async function run(job: Job): Promise<JobResult> {
  await using enhancer = (await engine!).createEnhancer({ chain: job.chain });
  return await runJob(job, { enhancer, onProgress, blocking: true });
}

async function probe(path: string): Promise<Upload['media']> {
  await using input = await openFile(path);
  for await (using picture of readPictures(input)) {
    const { width, height } = picture.format;
    return input.still
      ? { kind: 'picture', width, height }
      : { kind: 'video', width, height, duration: input.duration };
  }
  throw new InputError('no frame of it can be decoded');
}

async function preview({ input, chain, time }: Extract<Order, { kind: 'preview' }>['task']): Promise<Uint8Array> {
  const chunks: Buffer[] = [];
  const destination = new Writable({ write: (chunk: Buffer, _encoding, done) => (chunks.push(chunk), done()) });
  for (const back of STEPS_BACK) {
    try {
      await run({ input, destination, chain, format: 'jpg', start: Math.max(0, time - back) });
      break;
    } catch (error) {
      if (back === STEPS_BACK.at(-1) || !(error as Error).message.includes('no frame after')) throw error;
    }
  }
  return Buffer.concat(chunks);
}

process.on('message', async (order: Order) => {
  const { kind, task } = order;
  try {
    if (kind === 'probe') return answer({ type: 'done', result: await probe(task.input) });
    engine ??= createEngine(order.engine);
    answer({ type: 'done', result: await (kind === 'preview' ? preview(task) : run(task)) });
  } catch (error) {
    if (!(error instanceof InputError || error instanceof MediaError)) throw error;
    answer({ type: 'refused', message: error.message.replace(`${task.input}: `, '') });
  }
});
// An ordinary exit would wait for threads that are busy in FFmpeg.
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
