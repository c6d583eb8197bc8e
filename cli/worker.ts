import { type Command, Option } from 'commander';
import type { EngineOptions } from '../pipeline/engines/engine.ts';
import { defaultJobs } from '../pipeline/files/batch/default-jobs.ts';
import { parseJobs } from './parse-jobs.ts';
import { addEngineOptions } from './chain-options.ts';
import { oneLine, reportError } from './report-error.ts';
import { parseSeconds } from './service-options.ts';

interface WorkerFlags extends EngineOptions {
  readonly queue: string;
  readonly jobs: number;
  readonly lease: number;
}

export function registerWorker(program: Command): void {
  const queue = new Option('--queue <url>', 'the Redis server, as redis://:password@host:6379');
  const command = program
    .command('worker')
    .description('enhance the files that `imenhance process --queue` submits')
    .addOption(queue.env('IMENHANCE_QUEUE').makeOptionMandatory());
  addEngineOptions(command)
    .option('--jobs <count>', 'files at a time', parseJobs, defaultJobs('clips'))
    .option('--lease <seconds>', 'how long a silent worker keeps its files from the others', parseSeconds, 30)
    .action(runWorker);
}

async function runWorker({ queue, jobs, lease, ...engineOptions }: WorkerFlags): Promise<void> {
  // Any user can read a command line, and this one may hold Redis's password. The title replaces it.
  process.title = 'imenhance worker';

  const stop = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM']) process.once(name, () => stop.abort());
  const log = (line: string): void => console.error(oneLine(line));
  const { createEngine } = await import('../pipeline/library/create-engine.ts');
  const { work } = await import('../server/queue/worker.ts');
  try {
    await using engine = await createEngine(engineOptions);
    log(`engine: ${engine.description}`);
    await work(queue, { engine, jobs, lease: Math.ceil(lease), signal: stop.signal, log });
  } catch (error) {
    reportError(error);
    process.exitCode = 1;
  }
  // While Redis is down, BullMQ's own connection would keep trying for ever.
  process.exit();
}
