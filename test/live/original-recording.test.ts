import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { AV_CODEC_ID_RAWVIDEO, AV_PIX_FMT_YUV420P } from 'node-av/constants';
import { expect, test, vi } from 'vitest';
import { allocateFrame } from '../../pipeline/ffmpeg/ffmpeg.ts';
import { Decoder } from '../../pipeline/ffmpeg/decoder.ts';
import { openFile } from '../../pipeline/files/read/open-file.ts';
import { now } from '../../pipeline/live/clock.ts';
import { OriginalRecording } from '../../pipeline/live/recording/original-recording.ts';
import { DemuxedFeed } from '../../pipeline/live/sources/demuxed-feed.ts';
import { makePacket, Tracks } from '../../pipeline/live/sources/feed.ts';
import { inspect } from '../service/service.ts';
import { dimPicture, makeClip, QUICK_H264 } from '../support/clips.ts';
import { temporaryFolder } from '../support/processes.ts';

async function record(folder, feed) {
  const recording = new OriginalRecording({ emit() {} }, { folder: folder.file('out'), segmentSeconds: 60 });
  for (let packet; (packet = await feed.read()); packet.free()) await recording.packet(packet, feed.tracks);
  await recording.close();
  return Promise.all(
    readdirSync(folder.file('out'))
      .sort()
      .map((name) => inspect(folder.file(`out/${name}`))),
  );
}

const BOTH_SIZES = [
  { width: 160, height: 90, frames: 10, errors: '' },
  { width: 128, height: 96, frames: 10, errors: '' },
];

test.each([
  ['H.264', QUICK_H264],
  ['H.265', ['-c:v', 'libx265', '-preset', 'ultrafast', '-tune', 'zerolatency', '-x265-params', 'log-level=none']],
])('%s that changes size in one connection gets a segment of each size, with every frame', async (_, codec) => {
  using folder = temporaryFolder();
  const parts = ['160x90', '128x96'].map(async (size, at) => {
    const args = [...dimPicture(size, 10), '-t', '1', ...codec, '-g', '5', '-output_ts_offset', String(at)];
    return readFileSync(await makeClip(folder.file(`${at}.ts`), args));
  });
  writeFileSync(folder.file('both.ts'), Buffer.concat(await Promise.all(parts)));
  await using feed = new DemuxedFeed(await openFile(folder.file('both.ts')), new AbortController().signal);
  expect(await record(folder, feed)).toMatchObject(BOTH_SIZES);
});

test('so does raw video', async () => {
  using folder = temporaryFolder();
  using tracks = Tracks.describe({ codecId: AV_CODEC_ID_RAWVIDEO, width: 160, height: 90, format: AV_PIX_FMT_YUV420P });
  let count = 0;
  using _ = vi.spyOn(Decoder.prototype, 'decode').mockImplementation(async () => {
    const { width, height } = BOTH_SIZES[count <= 10 ? 0 : 1];
    const frame = Object.assign(allocateFrame(), { width, height, format: AV_PIX_FMT_YUV420P });
    frame.getBuffer();
    return { frames: [frame], error: 0 };
  });
  const start = now() + 60;
  const read = () => count < 20 && makePacket(tracks.video, Buffer.of(0), start + count++ / 10, true);
  expect(await record(folder, { tracks, read })).toMatchObject(BOTH_SIZES);
});
