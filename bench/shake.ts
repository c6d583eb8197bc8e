/*
 * Whole jobs on a shaky 1080p clip: `stabilize` against vid.stab's two passes, and `--stack` against OpenCV.
 *
 *   node bench/shake.ts [--only stabilize|stack] [--engine auto] [--seconds 10] [clip]
 */
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { pythonWith } from './engine/peers.ts';
import { countFrames, ffmpeg, ffmpegJob, imenhance, printRace, race, run, scratchFolder } from './files/commands.ts';

const STACKED = 32;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    only: { type: 'string' },
    engine: { type: 'string', default: 'auto' },
    seconds: { type: 'string', default: '10' },
  },
});
const folder = scratchFolder();
const at = (name: string): string => join(folder, name);

/** A scene with detail at every size, filmed by a hand that shakes by some 15 pixels and a third of a degree. */
function generateShakyClip(path: string): string {
  const octave = (side: number): string =>
    `color=gray:s=${2048 / side}x${1152 / side}:r=30,noise=alls=100,scale=2048:1152,trim=end_frame=1`;
  const scene = `${octave(4)}[a];${octave(16)}[b];${octave(64)}[c];[a][b][c]mix=3,loop=-1:1,setpts=N/30/TB`;
  const shake = 'rotate=0.006*sin(n*1.3):bilinear=0,crop=1920:1080:64+15*sin(n*0.9):36+15*sin(n*1.7):exact=1';
  const encoder = ['-c:v', 'libx264', '-preset', 'veryfast', '-b:v', '8M', '-pix_fmt', 'yuv420p'];
  run(ffmpeg('-filter_complex', `${scene},${shake}`, '-t', values.seconds, ...encoder, path));
  return path;
}

const clip = positionals[0] ?? generateShakyClip(at('shaky.mp4'));
const ours = (output: string, ...more: string[]): readonly string[] =>
  imenhance(clip, '-o', at(output), '--engine', values.engine, '--preset', 'none', ...more);

if (values.only !== 'stack') {
  const motion = at('motion.trf');
  const seconds = await race({
    'vid.stab': [
      ffmpeg('-i', clip, '-vf', `vidstabdetect=result=${motion}`, '-f', 'null', '-'),
      ffmpegJob(clip, at('peer.mp4'), 'ultrafast', ['-vf', `vidstabtransform=input=${motion}:smoothing=30`]),
    ],
    stabilize: [ours('steady.mp4', '--set', 'stabilize.smoothing=1', '--encoder-preset', 'ultrafast', '--crf', '18')],
  });
  if (countFrames(at('peer.mp4')) !== countFrames(at('steady.mp4'))) throw new Error('the outputs differ in frames');
  printRace(`${countFrames(clip)} frames, x264 ultrafast`, seconds, 'vid.stab');
}

if (values.only !== 'stabilize') {
  const python = pythonWith('cv2');
  if (!python) throw new Error('the peer needs Python with cv2');
  const seconds = await race({
    'OpenCV, ECC': [[python, 'bench/files/opencv-stack.py', clip, `${STACKED}`, at('peer.png')]],
    '--stack': [ours('stack.png', '--stack', `${STACKED}`)],
  });
  printRace(`${STACKED} frames into a 16-bit PNG`, seconds, 'OpenCV, ECC');
}
