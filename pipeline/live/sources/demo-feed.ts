import { AV_CODEC_ID_RAWVIDEO } from 'node-av/constants';
import { setTimeout } from 'node:timers/promises';
import { now } from '../clock.ts';
import { createDemoScene, DEMO_FORMAT, DEMO_FPS } from './demo/scene.ts';
import { colourTags, toAvFormat } from '../../ffmpeg/pixel-formats.ts';
import { type Feed, makePacket, Tracks } from './feed.ts';

/** The demo scene as raw video, drawn only while it is read. */
export function openDemoFeed(signal: AbortSignal): Feed {
  const { width, height } = DEMO_FORMAT;
  const format = toAvFormat(DEMO_FORMAT);
  const tracks = Tracks.describe({ codecId: AV_CODEC_ID_RAWVIDEO, width, height, format, ...colourTags(DEMO_FORMAT) });
  const draw = createDemoScene();
  let index = 0;
  return {
    tracks,
    pausable: true,
    async read() {
      index = Math.max(index + 1, Math.floor(now() * DEMO_FPS));
      const time = index / DEMO_FPS;
      await setTimeout(Math.max(0, time - now()) * 1000, undefined, { signal });
      return makePacket(tracks.video, new Uint8Array(draw(time).planes[0].data.buffer), time, true);
    },
    [Symbol.asyncDispose]: async () => tracks[Symbol.dispose](),
  };
}
