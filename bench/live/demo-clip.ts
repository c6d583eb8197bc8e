import { once } from 'node:events';
import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { createDemoScene } from '../../dist/pipeline/live/sources/demo/scene.js';
import { rendition } from '../../dist/pipeline/live/outputs/renditions.js';
import { root } from '../../scripts/build.mjs';
import { launch } from '../../test/support/processes.ts';

const CACHE = join(root, 'node_modules/.cache/imenhance');

/** The path of 4 s of the demo scene, coded as a camera would: H.264 at 30 fps, with a keyframe every 2 s. */
export async function demoClip(size: { width: number; height: number }) {
  const path = join(CACHE, `demo-${size.height}p.mp4`);
  if (existsSync(path)) return path;
  mkdirSync(CACHE, { recursive: true });
  const encoder = `-c:v libx264 -preset superfast -bf 0 -g 60 -b:v ${rendition(size, 0).bitrate}`;
  const line = `-y -f rawvideo -s 1280x720 -r 30 -i - -s ${size.width}x${size.height} ${encoder} -f mp4`;
  const { child, exited } = launch('ffmpeg', [...line.split(' '), `${path}.part`]);
  const draw = createDemoScene();
  for (let frame = 0; frame < 120; frame++) {
    if (!child.stdin!.write(Buffer.concat(draw(frame / 30).planes.map(({ data }) => data))))
      await once(child.stdin!, 'drain');
  }
  child.stdin!.end();
  await exited;
  renameSync(`${path}.part`, path);
  return path;
}
