import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { toSeconds } from '../../pipeline/ffmpeg/ffmpeg.ts';
import { openFile } from '../../pipeline/files/read/open-file.ts';
import { OriginalRecording } from '../../pipeline/live/recording/original-recording.ts';
import { DemuxedFeed } from '../../pipeline/live/sources/demuxed-feed.ts';
import { inspect, serveIn } from '../service/service.ts';
import { dimPicture, makeClip, QUICK_H264, TONE } from '../support/clips.ts';
import { freePort, launch, temporaryFolder } from '../support/processes.ts';

const soundPackets = (path) =>
  Number(
    execFileSync('ffprobe', [
      '-v',
      'error',
      '-select_streams',
      'a',
      '-count_packets',
      '-show_entries',
      'stream=nb_read_packets',
      '-of',
      'csv=p=0',
      path,
    ]),
  );

/** Records 12 s with a keyframe each second. The sound is that from `from` to `to`, and arrives `lag` seconds late. */
async function record({ lag = 0, from = 0, to = Infinity, segmentSeconds = 300 }) {
  using folder = temporaryFolder();
  const clip = await makeClip(folder.file('clip.mp4'), [
    ...dimPicture('64x36', 10),
    ...TONE,
    '-t',
    '12',
    ...QUICK_H264,
    '-g',
    '10',
  ]);
  const input = await openFile(clip);
  await using feed = new DemuxedFeed(input, new AbortController().signal, { paced: false });
  // Read faster than the clock, the feed would take the times for jumps.
  const arrivals = [];
  for (let packet; (packet = await input.read());) {
    const track = feed.tracks.of(packet);
    packet.rescaleTs(input.streams[packet.streamIndex].timeBase, track.timeBase);
    const time = toSeconds(packet.dts, track.timeBase);
    if (track === feed.tracks.video) arrivals.push({ packet, at: time });
    else if (time >= from && time < to) arrivals.push({ packet, at: time + lag, sound: true });
  }
  const recording = new OriginalRecording({ emit() {} }, { folder: folder.file('out'), segmentSeconds });
  const list = () =>
    readdirSync(folder.file('out'))
      .sort()
      .map((name) => folder.file(`out/${name}`));
  for (const { packet } of arrivals.sort((a, b) => a.at - b.at)) await recording.packet(packet, feed.tracks);
  const unclosed = await inspect(list().at(-1));
  await recording.close();
  const made = await Promise.all(list().map(inspect));
  expect(made.map(({ errors }) => errors).join('')).toBe('');
  expect(made.reduce((sum, { frames }) => sum + frames, 0)).toBe(120);
  // What a kill would leave.
  expect(unclosed.frames).toBeGreaterThanOrEqual(made.at(-1).frames - 10);
  const kept = list().reduce((sum, path) => sum + soundPackets(path), 0);
  return {
    tracks: made.map(({ codecs }) => codecs.length),
    lostSound: arrivals.filter(({ sound }) => sound).length - kept,
  };
}

test.each([
  ['starts 0.8 s late', { from: 0.8 }, [2]],
  ['always arrives 0.8 s late', { lag: 0.8 }, [2]],
  ['arrives late at each cut', { lag: 0.8, segmentSeconds: 4 }, [2, 2, 2]],
  ['stops for good', { to: 2, segmentSeconds: 4 }, [2, 2, 2]],
  ['never comes', { from: Infinity }, [1]],
])('sound that %s is all kept, in no more files than usual', async (_, sound, tracks) => {
  const made = await record(sound);
  expect(made.tracks).toEqual(tracks);
  expect(made.lostSound).toBeLessThanOrEqual(0);
});

test.each([
  ['starts', { from: 5.5 }],
  ['always arrives', { lag: 3.5 }],
])('sound that %s seconds late ends one silent file, and no more', async (_, sound) => {
  expect((await record(sound)).tracks).toEqual([1, 2]);
});

describe.concurrent('a camera whose sound starts 0.8 s after its picture gives one file with sound', () => {
  test.each([
    ['MPEG-TS', ['-c:a', 'aac', '-pes_payload_size', '0', '-f', 'mpegts']],
    ['FLV, as RTMP carries', ['-c:a', 'aac', '-f', 'flv']],
    ['G.711 in NUT', ['-c:a', 'pcm_alaw', '-ar', '8000', '-f', 'nut']],
  ])('%s', async (_, format) => {
    using folder = temporaryFolder();
    const source = `tcp://127.0.0.1:${await freePort()}`;
    const media = [...dimPicture('160x90', 10), '-itsoffset', '0.8', ...TONE, '-t', '60', ...QUICK_H264, '-g', '10'];
    const clip = await makeClip(folder.file('camera'), [...media, ...format]);
    await using server = await serveIn(folder, {
      config: { streams: { cam: { source, preset: 'none', record: 'both' } } },
    });
    await using _camera = launch('ffmpeg', [
      '-re',
      '-i',
      clip,
      '-c',
      'copy',
      '-max_interleave_delta',
      '1',
      '-flush_packets',
      '1',
      ...format.slice(-2),
      `${source}?listen`,
    ]);
    await server.waitFor(
      '/api/recordings',
      (list) => list.length > 2 || list.filter(({ seconds }) => seconds > 4).length === 2,
    );
    await server.stop('SIGTERM');
    const names = readdirSync(folder.file('recordings/cam'));
    const made = await Promise.all(names.map((name) => inspect(folder.file(`recordings/cam/${name}`))));
    expect(made).toMatchObject(Array(2).fill({ codecs: ['h264', 'aac'], errors: '' }));
  });
});
