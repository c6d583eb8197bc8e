/*
 * A folder of 200 photos against an OpenCV script and an ffmpeg loop, and one of 20 short clips against an ffmpeg loop.
 *
 *   node bench/folders.ts [--only photos|clips] [--no-loop] [--photos FOLDER] [--clip FILE]
 *
 * The photos of `--photos` are repeated up to 200, and `--clip` is cut into the clips. PYTHON must have OpenCV.
 */
import { copyFileSync, mkdirSync, readdirSync, statSync } from 'node:fs';
import { extname, join } from 'node:path';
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

const PHOTOS = 200;
const CLIPS = 20;

const { values } = parseArgs({
  options: {
    only: { type: 'string' },
    photos: { type: 'string' },
    clip: { type: 'string' },
    'no-loop': { type: 'boolean' },
  },
});
const scratch = scratchFolder();

function folder(name: string): string {
  mkdirSync(join(scratch, name), { recursive: true });
  return join(scratch, name);
}

async function photos(): Promise<void> {
  const [from, ours, theirs] = [folder('photos'), folder('photos-ours'), folder('photos-opencv')];
  const originals = values.photos ?? folder('generated');
  if (!values.photos) {
    const picture = 'testsrc2=s=1920x1080:r=2,eq=brightness=-0.25:contrast=0.5,noise=alls=6:allf=t';
    run(ffmpeg('-f', 'lavfi', '-i', picture, '-frames:v', '20', '-q', '3', join(originals, '%d.jpg')));
  }
  const names = readdirSync(originals).sort();
  for (let i = 0; i < PHOTOS; i++) {
    const name = names[i % names.length];
    copyFileSync(join(originals, name), join(from, `${1000 + i}${extname(name)}`));
  }
  const opencv = [process.env.PYTHON ?? '/usr/bin/python3', 'bench/files/opencv-photos.py'];
  const loop = readdirSync(from).map((name) =>
    ffmpeg('-i', join(from, name), ...PEER_FILTERS, '-q', '2', join(folder('photos-ffmpeg'), name)),
  );
  const seconds = await race({
    'OpenCV, plain loop': [[...opencv, 'loop', from, theirs]],
    'OpenCV, process pool': [[...opencv, 'pool', from, theirs]],
    'imenhance auto': [imenhance(from, '-o', ours)],
    'imenhance classic': [imenhance(from, '-o', ours, '--preset', 'classic')],
  });
  printRace(
    `${PHOTOS} photos`,
    { ...seconds, ...(!values['no-loop'] && (await race({ 'ffmpeg loop': loop }, 1))) },
    'OpenCV, process pool',
  );
  const megabytes = (path: string): string =>
    (readdirSync(path).reduce((sum, name) => sum + statSync(join(path, name)).size, 0) / 1e6).toFixed(1);
  const psnr = Number(run([...opencv, 'psnr', ours, theirs])).toFixed(1);
  console.log(`  classic against OpenCV: ${psnr} dB, ${megabytes(ours)} MB against ${megabytes(theirs)} MB`);
}

async function clips(): Promise<void> {
  const [from, ours, theirs] = [folder('clips'), folder('clips-ours'), folder('clips-ffmpeg')];
  const whole = values.clip ?? generateClip(join(scratch, 'whole.mp4'), '1280x720', CLIPS + 1);
  const names = Array.from({ length: CLIPS }, (_, i) => `${i}.mp4`);
  for (const [i, name] of names.entries()) {
    run(ffmpeg('-ss', String(i), '-t', '2', '-i', whole, '-preset', 'veryfast', join(from, name)));
  }
  const settings = ['-o', ours, '--encoder-preset', 'ultrafast', '--crf', '18'];
  const seconds = await race({
    'ffmpeg loop': names.map((name) => ffmpegJob(join(from, name), join(theirs, name), 'ultrafast', PEER_FILTERS)),
    'imenhance auto': [imenhance(from, ...settings)],
    'imenhance classic': [imenhance(from, ...settings, '--preset', 'classic')],
  });
  const wrong = names.find((name) => countFrames(join(ours, name)) !== countFrames(join(theirs, name)));
  if (wrong) throw new Error(`the outputs of ${wrong} differ in frames`);
  printRace(`${CLIPS} clips of 2 s, x264 ultrafast`, seconds, 'ffmpeg loop');
}

if (values.only !== 'clips') await photos();
if (values.only !== 'photos') await clips();
