/** Times the engines against their peers, on the same bytes, and checks that the outputs agree. */
import { Command } from 'commander';
import { writeFileSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { join } from 'node:path';
import { createEngine } from '../dist/pipeline/library/create-engine.js';
import { DEBLUR, FFT_FILTER, withFftFilter } from './engine/fft.ts';
import { startPeer } from './engine/peers.ts';
import { timeResident } from './engine/resident.ts';
import { median, timeEngine } from './engine/timing.ts';
import { CLASSIC, inputFrames, REPORTED, WIDTH } from './engine/workloads.ts';
import { scratchFolder } from './files/commands.ts';
import { toBytes } from './frames.ts';
import { decibels, meanSquaredError } from './quality/metrics.ts';

/** OpenCV rounds to 8 bits after each step and takes chroma from one pixel in four. A wrong chain scores under 30. */
const LEAST_AGREEMENT = 38;
/** Ours and the peer take turns this often, so that a busy moment hits both. */
const TURNS = 3;

const { clip, only } = new Command('npm run bench --')
  .option('--clip <file>', 'where real frames come from (default: the demo scene)')
  .option('--only <parts...>', 'cpu, gpu, width or fft', ['cpu', 'gpu', 'width', 'fft'])
  .parse()
  .opts();
const folder = scratchFolder();
const cores = availableParallelism();
const [best, cpu] = await Promise.all([createEngine(), createEngine({ engine: 'cpu' })]);
const round = (number, digits) => Number(number.toFixed(digits));

const time = (engine, workload, frames, mode) =>
  mode === 'resident' ? timeResident(workload, frames) : timeEngine(engine, workload, frames, mode);

async function prepare(workload, peerNames, threads) {
  const frames = await inputFrames(cpu, workload.input, clip);
  const path = join(folder, workload.title);
  writeFileSync(path, Buffer.concat(frames.map(toBytes)));
  return {
    workload,
    frames,
    peers: await Promise.all(peerNames.map((name) => startPeer(name, workload, threads, path))),
  };
}

async function race(engine, { workload, frames, peers }, modes) {
  const enhancer = engine.createEnhancer({ chain: workload.chain });
  const output = toBytes(await enhancer.enhance(frames[0], workload.output));
  await enhancer.close();
  const rows = [];
  for (const peer of peers) {
    const agreement = decibels(meanSquaredError(output, peer.output));
    if (!(agreement >= LEAST_AGREEMENT)) throw new Error(`${peer.name} differs on ${workload.title}: ${agreement} dB`);
    for (const mode of modes) {
      const turns = [];
      while (turns.length < (engine.kind === 'cpu' ? TURNS : 1))
        turns.push([await time(engine, workload, frames, mode), await peer.time(mode)]);
      const [ours, theirs] = [0, 1].map((side) => median(turns.map((turn) => turn[side])));
      rows.push({
        work: workload.title,
        mode,
        peer: peer.name,
        'ours ms': round(ours, 3),
        'peer ms': round(theirs, 3),
        ratio: round(theirs / ours, 2),
        'agree dB': round(agreement, 1),
      });
    }
    peer.close();
  }
  return rows;
}

console.log(`${cpus()[0].model}, ${cores} cores, Node ${process.versions.node}; engine auto is ${best.description}`);
for (const threads of only.includes('cpu') ? new Set([1, cores]) : []) {
  const engine = await createEngine({ engine: 'cpu', threads });
  console.log(`\n${engine.description}`);
  console.table(await race(engine, await prepare(CLASSIC[1], ['OpenCV'], threads), ['stream']));
  await engine.close();
}

if (only.includes('gpu') && best.kind === 'gpu') {
  // The peers compile side by side, and then run one at a time.
  const entries = await Promise.all(
    [...CLASSIC, ...REPORTED].map((workload) => prepare(workload, ['torch.compile', 'OpenCV OpenCL'], cores)),
  );
  const rows = [];
  for (const entry of entries) rows.push(...(await race(best, entry, ['resident', 'single', 'stream'])));
  console.log(`\n${best.description}`);
  console.table(rows);
}

for (const engine of only.includes('width') ? (best.kind === 'gpu' ? [best, cpu] : [cpu]) : []) {
  const rows = [];
  for (const workloads of WIDTH) {
    const frames = await inputFrames(cpu, workloads[0].input, clip);
    for (const mode of engine.kind === 'gpu' ? ['stream', 'resident'] : ['stream']) {
      const turns = workloads.map(() => []);
      for (let turn = 0; turn < (engine.kind === 'cpu' && frames[0].format.width < 4000 ? TURNS : 1); turn++) {
        for (const [at, workload] of workloads.entries()) turns[at].push(await time(engine, workload, frames, mode));
      }
      const times = turns.map(median);
      rows.push(
        ...workloads.map(({ title }, at) => ({
          work: title,
          mode,
          ms: round(times[at], 3),
          'x classic': round(times[at] / times[0], 2),
        })),
      );
    }
  }
  console.log(`\n${engine.description}`);
  console.table(rows);
}

if (only.includes('fft')) {
  const single = await createEngine({ engine: 'cpu', threads: 1 });
  for (const engine of best.kind === 'gpu' ? [single, cpu, best] : [single, cpu]) {
    const [peer, modes] =
      engine.kind === 'gpu' ? ['torch.fft', ['resident', 'single', 'stream']] : ['OpenCV', ['stream']];
    console.log(`\n${engine.description}`);
    const rows = [];
    for (const workload of DEBLUR) {
      const frames = await inputFrames(cpu, workload.input, clip);
      for (const mode of modes)
        rows.push({ work: workload.title, mode, ms: round(await time(engine, workload, frames, mode), 3) });
    }
    console.table(rows);
    const entry = await prepare(FFT_FILTER, [peer], engine === single ? 1 : cores);
    console.table(await withFftFilter(() => race(engine, entry, modes)));
  }
}
