import { readFileSync } from 'node:fs';
import { FRAMES_IN_FLIGHT } from '../pipeline/engines/engine.ts';
import type { StepTime, StepTimes } from '../pipeline/loop/step-times.ts';

export interface Profile {
  readonly steps: readonly (StepTime & { readonly share: number })[];
  /** From the start of the process to the first enhanced frame: loading, opening, compiling. */
  readonly startUpMs: number;
  readonly runMs: number;
  readonly hostPeakBytes: number;
  readonly gpuBytes: number;
  /** A step's name, or `enhance` for all of the engine's steps together. */
  readonly bottleneck: string;
}

const BEFORE = ['demux', 'decode', 'filter'];
const AFTER = ['convert', 'encode', 'write'];

const ADVICE: Readonly<Record<string, string>> = {
  'start-up': 'the job is short; give many files to one command',
  demux: 'reading the input is slow; a faster engine would not help',
  decode: 'decoding the input takes longest; a faster engine would not help',
  filter: 'deinterlacing, turning or tone-mapping the input takes longest',
  enhance: 'the chain takes longest; try a lighter preset',
  convert: "making frames into the output's format takes longest",
  encode: 'try a faster --encoder-preset or --codec',
  write: 'writing the output is slow; try another disk',
};

/** On Linux `maxRSS` survives `exec`, so it starts at the size of the program that ran this one. `VmHWM` does not. */
function peakBytes(): number {
  const own = process.platform === 'linux' ? /^VmHWM:\s*(\d+)/m.exec(readFileSync('/proc/self/status', 'utf8')) : null;
  return 1024 * (own ? Number(own[1]) : process.resourceUsage().maxRSS);
}

export function summarizeProfile(
  { times, engineBytes }: { readonly times: StepTimes; readonly engineBytes: number },
  engine: 'gpu' | 'cpu',
  firstFrameAt = performance.now(),
): Profile {
  const all = times.list();
  const named = (names: string[]): StepTime[] => names.flatMap((name) => all.filter(({ step }) => step === name));
  const enhancing = all.filter(({ step }) => !BEFORE.includes(step) && !AFTER.includes(step));
  const sum = (steps: StepTime[]): number => steps.reduce((total, { milliseconds }) => total + milliseconds, 0);
  const runMs = performance.now() - firstFrameAt;
  // A GPU's transfers are mostly waiting, which several frames do at once.
  const transfers = engine === 'gpu' ? sum(named(['upload', 'download'])) : 0;
  const totals = [
    ...named([...BEFORE, ...AFTER]),
    { step: 'enhance', milliseconds: sum(enhancing) - transfers * (1 - 1 / FRAMES_IN_FLIGHT) },
    { step: 'start-up', milliseconds: firstFrameAt > runMs ? Infinity : 0 },
  ];
  const steps = [...named(BEFORE), ...enhancing, ...named(AFTER)];
  return {
    steps: steps.map((step) => ({ ...step, share: step.milliseconds / sum(all) })),
    startUpMs: firstFrameAt,
    runMs,
    hostPeakBytes: peakBytes(),
    gpuBytes: engine === 'gpu' ? engineBytes : 0,
    bottleneck: totals.reduce((a, b) => (b.milliseconds > a.milliseconds ? b : a)).step,
  };
}

export function formatProfile({ steps, startUpMs, runMs, hostPeakBytes, gpuBytes, bottleneck }: Profile): string {
  const width = Math.max(4, ...steps.map(({ step }) => step.length));
  const row = (name: string, ...cells: string[]): string =>
    name.padEnd(width) + cells.map((cell) => cell.padStart(11)).join('');
  const megabytes = (bytes: number): string => `${Math.round(bytes / 1e6)} MB`;
  return [
    row('step', 'calls', 'total ms', 'ms a call', 'share'),
    ...steps.map(({ step, calls, milliseconds: total, share }) =>
      row(step, String(calls), total.toFixed(1), (total / calls).toFixed(2), `${(share * 100).toFixed(1)}%`),
    ),
    '',
    `start-up: ${Math.round(startUpMs)} ms to the first frame, then ${Math.round(runMs)} ms in which the steps overlap`,
    `memory: host ${megabytes(hostPeakBytes)} at peak, GPU ${megabytes(gpuBytes)}`,
    `bottleneck: ${bottleneck} (${ADVICE[bottleneck]})`,
  ].join('\n');
}
