/*
 * Whole commands: `imenhance process` against the ffmpeg on PATH, then a small still, then memory.
 *
 *   npx tsx bench/process.ts [--only speed|still|memory] [--encoder-preset ultrafast] [--engine auto] [clip ...]
 */
import { basename, join } from 'node:path';
import { parseArgs } from 'node:util';
import {
  countFrames,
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

function speed(clip: string): void {
  const seconds = race({
    'ffmpeg, filters': [ffmpegJob(clip, at('filters.mp4'), encoderPreset, PEER_FILTERS)],
    'ffmpeg, no filter': [ffmpegJob(clip, at('plain.mp4'), encoderPreset, [])],
    'imenhance classic': [ours(clip, 'classic.mp4', '--preset', 'classic')],
    'imenhance auto': [ours(clip, 'auto.mp4')],
    'imenhance none': [ours(clip, 'none.mp4', '--preset', 'none')],
  });
  const counts = new Set(['filters', 'plain', 'classic', 'auto', 'none'].map((name) => countFrames(at(`${name}.mp4`))));
  if (counts.size !== 1) throw new Error(`the outputs differ in frames: ${[...counts].join(', ')}`);
  printRace(`${basename(clip)}, ${[...counts][0]} frames, x264 ${encoderPreset}`, seconds, 'ffmpeg, filters');
}

function still(): void {
  run(ffmpeg('-f', 'lavfi', '-i', 'testsrc2=s=640x480,eq=brightness=-0.3', '-frames:v', '1', at('small.jpg')));
  const { seconds } = race({ seconds: [ours(at('small.jpg'), 'still.jpg')] }, 9);
  console.log(`\none 640x480 JPEG, default preset: ${seconds.toFixed(2)} s`);
}

function memory(clip: string): void {
  run(ffmpeg('-stream_loop', '9', '-i', clip, '-c', 'copy', at('long.mp4')));
  console.log(`\npeak memory, default preset, x264 ${encoderPreset}`);
  for (const input of [clip, at('long.mp4')]) {
    const report = JSON.parse(run(ours(input, 'memory.mp4', '--profile', '--json')));
    console.log(
      `  ${report.files[0].frames} frames: ${Math.round(report.profile.hostPeakBytes / 1e6)} MB on the ${report.engine}`,
    );
  }
}

if (!only || only === 'speed') clips.forEach(speed);
if (!only || only === 'still') still();
if (!only || only === 'memory') memory(clips[0]);
