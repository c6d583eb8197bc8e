import { execFileSync, spawnSync } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  readdirSync,
  rmSync,
  statfsSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { expect, test } from 'vitest';
import { segmentSchema } from '../../server/http/schemas.ts';
import { dimPicture, makeClip, TONE } from '../support/clips.ts';
import { descendants, processStat } from '../support/processes.ts';
import { until } from '../support/wait.ts';
import { brightness, type Folder, folderWithClip, inspect, serveIn, writeConfig } from './service.ts';

const cam = { source: 'clip.mp4', chain: [{ stage: 'gain', factor: 3 }] };
const recording = ({ recording: { state } }) => state === 'recording';

function segments(folder: Folder, stream: string, track = '') {
  const names = readdirSync(folder.file(`recordings/${stream}`)).filter(
    (name) => !name.startsWith('.') && name.includes(track),
  );
  return names.sort().map((name) => folder.file(`recordings/${stream}/${name}`));
}

/** A checksum of each decoded frame. */
function frameSums(path: string) {
  const listing = execFileSync('ffmpeg', [
    '-v',
    'error',
    '-i',
    path,
    '-an',
    '-fps_mode',
    'passthrough',
    '-f',
    'framemd5',
    '-',
  ]);
  return String(listing).match(/[\da-f]{32}/g)!;
}

test('both tracks are recorded in segments that can be listed and downloaded', async () => {
  using folder = await folderWithClip();
  await using server = await serveIn(folder, { config: { streams: { cam }, recording: { segmentSeconds: 1 } } });
  expect(existsSync(folder.file('recordings'))).toBe(false);
  await server.json('PUT', '/api/streams/cam/recording', { mode: 'both' });
  const listed = await server.waitFor('/api/recordings?stream=cam', (list) =>
    ['enhanced', 'original'].every((track) => list.filter((each) => each.track === track).length >= 3),
  );
  const oldest = segmentSchema.strict().parse(listed.at(-1));
  expect(oldest).toMatchObject({
    stream: 'cam',
    active: false,
    file: expect.stringMatching(/^\d{4}-\d\d-\d\dT[\d.-]+Z_\w+\.mp4$/),
  });
  expect((await server.bytes(`/${oldest.path}`)).length).toBe(oldest.bytes);
  expect(await server.status('GET', `/${oldest.path}`, undefined, { range: 'bytes=10-19' })).toBe(206);
  const past = await server.call('GET', `/${oldest.path}`, undefined, { range: `bytes=${oldest.bytes}-` });
  expect([past.status, past.headers.get('content-range')]).toEqual([416, `bytes */${oldest.bytes}`]);
  const [before, from] = listed.filter(({ track }) => track === 'original').slice(-3);
  const between = await server.get(`/api/recordings?from=${from.start}&before=${before.start}`);
  expect(between.filter(({ track }) => track === 'original')).toMatchObject([{ file: from.file }]);
  expect(await server.get('/api/recordings?limit=1')).toHaveLength(1);
  for (const path of ['cam/..%2F..%2Fclip.mp4', '%2E%2E%2Frecordings%2Fcam/' + oldest.file]) {
    expect(await server.status('GET', `/api/recordings/${path}`)).toBe(404);
  }
  expect(await server.stop('SIGTERM')).toBe(0);

  expect(readdirSync(folder.file('recordings/cam')).filter((name) => name.startsWith('.'))).toEqual([]);
  for (const { errors } of await Promise.all(segments(folder, 'cam').map(inspect))) expect(errors).toBe('');
  const [enhanced, original] = ['enhanced', 'original'].map((track) => segments(folder, 'cam', track));
  for (const track of [enhanced, original]) expect((await inspect(track[1])).codecs).toEqual(['h264', 'aac']);
  expect(await brightness(enhanced[0])).toBeGreaterThan(2 * (await brightness(original[0])));
  // The original is the looping source, bit for bit, with no frame lost between segments.
  const [source, recorded] = [frameSums(folder.file('clip.mp4')), original.flatMap(frameSums)];
  expect(recorded).toEqual(recorded.map((_, i) => source[(source.indexOf(recorded[0]) + i) % source.length]));
});

test('after SIGKILL every segment plays, and at most 2 s is lost', async () => {
  using folder = await folderWithClip();
  await makeClip(folder.file('old.avi'), [
    ...dimPicture('160x90', 10),
    ...TONE,
    '-t',
    '2',
    '-c:v',
    'mjpeg',
    '-c:a',
    'pcm_alaw',
  ]);
  await makeClip(folder.file('clip.ts'), ['-i', folder.file('clip.mp4'), '-c', 'copy']);
  const raw = `ffmpeg:${dimPicture('161x91', 10).join(' ')}`;
  const streams = {
    cam: { ...cam, source: 'clip.ts', record: 'both' },
    old: { source: 'old.avi', record: 'original' },
    raw: { source: raw, record: 'original' },
  };
  await using server = await serveIn(folder, { config: { streams } });
  await server.waitFor('/api/streams', (all) => all.every(recording));
  const listed = await server.waitFor('/api/recordings', (list) => list.every(({ seconds }) => seconds > 2));
  // Loss is measured against the pipeline's own last report, which a busy machine delays along with the rest.
  const { frames: stale } = await server.get('/api/streams/cam');
  await server.waitFor('/api/streams/cam', ({ frames }) => frames > stale);
  const asked = Date.now();
  const reports = await server.get('/api/streams');
  // Each goes before its parent, which would otherwise end it first or let it finish its files.
  const processes = [server.pid, ...descendants(server.pid)].reverse();
  for (const pid of processes) process.kill(pid, 'SIGKILL');
  await until('the processes to end', () => !processes.some(processStat));

  const kinds = [];
  for (const { stream, file, track, start } of listed) {
    const { errors, last, frames, codecs } = await inspect(folder.file(`recordings/${stream}/${file}`));
    expect(errors).toBe('');
    const report = reports.find(({ name }) => name === stream);
    const lost =
      track === 'enhanced'
        ? (report.frames - frames) / 10
        : (asked - Date.parse(start)) / 1000 - report.frameAge - last;
    // Raw frames are skipped on a busy machine.
    if (stream !== 'raw') expect(lost, `${stream} ${track}`).toBeLessThan(2);
    kinds.push(`${stream} ${track} ${codecs} ${file.slice(-3)}`);
  }
  expect(kinds.sort()).toEqual([
    'cam enhanced h264,aac mp4',
    'cam original h264,aac mp4',
    'old original mjpeg,aac mkv',
    'raw original h264 mp4',
  ]);
});

