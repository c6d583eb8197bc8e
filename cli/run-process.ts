import { constants } from 'node:os';
import { setFlagsFromString } from 'node:v8';
import { createEngine } from '../pipeline/engines/create-engine.ts';
import type { Engine } from '../pipeline/engines/engine.ts';
import type { JobOptions } from '../pipeline/files/job-options.ts';
import type { BatchResult, FileOutcome } from '../pipeline/files/process-files.ts';
import { statIfExists } from '../pipeline/files/staging.ts';
import { InputError } from '../pipeline/input-error.ts';
import { StepTimes } from '../pipeline/loop/step-times.ts';
import { type ChainOptions, configuredChain } from './chain-options.ts';
import { formatProfile, summarizeProfile } from './profile.ts';
import { type Progress, ProgressBar } from './progress-bar.ts';
import { oneLine } from './report-error.ts';

export interface ProcessOptions extends ChainOptions, JobOptions {
  readonly output: string;
  readonly jobs?: number;
  readonly json?: boolean;
  readonly profile?: boolean;
}

const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

export async function runProcess(inputs: string[], options: ProcessOptions): Promise<void> {
  // V8 counts frames against its small heap, and would spend up to a fifth of the time in full collections.
  setFlagsFromString('--heap-growing-percent=500');
  const stop = new AbortController();
  // A second signal finds no listener and ends the process at once.
  for (const name of STOP_SIGNALS) process.once(name, () => stop.abort(name));
  const engine = createEngine({ engine: options.engine });
  const started = engine.catch(() => undefined);
  const bar = new ProgressBar(process.stderr);
  try {
    await processAndReport(inputs, options, engine, bar, stop.signal);
  } catch (error) {
    bar.clear();
    if (!stop.signal.aborted) {
      if (options.json && options.output !== '-') console.log(JSON.stringify({ error: (error as Error).message }));
      throw error;
    }
    console.error('stopped: unfinished outputs were removed');
    process.exitCode = 128 + constants.signals[stop.signal.reason as 'SIGINT'];
  } finally {
    await (await started)?.close();
  }
}

async function processAndReport(
  inputs: string[],
  options: ProcessOptions,
  engine: Promise<Engine>,
  bar: ProgressBar,
  signal: AbortSignal,
): Promise<void> {
  const { output, json } = options;
  const isFolder = async (path: string): Promise<boolean> =>
    /[\\/]$/.test(path) || (path !== '-' && (await statIfExists(path))?.isDirectory() === true);
  const isBatch = inputs.length > 1 || (await isFolder(inputs[0])) || (await isFolder(output));
  if (isBatch && [...inputs, output].includes('-'))
    throw new InputError('- takes one input and one output, not a folder');
  if (output === '-' && process.stdout.isTTY) throw new InputError('standard output is a terminal: redirect it');

  const profile = options.profile ? { times: new StepTimes(), engineBytes: 0 } : undefined;
  let firstFrameAt: number | undefined;
  const onProgress = (progress: Progress): void => {
    if (progress.frames > 0 && firstFrameAt === undefined) {
      firstFrameAt = performance.now();
      if (!json) void engine.then(({ description }) => bar.print(`engine: ${description}`));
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
  const { processFile, processFiles } = await import('../pipeline/files/process-files.ts');
  const result = isBatch ? await processFiles(inputs, output, settings) : await processOne(inputs[0], output, settings);
  bar.clear();

  async function processOne(input: string, to: string, given: typeof settings): Promise<BatchResult> {
    // The write that fails reports a closed pipe.
    if (to === '-') process.stdout.on('error', () => {});
    const done = await processFile(input === '-' ? process.stdin : input, to === '-' ? process.stdout : to, given);
    const outcome = { input, output: to, status: 'done', ...done } as const;
    onFile(outcome);
    return { files: [outcome], ignored: [] };
  }

  const { description, kind } = await engine;
  const seconds = performance.now() / 1000;
  const timing = profile && summarizeProfile(profile, kind, firstFrameAt);
  if (json) {
    const report = JSON.stringify({ engine: description, seconds, ...result, profile: timing });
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
