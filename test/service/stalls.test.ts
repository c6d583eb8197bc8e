import { once } from 'node:events';
import { mkdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { get, request } from 'node:http';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { makeClip, QUICK_H264 } from '../support/clips.ts';
import { until } from '../support/wait.ts';
import { type Folder, folderWithClip, type Running, serveIn } from './service.ts';

const STALL_MS = 2000;
/** Far more than the system's socket buffers hold. */
const DOWNLOAD_BYTES = 64e6;
const SEGMENT = 'old/2020-01-01T00-00-00.000Z_enhanced.mp4';
let folder: Folder;
let server: Running;

beforeAll(async () => {
  folder = await folderWithClip();
  // Noise makes large JPEGs, which soon fill those buffers.
  const noise = ['-f', 'lavfi', '-i', 'color=gray:size=640x360:rate=15,noise=alls=100:allf=t'];
  await makeClip(folder.file('noise.mp4'), [...noise, '-t', '0.4', ...QUICK_H264]);
  mkdirSync(folder.file('recordings/old'), { recursive: true });
  writeFileSync(folder.file(`recordings/${SEGMENT}`), '');
  truncateSync(folder.file(`recordings/${SEGMENT}`), DOWNLOAD_BYTES);
  const streams = { cam: { source: 'noise.mp4', preset: 'none' }, absent: { source: 'whip' } };
  const limits = { viewers: 2, stallSeconds: STALL_MS / 1000 };
  server = await serveIn(folder, { config: { streams, limits } });
});
afterAll(async () => {
  await server.stop();
  folder.remove();
});

/** A reply of which nothing is read until the caller does. */
async function unread(path: string) {
  const sent = get(server.url + path, { headers: server.headers, agent: false }).on('error', () => {});
  const [response] = await once(sent, 'response');
  expect(response.on('error', () => {}).statusCode).toBe(200);
  return Object.assign(response, { [Symbol.dispose]: () => sent.destroy() });
}

test('MJPEG readers that stop give up their places, one that waits for its camera does not, and snapshots go on', async () => {
  using waiting = await unread('/api/streams/absent/mjpeg');
  using _stopped = await unread('/api/streams/cam/mjpeg');
  expect(await server.status('GET', '/api/streams/cam/mjpeg')).toBe(503);
  expect(await server.status('GET', '/api/streams/cam/snapshot.jpg')).toBe(200);
  await server.waitFor('/api/streams/cam', ({ viewers }) => viewers === 0);
  expect(await server.status('GET', '/api/streams/cam/mjpeg')).toBe(200);
  expect([waiting.destroyed, (await server.get('/api/streams/absent')).viewers]).toEqual([false, 1]);
});

test.concurrent('a download that stops is closed, and a slow one goes on', async () => {
  using stopped = await unread(`/api/recordings/${SEGMENT}`);
  using slow = await unread(`/api/recordings/${SEGMENT}`);
  let bytes = 0;
  const started = performance.now();
  for await (const chunk of slow) {
    bytes += chunk.length;
    await sleep(Math.max(0, started + (4 * STALL_MS * bytes) / DOWNLOAD_BYTES - performance.now()));
  }
  expect(bytes).toBe(DOWNLOAD_BYTES);
  await expect(stopped.toArray()).rejects.toThrow('aborted');
});

test.concurrent.each(['PATCH /api/streams/cam', 'POST /api/jobs', 'PATCH /whep/cam/unknown'])(
  'half a body of %s is not waited for',
  async (target) => {
    const socket = connect(Number(new URL(server.url).port), '127.0.0.1');
    const headers = [`authorization: Bearer ${server.token}`, 'content-type: application/sdp', 'content-length: 100'];
    socket.write([`${target} HTTP/1.1`, 'host: localhost', ...headers, '', '{"pre'].join('\r\n'));
    socket.resume();
    await until('the server to close it', () => socket.destroyed, 20);
    expect(socket.bytesRead).toBe(0);
  },
);

test.concurrent('a slow upload goes on', async () => {
  const clip = readFileSync(folder.file('clip.mp4'));
  const sent = request(`${server.url}/api/jobs?name=clip.mp4`, { method: 'POST', headers: server.headers });
  const answered = once(sent, 'response');
  const step = Math.ceil(clip.length / 30);
  for (let start = 0; start < clip.length; start += step) {
    sent.write(clip.subarray(start, start + step));
    await sleep(STALL_MS / 10);
  }
  sent.end();
  expect((await answered)[0].resume().statusCode).toBe(201);
});
