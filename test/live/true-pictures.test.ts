import { execFileSync } from 'node:child_process';
import { AV_CODEC_ID_VP8, AV_CODEC_ID_H264 } from 'node-av/constants';
import { describe, expect, test } from 'vitest';
import { Decoder } from '../../pipeline/ffmpeg/decoder.ts';
import { greyFrame } from '../../pipeline/ffmpeg/hardware.ts';
import { now } from '../../pipeline/live/clock.ts';
import { createOutput } from '../../pipeline/live/outputs/outputs.ts';
import { makePacket, Tracks } from '../../pipeline/live/sources/feed.ts';
import { folderWithClip, inspect, serveIn } from '../service/service.ts';

const codeOf = (level) => Math.round(16 + (219 * level) / 255);

/** What an output makes of a flat picture whose grey a player shows as `level`. */
async function outputOf(spec, level, chroma = [128, 128]) {
  using frame = greyFrame(640, 360);
  frame.data[0].fill(codeOf(level));
  chroma.forEach((code, index) => frame.data[index + 1].fill(code));
  Object.assign(frame, { timeBase: { num: 1, den: 90_000 }, sampleAspectRatio: { num: 1, den: 1 } });
  let made;
  const output = createOutput(spec, { emit: (data) => (made = data) });
  await output.picture({ frame, time: now(), pair: {} });
  await output.close();
  return made;
}

describe.each([9, 128, 200])('grey %i stays that grey', (level) => {
  test.each([0, 160])('in a JPEG of width %i', async (width) => {
    const input = await outputOf({ kind: 'jpeg', fps: 0, width }, level);
    const args = ['-v', 'error', '-i', '-', '-vf', 'crop=2:2', '-f', 'rawvideo', '-'];
    const [luma, , , , ...chroma] = execFileSync('ffmpeg', args, { input });
    expect(chroma).toEqual([128, 128]);
    expect(Math.abs(luma - level)).toBeLessThanOrEqual(1);
  });

  test.each([
    ['vp8', 0, AV_CODEC_ID_VP8],
    ['vp8', 2, AV_CODEC_ID_VP8],
    ['h264', 1, AV_CODEC_ID_H264],
  ])('in %s on rung %i', async (codec, rung, codecId) => {
    const { data } = await outputOf({ kind: 'video', codec, rung }, level);
    using tracks = Tracks.describe({ codecId });
    using decoder = await Decoder.open(tracks.video, { threads: 1 });
    using frame = (await decoder.decode(makePacket(tracks.video, data, 0, true))).frames[0];
    const [luma, ...chroma] = frame.data.map((plane, index) => plane[20 * frame.linesize[index] + 20]);
    expect(chroma).toEqual([128, 128]);
    expect(Math.abs(luma - codeOf(level))).toBeLessThanOrEqual(1);
  });
});

test.each([0, 161])("BT.709's red is BT.601's in a JPEG of width %i", async (width) => {
  const input = await outputOf({ kind: 'jpeg', fps: 0, width }, 0.2126 * 255, [102, 240]);
  const [luma, , , , ...chroma] = execFileSync(
    'ffmpeg',
    ['-v', 'error', '-i', '-', '-vf', 'crop=2:2', '-f', 'rawvideo', '-'],
    { input },
  );
  [luma, ...chroma].forEach((code, index) => expect(Math.abs(code - [76, 85, 255][index])).toBeLessThanOrEqual(1));
});

test('a recording of a file or the demo that was idle is dated from its start, and is as long as it is listed', async () => {
  using folder = await folderWithClip();
  const streams = { file: { source: 'clip.mp4', preset: 'none' }, demo: { source: 'demo', preset: 'none' } };
  await using server = await serveIn(folder, { config: { streams } });
  await server.waitFor('/api/streams', (all) => all.every(({ frameAge }) => frameAge > 3));
  const asked = Date.now();
  const record = (mode) =>
    Promise.all(Object.keys(streams).map((name) => server.json('PUT', `/api/streams/${name}/recording`, { mode })));
  await record('enhanced');
  await server.waitFor('/api/streams', (all) => all.every(({ recording }) => recording.state === 'recording'));
  await server.stop('SIGTERM');

  await using again = await serveIn(folder, { args: ['--config', 'imenhance.yaml'] });
  const listed = await again.get('/api/recordings');
  expect(listed).toHaveLength(2);
  for (const { stream, file, start, seconds } of listed) {
    expect(Date.parse(start)).toBeGreaterThan(asked - 600);
    expect(Math.abs(seconds - (await inspect(folder.file(`recordings/${stream}/${file}`))).last)).toBeLessThan(0.3);
  }
});
