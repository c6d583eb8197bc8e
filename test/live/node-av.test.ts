/** What docs/dependencies.md lists for node-av, and no other test would notice. */
import { randomFillSync } from 'node:crypto';
import { AV_PIX_FMT_YUV420P } from 'node-av/constants';
import { expect, test } from 'vitest';
import { Encoder } from '../../pipeline/ffmpeg/encoder.ts';
import { allocateFrame, rational } from '../../pipeline/ffmpeg/ffmpeg.ts';
import { toPictures } from '../../pipeline/ffmpeg/picture.ts';

function noise(pts) {
  const timeBase = rational({ num: 1, den: 30 });
  const frame = Object.assign(allocateFrame(), { width: 128, height: 96, format: AV_PIX_FMT_YUV420P, timeBase });
  frame.getBuffer();
  for (const plane of frame.data) randomFillSync(plane);
  return Object.assign(frame, { pts: BigInt(pts) });
}

test("a picture's planes are the frame's own memory, and are empty once it is disposed of", async () => {
  const [picture] = await Array.fromAsync(toPictures([noise(0)]));
  picture.planes[0].data.fill(7);
  {
    using shared = picture.av.clone();
    expect(shared.data[0][5]).toBe(7);
  }
  picture[Symbol.dispose]();
  expect(picture.planes.map(({ data }) => data.length)).toEqual([0, 0, 0]);
});

test('x264 takes a new bitrate without being opened again', async () => {
  using like = noise(0);
  const options = { preset: 'ultrafast', tune: 'zerolatency', crf: 21, maxrate: 1e6, bufsize: 3e5 };
  using encoder = await Encoder.open(like, { name: 'libx264', options, frameRate: { num: 30, den: 1 } });
  const bytesOfSecond = async (second) => {
    let bytes = 0;
    for (let index = 0; index < 30; index++) {
      using frame = noise(30 * second + index);
      for (using packet of await encoder.encode(frame)) bytes += packet.size;
    }
    return bytes;
  };
  const before = await bytesOfSecond(0);
  encoder.setBitrate(2e5, 6e4);
  expect(await bytesOfSecond(1)).toBeLessThan(before / 3);
});
