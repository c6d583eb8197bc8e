import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { getPriority } from 'node:os';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { uploadSchema } from '../../server/http/schemas.ts';
import { dimPicture, makeClip } from '../support/clips.ts';
import { descendants } from '../support/processes.ts';
import { until } from '../support/wait.ts';
import { brightness, type Folder, folderWithClip, inspect, rawRequest, type Running, serveIn } from './service.ts';

const BRIGHT = { chain: [{ stage: 'gain', factor: 3 }] };
let folder: Folder;
let server: Running;
let clip: Buffer;

const upload = (name: string, body: Buffer, query = '') =>
  server.json('POST', `/api/jobs?name=${encodeURIComponent(name)}${query}`, body);
const reaches = (id: string, state: string) => server.waitFor(`/api/jobs/${id}`, (job) => job.state === state);
const stored = () => readdirSync(folder.file('jobs'));
async function clear() {
  for (const { id } of await server.get('/api/jobs')) await server.call('DELETE', `/api/jobs/${id}`);
  expect(stored()).toEqual([]);
}

beforeAll(async () => {
  folder = await folderWithClip();
  clip = readFileSync(folder.file('clip.mp4'));
  const config = { jobs: { folder: 'jobs' }, limits: { jobs: 3, uploadMegabytes: 2, jobDiskMegabytes: 3 } };
  server = await serveIn(folder, { config, args: ['--config', 'imenhance.yaml'] });
});
afterAll(async () => {
  await server.stop();
  folder.remove();
});

test('a video is uploaded, previewed, processed and downloaded', async () => {
  const { id, ...job } = await upload('../my "clip" é.mp4', clip);
  expect(job).toMatchObject({
    name: 'my "clip" é.mp4',
    state: 'uploaded',
    media: { kind: 'video', width: 160, height: 90 },
  });
  const preview = async (body: object) =>
    Buffer.from(await (await server.call('POST', `/api/jobs/${id}/preview`, body)).arrayBuffer());
  const [first, later, again, end, bright] = await Promise.all(
    [0, 1.2, 1.2, 99].map((time) => preview({ time, chain: [] })).concat(preview(BRIGHT)),
  );
  expect([later.equals(first), later.equals(again), end.equals(later)]).toEqual([false, true, false]);
  const original = await brightness(end);
  expect(await brightness(bright)).toBeGreaterThan(2 * original);

  expect(await server.status('GET', `/api/jobs/${id}/result`)).toBe(409);
  expect(await server.refusal('POST', `/api/jobs/${id}/start`, { format: 'webm', codec: 'h264' })).toMatch(
    /^400 webm cannot hold/,
  );
  await server.json('POST', `/api/jobs/${id}/start`, BRIGHT);
  expect(uploadSchema.strict().parse(await reaches(id, 'done'))).toMatchObject({ fraction: 1, frames: 20 });
  const result = await server.call('GET', `/api/jobs/${id}/result?download=true`);
  expect(result.headers.get('content-disposition')).toContain("filename*=UTF-8''my%20%22clip%22%20%C3%A9-enhanced.mp4");
  writeFileSync(folder.file('result.mp4'), Buffer.from(await result.arrayBuffer()));
  expect(await inspect(folder.file('result.mp4'))).toMatchObject({ errors: '', codecs: ['h264', 'aac'], frames: 20 });
  expect(await brightness(folder.file('result.mp4'))).toBeGreaterThan(2 * original);
  expect(await server.status('GET', `/api/jobs/${id}/result`, undefined, { range: 'bytes=0-9' })).toBe(206);
  await clear();
});

test("a still asked of a video is explained without the command's options, and a start time takes one frame", async () => {
  const { id } = await upload('a.mp4', clip);
  await server.json('POST', `/api/jobs/${id}/start`, { format: 'jpg' });
  const { error } = await reaches(id, 'failed');
  expect(error).toBe('a video does not fit into one jpg: choose a video format, or a start time alone for one frame');
  await server.json('POST', `/api/jobs/${id}/start`, { format: 'jpg', start: 1 });
  expect(await reaches(id, 'done')).toMatchObject({ frames: 1, result: { name: 'a-enhanced.jpg' } });
  await clear();
});

test('a photo takes one request', async () => {
  const photo = readFileSync(await makeClip(folder.file('photo.jpg'), [...dimPicture(), '-frames:v', '1']));
  const { id } = await upload('photo.JPG', photo, '&preset=classic');
  expect(await reaches(id, 'done')).toMatchObject({
    media: { kind: 'picture' },
    result: { name: 'photo-enhanced.jpg', width: 320 },
  });
  await clear();
});

