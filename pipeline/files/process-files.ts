import { setMaxListeners } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import { InputError } from '../input-error.ts';
import type { StepTimes } from '../loop/step-times.ts';
import { isStillFormat } from './write/formats.ts';
import { type EnhanceOptions, LibraryCall } from '../library/call.ts';
import { BatchLedger, type BatchListener, type FileOutcome } from './batch/ledger.ts';
import { planBatch } from './batch/plan.ts';
import { defaultJobs } from './batch/default-jobs.ts';
import { EnhancerPool } from './batch/enhancer-pool.ts';
import { type JobContext, type JobProgress, type JobResult, runJob } from './job.ts';
import { type JobOptions, parseJobOptions } from './job-options.ts';
import type { Report, Run } from './report/report.ts';

interface RunOptions extends EnhanceOptions, JobOptions, Pick<JobContext, 'blocking'> {
  /** Stops the work and removes unfinished results. The call rejects with the signal's reason. */
  readonly signal?: AbortSignal;
  /** The path of a JSON file that gets the hashes of inputs and outputs, and all that is needed to repeat the run. */
  readonly report?: string;
  /** Collects the time of each step, and the engine's memory. */
  readonly profile?: { readonly times: StepTimes; engineBytes?: number };
}

export interface ProcessFileOptions extends RunOptions {
  readonly onProgress?: (progress: JobProgress) => void;
}

export interface ProcessFilesOptions extends RunOptions, BatchListener {
  /** Files at a time. Default: by the number of cores. */
  readonly jobs?: number;
}

export interface BatchResult {
  /** In the order of the inputs. */
  readonly files: readonly FileOutcome[];
  /** Files in the folders that are not named like a video or a still. */
  readonly ignored: readonly string[];
}

async function openReport({ report, signal }: RunOptions, run: Run): Promise<Report | undefined> {
  if (report === undefined) return undefined;
  return (await import('./report/report.ts')).Report.open(report, { ...run, signal });
}

/** Enhances a video, a still or an image sequence. The result appears whole or not at all. */
export async function processFile(
  input: string | Readable,
  output: string | Writable,
  options: ProcessFileOptions = {},
): Promise<JobResult> {
  const { signal, onProgress, profile, blocking } = options;
  const settings = parseJobOptions(options);
  await using call = new LibraryCall(options);
  await using report = await openReport(options, { chain: call.chain, options: settings, ends: [input, output] });
  const [from, destination] = (await report?.tap(input, output)) ?? [input, output];
  const enhancer = call.createEnhancer(profile !== undefined);
  const context = { enhancer, signal, onProgress, blocking, times: profile?.times };
  const result = await runJob({ ...settings, input: from, destination, chain: call.chain }, context).catch(
    async (error: unknown) => {
      // An engine that cannot start is no fault of the file's.
      await call.engine;
      throw error;
    },
  );
  if (profile) profile.engineBytes = call.bytes;
  const [read, written] = [input, output].map((end) => (typeof end === 'string' ? end : '-'));
  await report?.write([{ input: read, output: written, status: 'done', ...result }], await call.engine);
  return result;
}

/** Enhances files and folders into a folder, on one engine. A file that fails does not stop the rest. */
export async function processFiles(
  inputs: readonly string[],
  folder: string,
  options: ProcessFilesOptions = {},
): Promise<BatchResult> {
  const { profile, blocking } = options;
  const signal = AbortSignal.any(options.signal ? [options.signal] : []);
  setMaxListeners(0, signal);
  const settings = parseJobOptions(options);
  if (!Array.isArray(inputs)) throw new InputError('the inputs must be a list of paths');
  if (options.jobs !== undefined && !(Number.isInteger(options.jobs) && options.jobs >= 1)) {
    throw new InputError('jobs must be a whole number, 1 or more');
  }
  await using call = new LibraryCall(options);
  const { items, ignored } = await planBatch(inputs, folder, call.chain, settings);
  await using report = await openReport(options, { chain: call.chain, options: settings, ends: inputs });

  const ledger = new BatchLedger(items, options);
  const { work } = ledger;
  const pool = new EnhancerPool(() => call.createEnhancer(profile !== undefined));
  const queue = work.values();
  const lane = async (): Promise<void> => {
    for (const item of queue) {
      const { input, destination, format, modified, origin } = item;
      const onProgress = (progress: JobProgress): void => ledger.advance(item, progress);
      const job = { ...settings, input, destination, format, modified, origin, chain: call.chain };
      const result = await pool
        .lend((enhancer) => runJob(job, { enhancer, signal, onProgress, blocking, times: profile?.times }))
        .catch((error: Error) => (error instanceof InputError ? error : new Error(`${input}: ${error?.message}`)));
      signal.throwIfAborted();
      // An engine that cannot start is no fault of the file's.
      await call.engine;
      ledger.settle(item, result);
    }
  };
  const kind = work.every(({ format }) => isStillFormat(format)) ? 'stills' : 'clips';
  const lanes = Math.min(options.jobs ?? defaultJobs(kind), work.length);
  const ends = await Promise.allSettled(Array.from({ length: lanes }, lane));
  for (const end of ends) if (end.status === 'rejected') throw end.reason;
  if (profile) profile.engineBytes = call.bytes;
  await report?.write(ledger.outcomes, await call.engine);
  return { files: ledger.outcomes, ignored };
}
