/**
 * How many streams one server holds, each read by a WebRTC viewer on loopback, and what limits it. Linux only.
 *
 *   node bench/streams.ts CLIP [--engine gpu] [--preset classic] [--fps 30] [--counts 1,2,4] [--seconds 6]
 *
 * Run it in the package's folder, after the build. Without `--counts` it doubles the streams until some fall behind,
 * then narrows down.
 */
import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { launch, temporaryFolder } from '../test/support/processes.ts';
import { until } from '../test/support/wait.ts';
import { whepClient } from '../test/support/whep-client.ts';
import { cpuSeconds, megabytes, withDescendants } from './live/usage.ts';

/** More viewers than this in one process would make it the limit. */
const VIEWERS_A_PROCESS = 8;
/** A stream holds if its viewer gets this share of the frames. */
const HOLDS = 0.97;
const TICKS_A_MS = 90;
const WARM_UP_MS = 4000;
/** Seconds that any one wait may take. */
const PATIENCE = 20;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    engine: { type: 'string', default: 'auto' },
    preset: { type: 'string', default: 'classic' },
    fps: { type: 'string', default: '30' },
    seconds: { type: 'string', default: '6' },
    counts: { type: 'string' },
    view: { type: 'boolean' },
  },
});

/** In a child: watches the endpoints, and answers each message with what every viewer has seen. */
async function view(endpoints: string[]) {
  const viewers = await Promise.all(endpoints.map((url) => whepClient(url)));
  process.on('message', () => {
    // RTP time is the machine's monotonic clock at the frame's turn.
    const ticks = Number(process.hrtime.bigint()) * 1e-6 * TICKS_A_MS;
    const seen = viewers.map(({ counts: { frames, longestGap, timestamp } }) => ({
      frames,
      gap: longestGap / TICKS_A_MS,
      age: ((ticks - timestamp) | 0) / TICKS_A_MS,
    }));
    for (const { counts } of viewers) counts.longestGap = 0;
    process.send!(seen);
  });
  process.on('disconnect', () => process.exit());
  process.send!('ready');
}

async function reply(child: ChildProcess) {
  const [message] = await once(child, 'message', { signal: AbortSignal.timeout(PATIENCE * 1000) }).catch(() => {
    throw new Error(`a process of viewers gave no answer in ${PATIENCE} s`);
  });
  return message;
}

async function startViewers(endpoints: string[]) {
  const children = Array.from({ length: Math.ceil(endpoints.length / VIEWERS_A_PROCESS) }, (_, index) =>
    fork(process.argv[1], ['--view', ...endpoints.slice(index * VIEWERS_A_PROCESS, (index + 1) * VIEWERS_A_PROCESS)]),
  );
  await Promise.all(children.map(reply));
  const ask = (child: ChildProcess) => (child.send(''), reply(child));
  return {
    pids: children.map(({ pid }) => pid!),
    seen: async (): Promise<{ frames: number; gap: number; age: number }[]> =>
      (await Promise.all(children.map(ask))).flat(),
    [Symbol.dispose]: () => children.forEach((child) => child.kill()),
  };
}

async function measure(count: number) {
  using folder = temporaryFolder();
  const names = Array.from({ length: count }, (_, index) => `s${index}`);
  const sources = names.map((name) => `${name}=${resolve(positionals[0])}`);
  const options = ['--port', '0', '--no-token', '--engine', values.engine, '--preset', values.preset];
  await using server = launch(process.execPath, [resolve('dist/command/main.js'), 'serve', ...options, ...sources], {
    cwd: folder.path,
  });
  await until('the server', () => /^open /m.test(server.stdout) || server.child.exitCode !== null, PATIENCE + count);
  const url = /^open (http:\/\/[^/\s]+)/m.exec(server.stdout)?.[1];
  if (!url) {
    console.log(`${count} streams: the server did not start: ${server.stderr.trim().split('\n').at(-1)}`);
    return false;
  }
  using viewers = await startViewers(names.map((name) => `${url}/whep/${name}`));
  await until('every first frame', async () => (await viewers.seen()).every(({ frames }) => frames), PATIENCE).catch(
    console.log,
  );
  await sleep(WARM_UP_MS);

  const all = withDescendants([server.pid]);
  const groups = { pipelines: all.slice(1), server: [server.pid], viewers: viewers.pids };
  const sample = async () => ({
    seen: await viewers.seen(),
    at: performance.now() / 1000,
    cpu: Object.values(groups).map(cpuSeconds),
  });
  const before = await sample();
  await sleep(1000 * Number(values.seconds));
  const after = await sample();
  const seconds = after.at - before.at;
  const rates = after.seen.map(({ frames }, index) => (frames - before.seen[index].frames) / seconds);
  const [slowest, mean] = [Math.min(...rates), rates.reduce((sum, rate) => sum + rate) / count];
  const cores = after.cpu.map((used, index) => (used - before.cpu[index]) / seconds);
  const streams = await (await fetch(`${url}/api/streams`)).json();
  const steps: Record<string, number> = {};
  for (const { step, milliseconds } of streams.flatMap(({ timings }) => timings))
    steps[step] = (steps[step] ?? 0) + milliseconds / count;

  const holds = slowest >= HOLDS * Number(values.fps);
  const list = (entries: [string, number][]) =>
    entries.map(([name, value]) => `${name} ${value.toFixed(2)}`).join(', ');
  console.log(
    `${count} on the ${streams[0].engine}: the slowest viewer gets ${slowest.toFixed(1)} fps, the mean is ${mean.toFixed(1)}`,
  );
  const worst = (key: 'gap' | 'age') => Math.max(...after.seen.map((each) => each[key])).toFixed(0);
  console.log(`  ms: the longest gap ${worst('gap')}, the oldest picture at the end ${worst('age')}`);
  console.log(
    `  cores: ${list(Object.keys(groups).map((name, index) => [name, cores[index]]))}, of ${availableParallelism()}`,
  );
  console.log(`  ms a frame: ${list(Object.entries(steps))}`);
  console.log(
    `  MB: ${megabytes(all)} resident, ${megabytes(all, 'Pss')} with shared pages counted once; the server alone ${megabytes([server.pid])}`,
  );
  if (!holds) console.log(`  limit: ${limit(cores, steps)}`);
  return holds;
}

function limit([pipelines, server, viewers]: number[], steps: Record<string, number>) {
  if (pipelines + server + viewers > 0.85 * availableParallelism()) return 'every core is busy';
  if (server > 0.85) return "the server's one thread, which sends every packet";
  const [slowest] = Object.entries(steps).sort((a, b) => b[1] - a[1]);
  return slowest ? `cores are free, and the slowest step is ${slowest[0]}` : 'no frames came through';
}

async function search() {
  let [held, failed] = [0, Infinity];
  while (failed - held > Math.max(1, held / 8)) {
    const count = failed === Infinity ? Math.max(1, 2 * held) : (held + failed) >> 1;
    if (await measure(count)) held = count;
    else failed = count;
  }
  console.log(`One server holds ${held} streams, and not ${failed}.`);
}

if (values.view) await view(positionals);
else if (positionals.length !== 1) console.error('Give the path of one clip.');
else if (values.counts) for (const count of values.counts.split(',')) await measure(Number(count));
else await search();
