import { constants } from 'node:os';
import { createEngine } from '../pipeline/library/create-engine.ts';
import type { Engine } from '../pipeline/engines/engine.ts';
import type { FileOutcome } from '../pipeline/files/batch/ledger.ts';
import type { JobOptions } from '../pipeline/files/job-options.ts';
import type { BatchResult } from '../pipeline/files/process-files.ts';
import { statIfExists } from '../pipeline/files/identity.ts';
import { InputError } from '../pipeline/input-error.ts';
import { formatOf, isStillFormat } from '../pipeline/files/write/formats.ts';
import { StepTimes } from '../pipeline/loop/step-times.ts';
import { type ChainOptions, configuredChain } from './chain-options.ts';
import { formatProfile, summarizeProfile } from './profile.ts';
import { type Progress, ProgressBar } from './progress-bar.ts';
import { oneLine } from './report-error.ts';

export interface ProcessOptions extends ChainOptions, JobOptions {
  readonly output: string;
  readonly jobs?: number;
  readonly queue?: string;
  readonly report?: string;
  readonly json?: boolean;
  readonly profile?: boolean;
}

const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Opening a GPU and compiling for it take longer than the CPU needs for one still. */
function engineFor([input, ...others]: string[], { engine, adapter }: ProcessOptions): ProcessOptions['engine'] {
  const format = formatOf(input);
  const isOneStill = others.length === 0 && format && isStillFormat(format) && !input.includes('%');
  return engine === 'auto' && !adapter && isOneStill ? 'cpu' : engine;
}

export async function runProcess(inputs: string[], options: ProcessOptions): Promise<void> {
  const stop = new AbortController();
  // A second signal finds no listener and ends the process at once.
  for (const name of STOP_SIGNALS) process.once(name, () => stop.abort(name));
  const engine = options.queue
    ? undefined
    : createEngine({ engine: engineFor(inputs, options), adapter: options.adapter });
  const started = engine?.catch(() => undefined);
  const bar = new ProgressBar(process.stderr);
  try {
    await processAndReport(inputs, options, engine, bar, stop.signal);
  } catch (error) {
    bar.clear();
    if (!stop.signal.aborted) {
      if (options.json && options.output !== '-') console.log(JSON.stringify({ error: (error as Error).message }));
      throw error;
    }
    console.error(
      `stopped: ${engine ? 'unfinished outputs were removed' : 'workers finish the files they have begun'}`,
    );
    process.exitCode = 128 + constants.signals[stop.signal.reason as 'SIGINT'];
  } finally {
    await (await started)?.close();
  }
  // A write that the reader of the pipe never takes would keep the process alive.
  if (stop.signal.aborted && options.output === '-') process.exit();
}

async function processAndReport(
  inputs: string[],
  options: ProcessOptions,
  engine: Promise<Engine> | undefined,
  bar: ProgressBar,
  signal: AbortSignal,
): Promise<void> {
  const { output, json, queue } = options;
  const isFolder = async (path: string): Promise<boolean> =>
    /[\\/]$/.test(path) || (path !== '-' && (await statIfExists(path))?.isDirectory() === true);
  const isBatch = inputs.length > 1 || (await isFolder(inputs[0])) || (await isFolder(output));
  if (isBatch && [...inputs, output].includes('-'))
    throw new InputError('- takes one input and one output, not a folder');
  if (queue && [...inputs, output].includes('-')) throw new InputError('--queue takes files, not a pipe');
  if (output === '-' && process.stdout.isTTY) throw new InputError('standard output is a terminal: redirect it');

  const profile = options.profile ? { times: new StepTimes(), engineBytes: 0 } : undefined;
  let firstFrameAt: number | undefined;
  const onProgress = (progress: Progress): void => {
    if (progress.frames > 0 && firstFrameAt === undefined) {
      firstFrameAt = performance.now();
      if (!json) void engine?.then(({ description }) => bar.print(`engine: ${description}`));
    }
    bar.update(progress);
  };
  const onFile = (outcome: FileOutcome): void => {
    if (outcome.status === 'failed') bar.print(`error: ${oneLine(outcome.error)}`);
    if (outcome.status !== 'done' || (json && output !== '-')) return;
    for (const warning of outcome.warnings) bar.print(`warning: ${oneLine(`${outcome.input}: ${warning}`)}`);
  };
  const settings = {
    ...options,
    chain: await configuredChain(options),
    engine,
    signal,
    profile,
    blocking: true,
    onProgress,
    onFile,
  };
  const result = await (queue ? submit(queue) : processHere());
  bar.clear();

  async function submit(url: string): Promise<BatchResult> {
    const { submitFiles } = await import('../server/queue/submit.ts');
    return submitFiles(url, inputs, output, { ...settings, isBatch, onNotice: (line) => bar.print(line) });
  }

  async function processHere(): Promise<BatchResult> {
    const { processFile, processFiles } = await import('../pipeline/files/process-files.ts');
    if (isBatch) return processFiles(inputs, output, settings);
    const [input, to] = [inputs[0], output];
    const done = await processFile(input === '-' ? process.stdin : input, to === '-' ? process.stdout : to, settings);
    const outcome = { input, output: to, status: 'done', ...done } as const;
    onFile(outcome);
    return { files: [outcome], ignored: [] };
  }

  const local = await engine;
  const seconds = performance.now() / 1000;
  const timing = profile && local && summarizeProfile(profile, local.kind, firstFrameAt);
  if (json) {
    const report = JSON.stringify({ engine: local?.description, seconds, ...result, profile: timing });
    (output === '-' ? console.error : console.log)(report);
  } else {
    console.error(`${summarize(result, isBatch)} in ${seconds.toFixed(1)} s`);
    if (timing) (output === '-' ? console.error : console.log)(formatProfile(timing));
  }
  if (result.files.some(({ status }) => status === 'failed')) process.exitCode = 1;
}

function summarize({ files, ignored }: BatchResult, isBatch: boolean): string {
  const [file] = files;
  if (!isBatch && file.status === 'done') {
    const frames = `${file.frames} ${file.frames === 1 ? 'frame' : 'frames'}`;
    return `${oneLine(file.output)}: ${frames}, ${file.width}x${file.height}, ${file.encoder},`;
  }
  const count = (status: FileOutcome['status']): number => files.filter((other) => other.status === status).length;
  const examples = `${ignored.slice(0, 3).map(oneLine).join(', ')}${ignored.length > 3 ? ', ...' : ''}`;
  const others = ignored.length > 0 ? `, ${ignored.length} ignored as not media (${examples})` : '';
  return `${count('done')} done, ${count('skipped')} skipped as already done, ${count('failed')} failed${others},`;
}
