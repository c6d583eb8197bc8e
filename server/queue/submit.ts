import { type Job, Queue } from 'bullmq';
import { hash } from 'node:crypto';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { mapChainFiles } from '../../pipeline/chain/chain.ts';
import { BatchLedger, type BatchListener } from '../../pipeline/files/batch/ledger.ts';
import { type BatchItem, planBatch } from '../../pipeline/files/batch/plan.ts';
import type { JobProgress } from '../../pipeline/files/job.ts';
import { type JobOptions, parseJobOptions } from '../../pipeline/files/job-options.ts';
import type { BatchResult } from '../../pipeline/files/process-files.ts';
import { hashChain } from '../../pipeline/files/receipts.ts';
import { Report } from '../../pipeline/files/report/report.ts';
import { type ChainChoice, chooseChain } from '../../pipeline/library/call.ts';
import { connectRedis } from './redis.ts';
import { QUEUE_NAME, stamp, type Task, type TaskResult } from './task.ts';

export interface SubmitOptions extends ChainChoice, JobOptions, BatchListener {
  /** Whether `destination` is a folder for all the inputs, or the file for the only one. */
  readonly isBatch: boolean;
  /** Where to write a report. */
  readonly report?: string;
  /** Takes back the files that no worker has begun. The call rejects with the signal's reason. */
  readonly signal: AbortSignal;
  /** Says why nothing is moving. */
  readonly onNotice: (message: string) => void;
}

type Item = Omit<BatchItem, 'format'> & Pick<JobOptions, 'format'>;
type Pending = Map<string, { readonly item: Item; readonly task: Task }>;

const POLL_MS = 200;
/** Each poll lists the whole queue, so a long one is polled less often. */
const POLL_MS_A_TASK = 0.1;
const BULK = 500;
/** Time to take tasks back, which Redis may never answer. */
const WITHDRAW_MS = 5000;
/** Seconds that Redis keeps a finished task, for a submitter that was cut off meanwhile. */
const KEEP = { age: 24 * 3600 };

/** Has workers process files, and resolves when each is settled, however often they or Redis restart. */
export async function submitFiles(
  url: string,
  inputs: readonly string[],
  destination: string,
  options: SubmitOptions,
): Promise<BatchResult> {
  const { signal } = options;
  const settings = parseJobOptions(options);
  const chain = mapChainFiles(chooseChain(options), (path) => resolve(path));
  const { items, ignored } = options.isBatch
    ? await planBatch(inputs, destination, chain, settings)
    : { items: [{ input: inputs[0], destination, format: settings.format }], ignored: [] };
  const run = { chain, options: settings, ends: [...inputs, destination], signal };
  await using report = options.report === undefined ? undefined : await Report.open(options.report, run);
  const connection = await connectRedis(url, options.onNotice);
  const defaultJobOptions = { removeOnComplete: KEEP, removeOnFail: KEEP };
  const queue = new Queue<Task, TaskResult>(QUEUE_NAME, { connection, defaultJobOptions }).on('error', () => {});
  try {
    const ledger = new BatchLedger<Item>(items, options);
    const pending: Pending = new Map();
    const chainHash = await hashChain(chain);
    for (const item of ledger.work) {
      const paths = { input: resolve(item.input), output: resolve(item.destination) };
      const own = { options: { ...settings, format: item.format }, modified: item.modified, origin: item.origin };
      const work = { version: 1, ...paths, chain, ...own, outputStamp: await stamp(item.destination) } as const;
      const task: Task = { ...work, modified: item.modified ?? performance.timeOrigin + performance.now() };
      // The same work has the same ID, so a command that is run again joins the tasks that are under way.
      pending.set(hash('sha256', JSON.stringify([work, chainHash])).slice(0, 24), { item, task });
    }
    signal.throwIfAborted();
    await Promise.race([follow(queue, pending, ledger, options), once(signal, 'abort')]).catch((error: unknown) => {
      if (!signal.aborted) throw error;
    });
    // Redis refuses to remove the tasks that are running.
    const withdrawn = signal.aborted && Promise.allSettled(pending.keys().map((id) => queue.remove(id)));
    if (withdrawn) await Promise.race([withdrawn, sleep(WITHDRAW_MS, 0, { ref: false })]);
    signal.throwIfAborted();
    await report?.write(ledger.outcomes);
    return { files: ledger.outcomes, ignored };
  } finally {
    connection.disconnect();
  }
}

/** It polls, because events that Redis loses in a restart would never come, and neither would lost tasks. */
async function follow(
  queue: Queue<Task, TaskResult>,
  pending: Pending,
  ledger: BatchLedger<Item>,
  { signal, onNotice }: SubmitOptions,
): Promise<void> {
  const add = async (ids: string[], resubmitted: boolean): Promise<void> => {
    const entries = ids.map((jobId) => ({
      name: 'enhance',
      data: { ...pending.get(jobId)!.task, resubmitted },
      opts: { jobId },
    }));
    while (entries.length > 0 && !signal.aborted) await queue.addBulk(entries.splice(0, BULK));
  };
  // An earlier run's verdict is out of date: the result has gone since, or what failed may have been mended.
  const earlier = await Promise.all([...pending.keys()].map((id) => queue.getJob(id)));
  await Promise.all(earlier.map((entry) => entry?.finishedOn && queue.remove(entry.id!)));
  await add([...pending.keys()], false);
  // Hosted services may forbid the command behind this.
  const workers = await queue.getWorkersCount().catch(() => undefined);
  if (workers === 0 && pending.size > 0)
    onNotice('waiting for a worker: start one with `imenhance worker --queue URL`');

  while (pending.size > 0) {
    await sleep(POLL_MS + POLL_MS_A_TASK * pending.size, undefined, { signal });
    const queued = new Set(await queue.getRanges(['waiting', 'active']));
    const left = [...pending.keys()].filter((id) => !queued.has(id));
    const [active, entries] = await Promise.all([queue.getActive(), Promise.all(left.map((id) => queue.getJob(id)))]);
    for (const { id, progress } of active.filter((entry) => entry && pending.has(entry.id!))) {
      if (typeof progress === 'object') ledger.advance(pending.get(id!)!.item, progress as JobProgress);
    }
    for (const [index, entry] of entries.entries()) {
      if (!entry?.finishedOn) continue;
      ledger.settle(pending.get(left[index])!.item, resultOf(entry));
      pending.delete(left[index]);
    }
    const lost = left.filter((_, index) => !entries[index]);
    await add(lost, true);
  }
}

function resultOf({ returnvalue, failedReason = '', data }: Job<Task, TaskResult>): TaskResult | Error {
  if (returnvalue) return returnvalue;
  const stalled = failedReason.startsWith('job stalled');
  return new Error(stalled ? `${data.input}: every worker that took it died or was cut off` : failedReason);
}