test('jobs wait in a queue at a low priority, can be cancelled, and outlive a crash', async () => {
  const long = await makeClip(folder.file('long.mp4'), [
    '-f',
    'lavfi',
    '-i',
    'color=gray:size=16x16:rate=25',
    '-t',
    '4',
  ]);
  // It declares a long length and is enlarged to be slow, so that no machine finishes it before it is stopped.
  const looped = readFileSync(
    await makeClip(folder.file('looped.mp4'), ['-stream_loop', '300', '-i', long, '-c', 'copy']),
  );
  const [slow, second, third] = [
    await upload('a.mp4', looped),
    await upload('b.mp4', clip),
    await upload('c.mp4', clip),
  ];
  expect(await server.refusal('POST', '/api/jobs', clip)).toMatch(/^503 .*limit of 3 jobs/);
  const start = (id: string) => server.json('POST', `/api/jobs/${id}/start`, { preset: 'none', format: 'gif' });
  for (const { id } of [slow, second, third]) await start(id);
  await server.waitFor(`/api/jobs/${slow.id}`, ({ state, fraction }) => state === 'running' && fraction > 0);
  expect(await server.status('POST', `/api/jobs/${slow.id}/start`)).toBe(409);
  expect(await server.get(`/api/jobs/${second.id}`)).toMatchObject({ state: 'queued' });
  expect(await server.json('POST', `/api/jobs/${second.id}/cancel`)).toMatchObject({ state: 'cancelled' });
  expect(await server.json('POST', `/api/jobs/${slow.id}/cancel`)).toMatchObject({ state: 'cancelled' });
  await reaches(third.id, 'done');

  await start(slow.id);
  await reaches(slow.id, 'running');
  await start(second.id);
  const worker = descendants(server.pid).find((pid) => getPriority(pid) === 19)!;
  process.kill(worker, 'SIGKILL');
  expect((await reaches(slow.id, 'failed')).error).toContain('SIGKILL');
  await reaches(second.id, 'done');
  await clear();
});

test('bad and oversized uploads are refused, and leave nothing behind', async () => {
  expect(await server.refusal('POST', '/api/jobs?name=a.mp4', Buffer.from('no video'))).toMatch(
    /^400 it is not a video/,
  );
  expect(await server.refusal('POST', '/api/jobs?name=a.mp4', clip.subarray(0, 3000))).toMatch(/^400 /);
  // Plain FFmpeg follows this playlist to a file that was not uploaded.
  const playlist = `#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n${folder.file('clip.mp4')}\n#EXT-X-ENDLIST\n`;
  writeFileSync(folder.file('a.m3u8'), playlist);
  expect(await inspect(folder.file('a.m3u8'))).toMatchObject({ width: 160 });
  expect(await server.refusal('POST', '/api/jobs?name=a.m3u8', playlist)).toMatch(/^400 /);
  expect(await server.refusal('POST', '/api/jobs')).toMatch(/^400 the file is empty/);
  expect(await server.status('POST', '/api/jobs', clip, { 'content-type': 'multipart/form-data; boundary=a' })).toBe(
    415,
  );
  expect(
    (await rawRequest(`${server.url}/api/jobs`, { ...server.headers, 'content-length': '5000000000' }, 'POST')).status,
  ).toBe(413);
  const chunked = (body: ReadableStream, signal?: AbortSignal) =>
    fetch(`${server.url}/api/jobs`, {
      method: 'POST',
      headers: server.headers,
      body,
      signal,
      duplex: 'half',
    } as RequestInit);
  expect((await chunked(new Blob([Buffer.alloc(2.5e6)]).stream())).status).toBe(413);
  expect(stored()).toEqual([]);

  const leave = new AbortController();
  chunked(new ReadableStream({ start: (controller) => controller.enqueue(clip) }), leave.signal).catch(() => {});
  await until('the upload to begin', () => stored().length === 1);
  leave.abort();
  await until('the upload to go', () => stored().length === 0);
});

test('disk use is bounded, and a job that fails leaves nothing behind', async () => {
  const padded = Buffer.concat([clip, Buffer.alloc(1.9e6 - clip.length)]);
  await upload('a.mp4', padded);
  expect(await server.refusal('POST', '/api/jobs', padded)).toMatch(/^503 jobs may use at most 3 MB/);
  const noise = ['-f', 'lavfi', '-i', 'color=gray:size=640x360,noise=alls=80:allf=t', '-frames:v', '6', '-crf', '40'];
  const { id } = await upload('noise.mp4', readFileSync(await makeClip(folder.file('noise.mp4'), noise)));
  await server.json('POST', `/api/jobs/${id}/start`, {
    preset: 'classic',
    format: 'mkv',
    codec: 'ffv1',
    compare: true,
  });
  expect((await reaches(id, 'failed')).error).toContain('at most 3 MB');
  expect(readdirSync(folder.file(`jobs/imenhance-upload-${id}`))).toEqual(['input.mp4']);
  await clear();
});