test('retention is off unless asked for, and deletes only our own segments', async () => {
  using folder = await folderWithClip();
  mkdirSync(folder.file('recordings/cam/2020-01-01T00-00-00.000Z_original.mp4'), { recursive: true });
  const put = (name: string, daysAgo: number) => {
    const time = new Date(Date.now() - daysAgo * 86_400_000);
    const path = folder.file(`recordings/cam/${name.replace('TIME', time.toISOString().replaceAll(':', '-'))}`);
    writeFileSync(path, Buffer.alloc(1000));
    utimesSync(path, time, time);
    return path;
  };
  const ours = [9, 3, 2, 1].map((days) => put('TIME_enhanced.mp4', days));
  const theirs = ['holiday.mp4', 'TIME_enhanced (keep).mp4', 'TIME_enhanced.mp4.bak', '../TIME_enhanced.mp4'].map(
    (name) => put(name, 99),
  );
  theirs.push(folder.file('recordings/cam/2020-01-02T00-00-00.000Z_original.mp4'));
  symlinkSync(folder.file('clip.mp4'), theirs.at(-1)!);
  const stub = put('.TIME_enhanced.mp4.part', 1);

  await using server = await serveIn(folder, { config: {}, args: ['--config', 'imenhance.yaml'] });
  await until('the stub to go', () => !existsSync(stub));
  expect(await server.get('/api/recordings')).toHaveLength(4);
  for (const [settings, left] of [
    [{ keepDays: 7 }, 3],
    [{ keepGigabytes: 2500e-9 }, 2],
  ] as const) {
    writeConfig(folder, { recording: settings });
    await server.waitFor('/api/recordings', (list) => list.length === left);
    expect(ours.filter(existsSync)).toEqual(ours.slice(-left));
  }
  const [newest] = await server.get('/api/recordings');
  expect(await server.status('DELETE', `/${newest.path}`)).toBe(204);
  expect(await server.status('DELETE', '/api/recordings/cam/holiday.mp4')).toBe(404);
  expect(ours.filter(existsSync)).toEqual([ours[2]]);
  expect(theirs.filter(existsSync)).toEqual(theirs);
});

/** Gives the server a 2 MB disk of its own at ./recordings. */
const SMALL_DISK = [
  'unshare',
  '--mount',
  '--map-root-user',
  'sh',
  '-c',
  'mkdir recordings && mount -t tmpfs -o size=2m none recordings && exec "$@"',
  'sh',
];
const canMount = spawnSync('unshare', [...SMALL_DISK.slice(1, 3), 'mount', '-t', 'tmpfs', 'none', '/mnt']).status === 0;

test.runIf(canMount)('a full disk stops the recording, visibly, and not the stream', async () => {
  using folder = await folderWithClip();
  await using server = await serveIn(folder, {
    config: { streams: { cam: { ...cam, record: 'both' } } },
    wrapper: SMALL_DISK,
  });
  await server.waitFor('/api/streams/cam', recording);
  const disk = `/proc/${server.pid}/root${folder.file('recordings')}`;
  const { bavail, bsize } = statfsSync(disk);
  expect(() => writeFileSync(`${disk}/filler`, Buffer.alloc(bavail * bsize + 1))).toThrow('ENOSPC');

  const failed = await server.waitFor('/api/streams/cam', (stream) => stream.recording.state === 'failed');
  expect(failed.recording.error).toBe('the disk is full');
  expect(String(await server.bytes('/metrics'))).toContain('imenhance_recording_state{stream="cam",state="failed"} 1');
  await until('the log', () => server.stderr.includes('the recording has stopped: the disk is full'));
  expect(await server.status('GET', '/api/streams/cam/snapshot.jpg')).toBe(200);
  for (const { file } of await server.get('/api/recordings'))
    expect((await inspect(`${disk}/cam/${file}`)).frames).toBeGreaterThan(0);

  rmSync(`${disk}/filler`);
  expect(await server.waitFor('/api/streams/cam', recording)).toMatchObject({ restarts: 0 });
});

test('a raw source with odd sides is recorded whole', async () => {
  using folder = await folderWithClip();
  await makeClip(folder.file('raw.nut'), ['-i', folder.file('clip.mp4'), '-an', '-s', '65x49', '-c:v', 'rawvideo']);
  await using server = await serveIn(folder, {
    config: { streams: { cam: { source: 'raw.nut', record: 'original' } } },
  });
  await server.waitFor('/api/streams/cam', recording);
  await server.stop('SIGTERM');
  expect(await inspect(segments(folder, 'cam')[0])).toMatchObject({ errors: '', width: 66, height: 50 });
});
