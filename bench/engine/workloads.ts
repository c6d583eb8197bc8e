import { resolveChain } from '../../dist/pipeline/chain/presets.js';

import { openFile } from '../../dist/pipeline/files/read/open-file.js';
import { readPictures } from '../../dist/pipeline/files/read/read-pictures.js';
import { createDemoScene } from '../../dist/pipeline/live/sources/demo/scene.js';
import { copyOf, formatOf, randomFrame } from '../../test/engines/frames.ts';
import { EVERY_REMEDY } from '../every-remedy.ts';

/** BT.601 is the only matrix that OpenCV has. */
export function video(width, height, depth = 8) {
  return { ...formatOf('yuv420', width, height, depth), matrix: 'bt601' };
}

function preset(name, input, set = []) {
  const title = `${name}${set.length > 0 ? ', every remedy,' : ''} ${input.width}x${input.height}${input.depth > 8 ? ` ${input.depth}-bit` : ''}`;
  return { title, work: name, input, chain: resolveChain({ preset: name, set }) };
}

export const CLASSIC = [video(1280, 720), video(1920, 1080), video(2200, 1600), video(3840, 2160)].map((input) =>
  preset('classic', input),
);

export const REPORTED = [
  {
    title: '16-bit grey 4000x3000, rotated, to RGBA',
    work: 'rotate',
    input: formatOf('gray', 4000, 3000, 16),
    output: formatOf('rgba'),
    chain: [{ stage: 'rotate', angle: 180 }],
  },
  {
    title: 'Gaussian 11x11, RGB 640x360',
    work: 'gaussian',
    input: formatOf('rgb', 640, 360),
    chain: [{ stage: 'blur', radius: 5, sigma: 2 }],
  },
  {
    title: 'unsharp radius 21, RGB 1024x1024',
    work: 'wide',
    input: formatOf('rgb', 1024, 1024),
    chain: [{ stage: 'unsharp', weight: 2, radius: 21, sigma: 7 }],
  },
];

/** Without peers. */
export const WIDTH = [video(1920, 1080), video(1279, 719), video(1920, 1080, 10), video(7680, 4320)].map((input) => [
  ...['classic', 'auto', 'night'].map((name) => preset(name, input)),
  preset('auto', input, EVERY_REMEDY),
]);

async function* realFrames(clip) {
  if (!clip) for (let second = 0, scene = createDemoScene(); ; second++) yield scene(second);
  const input = await openFile(clip);
  try {
    for await (const picture of readPictures(input)) {
      yield picture;
      picture[Symbol.dispose]();
    }
  } finally {
    await input.close();
  }
}

/** Three frames of the clip or the demo, scaled to the format, and one of random samples. */
export async function inputFrames(engine, format, clip) {
  const scaler = engine.createEnhancer({ chain: [{ stage: 'scale', width: format.width, height: format.height }] });
  const frames = [];
  for await (const frame of realFrames(clip)) {
    frames.push(copyOf(await scaler.enhance(frame, format)));
    if (frames.length === 3) break;
  }
  await scaler.close();
  return [...frames, randomFrame(format, 1)];
}
