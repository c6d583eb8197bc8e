import { type Job, WaitingError, Worker } from 'bullmq';
import { once, setMaxListeners } from 'node:events';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Engine } from '../../pipeline/engines/engine.ts';
import { isDated } from '../../pipeline/files/batch/plan.ts';
import { type JobProgress, runJob } from '../../pipeline/files/job.ts';
import { statIfExists } from '../../pipeline/files/identity.ts';
import { hasReceipt } from '../../pipeline/files/receipts.ts';
import { RELEASE } from '../../pipeline/files/report/report.ts';
import { removeParts } from '../../pipeline/files/staging.ts';
import { InputError } from '../../pipeline/input-error.ts';
import { LibraryCall } from '../../pipeline/library/call.ts';
import { connectRedis } from './redis.ts';
import { QUEUE_NAME, stamp, type Task, type TaskResult, taskSchema } from './task.ts';

export interface WorkerOptions {
  readonly engine: Engine;
  /** Files at a time. */
  readonly jobs: number;
  /** Seconds without a sign of life after which a task goes to another worker. */
  readonly lease: number;
  /** Hands the running tasks back, and ends the work. */
  readonly signal: AbortSignal;
  readonly log: (line: string) => void;
}

/** Workers that a file may outlive. One that crashes them all must not do so for ever. */
const MAX_STALLS = 3;
const PROGRESS_MS = 250;
/** Time to hand tasks back, which Redis may never answer. */
const GRACE_MS = 5000;

/** Works on the queue until the signal fires. Rejects after a fault that is not the file's, such as a lost GPU. */
export async function work(url: string, options: WorkerOptions): Promise<void> {
  const { engine, jobs, lease, log } = options;
  const broken = new AbortController();
  const signal = AbortSignal.any([options.signal, broken.signal]);
  setMaxListeners(0, signal);
  const connection = await connectRedis(url, log);

  async function take(entry: Job<Task, TaskResult>, token?: string): Promise<TaskResult> {
    const { data: task } = taskSchema.safeParse(entry.data);
    if (!task) throw new Error(`${entry.data?.input}: its worker runs another release of imenhance`);
    try {
      signal.throwIfAborted();
      log(`started: ${task.input}`);
      const result = await attempt(entry, task, engine, signal);
      log(`${result === 'done' ? 'already done' : 'done'}: ${task.output}`);
      return result;
    } catch (error) {
      if (signal.aborted) {
        await entry.moveToWait(token);
        throw new WaitingError();
      }
      // Otherwise this worker would go on to fail every file of the queue.
      if (!(error instanceof InputError)) broken.abort(error);
      const { message } = error as Error;
      const reason = message.startsWith(task.input) ? message : `${task.input}: ${message}`;
      log(`failed: ${reason}`);
      throw new Error(reason);
    }
  }

  const worker = new Worker<Task, TaskResult>(QUEUE_NAME, take, {
    connection,
    concurrency: jobs,
    lockDuration: lease * 1000,
    stalledInterval: lease * 500,
    maxStalledCount: MAX_STALLS,
    runRetryDelay: 1000,
  });
  // An outage has its own line, and makes one of these for each attempt to connect.
  worker.on('error', ({ message }) => connection.status === 'ready' && log(`warning: ${message}`));
  log(`waiting for files, ${jobs} at a time`);
  if (!signal.aborted) await once(signal, 'abort');
  await Promise.race([worker.close(), sleep(GRACE_MS, 0, { ref: false })]);
  connection.disconnect();
  broken.signal.throwIfAborted();
}

/** A task may be attempted twice, even at once. The disk, and not Redis, says whether its result has been made. */
async function attempt(entry: Job, task: Task, engine: Engine, signal: AbortSignal): Promise<TaskResult> {
  const { input, output, options, modified, origin, outputStamp } = task;
  const tag = entry.id!;
  const isMade = async (): Promise<boolean> => {
    const stats = await statIfExists(output).catch(() => undefined);
    if (!stats?.isFile() || !(origin ? await hasReceipt(output, origin) : isDated(stats, modified))) return false;
    return !options.overwrite || (await stamp(output)) !== outputStamp;
  };
  let reported = { at: -Infinity, pending: false };
  const onProgress = (progress: JobProgress): void => {
    if (reported.pending || performance.now() - reported.at < PROGRESS_MS) return;
    reported = { at: performance.now(), pending: true };
    const sent = (): unknown => (reported.pending = false);
    entry.updateProgress(progress).then(sent, sent);
  };
  const isRepeat = task.resubmitted || entry.attemptsStarted > 1;
  try {
    if (isRepeat && (await isMade())) return 'done';
    await using call = new LibraryCall({ chain: task.chain, engine });
    const context = { enhancer: call.createEnhancer(), signal, onProgress };
    const job = { ...options, input, destination: output, chain: call.chain, tag, modified, origin };
    return { ...(await runJob(job, context)), worker: { imenhance: RELEASE, engine: engine.description } };
  } catch (error) {
    // A rival attempt has finished first.
    if (error instanceof InputError && (await isMade())) return 'done';
    throw error;
  } finally {
    if (isRepeat && !signal.aborted) await removeParts(dirname(output), tag);
  }
}
