/*
 * Whole jobs by the command, the library and the server, against the ffmpeg on PATH. Then a small still, and memory.
 *
 *   node bench/process.ts [--only speed|remedies|still|memory] [--encoder-preset ultrafast] [--engine auto] [clip ...]
 */
import { readFileSync, writeFileSync } from 'node:fs';
import { basename, extname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { processFile } from '../dist/index.js';
import { serveIn } from '../test/service/service.ts';
import { temporaryFolder } from '../test/support/processes.ts';
import { EVERY_REMEDY } from './every-remedy.ts';
import {
  countFrames,
  DENOISING_PEER_FILTERS,
  ffmpeg,
  ffmpegJob,
  generateClip,
  imenhance,
  PEER_FILTERS,
  printRace,
  race,
  run,
  scratchFolder,
} from './files/commands.ts';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    only: { type: 'string' },
    'encoder-preset': { type: 'string', default: 'ultrafast' },
    engine: { type: 'string', default: 'auto' },
  },
});
const { only, 'encoder-preset': encoderPreset, engine } = values;
const folder = scratchFolder();
const at = (name: string): string => join(folder, name);
const ours = (input: string, output: string, ...more: string[]): readonly string[] =>
  imenhance(input, '-o', at(output), '--engine', engine, '--encoder-preset', encoderPreset, '--crf', '18', ...more);
const clips =
  positionals.length > 0 || only === 'still' ? positionals : [generateClip(at('generated.mp4'), '1920x1080', 10)];

/** From the upload's first byte to the result's last. */
async function byServer(server, clip: string, output: string): Promise<void> {
  const { id } = await server.json('POST', `/api/jobs?name=clip${extname(clip)}`, readFileSync(clip));
  await server.json('POST', `/api/jobs/${id}/start`, { encoderPreset, crf: 18, format: extname(clip).slice(1) });
  while (['queued', 'running'].includes((await server.get(`/api/jobs/${id}`)).state)) await sleep(50);
  writeFileSync(output, await server.bytes(`/api/jobs/${id}/result`));
}

async function speed(clip: string): Promise<void> {
  using serverFolder = temporaryFolder();
  await using server = await serveIn(serverFolder, { args: ['--engine', engine] });
  // The clip's own container is sure to hold its sound.
  const outputs = ['filters', 'plain', 'classic', 'auto', 'library', 'server'].map((name) => name + extname(clip));
  const [filters, plain, classic, auto, library, served] = outputs;
  const seconds = await race({
    'ffmpeg, filters': [ffmpegJob(clip, at(filters), encoderPreset, PEER_FILTERS)],
    'ffmpeg, no filter': [ffmpegJob(clip, at(plain), encoderPreset, [])],
    'command, classic': [ours(clip, classic, '--preset', 'classic')],
    'command, auto': [ours(clip, auto)],
    'library, auto': () => processFile(clip, at(library), { engine, encoderPreset, crf: 18, overwrite: true }),
    'server, auto': () => byServer(server, clip, at(served)),
  });
  const counts = new Set(outputs.map((name) => countFrames(at(name))));
  if (counts.size !== 1) throw new Error(`the outputs differ in frames: ${[...counts].join(', ')}`);
  printRace(`${basename(clip)}, ${[...counts][0]} frames, x264 ${encoderPreset}`, seconds, 'ffmpeg, filters');
}

async function remedies(clip: string): Promise<void> {
  const [theirs, own] = ['denoised', 'remedied'].map((name) => name + extname(clip));
  const seconds = await race({
    'ffmpeg, with hqdn3d': [ffmpegJob(clip, at(theirs), encoderPreset, DENOISING_PEER_FILTERS)],
    'command, auto': [ours(clip, own)],
    'command, every remedy': [ours(clip, own, ...EVERY_REMEDY.flatMap((setting) => ['--set', setting]))],
  });
  if (countFrames(at(theirs)) !== countFrames(at(own))) throw new Error('the outputs differ in frames');
  printRace(`${basename(clip)}, x264 ${encoderPreset}`, seconds, 'ffmpeg, with hqdn3d');
}

async function still(): Promise<void> {
  run(ffmpeg('-f', 'lavfi', '-i', 'testsrc2=s=640x480,eq=brightness=-0.3', '-frames:v', '1', at('small.jpg')));
  const { seconds } = await race({ seconds: [ours(at('small.jpg'), 'still.jpg')] }, 9);
  console.log(`\none 640x480 JPEG, default preset: ${seconds.toFixed(2)} s`);
}

function memory(clip: string): void {
  const long = at(`long${extname(clip)}`);
  run(ffmpeg('-stream_loop', '9', '-i', clip, '-c', 'copy', long));
  console.log(`\npeak memory, default preset, x264 ${encoderPreset}`);
  for (const input of [clip, long]) {
    const report = JSON.parse(run(ours(input, 'memory.mp4', '--profile', '--json')));
    console.log(
      `  ${report.files[0].frames} frames: ${Math.round(report.profile.hostPeakBytes / 1e6)} MB on the ${report.engine}`,
    );
  }
}

if (!only || only === 'speed') for (const clip of clips) await speed(clip);
if (!only || only === 'remedies') for (const clip of clips) await remedies(clip);
if (!only || only === 'still') await still();
if (!only || only === 'memory') memory(clips[0]);
