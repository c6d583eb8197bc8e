import { expect, test } from 'vitest';
import { until } from '../support/wait.ts';
import { whepClient } from '../support/whep-client.ts';
import { bearer, folderWithClip, openSocket, serveIn, socketStatus, statusOf, writeConfig } from './service.ts';

const SDP = { 'content-type': 'application/sdp' };
const cam = { source: 'clip.mp4', preset: 'none' };

test('limits answer at once, and malformed input harms no viewer', async () => {
  using folder = await folderWithClip();
  const config = { streams: { cam }, token: 'admin', limits: { streams: 2, viewers: 2, pages: 1 } };
  await using server = await serveIn(folder, { config, token: 'admin' });
  const headers = bearer('admin');
  await using player = await whepClient(`${server.url}/whep/cam`, { headers });
  for (const offer of ['', 'v=0\r\nm=video', player.offer.replaceAll(/a=(fingerprint|ice-).*\r\n/g, '')]) {
    expect(await server.status('POST', '/whep/cam', offer, SDP)).toBe(400);
  }
  expect(await server.status('POST', '/whep/cam', 'a'.repeat(70_000), SDP)).toBe(413);

  const unconnected = await server.call('POST', '/whep/cam', player.offer, SDP);
  expect(unconnected.status).toBe(201);
  expect(await server.refusal('POST', '/whep/cam', player.offer, SDP)).toBe(
    '503 the server is at its limit of 2 viewers',
  );
  expect(await server.status('GET', '/api/streams/cam/mjpeg')).toBe(503);
  await server.call('DELETE', unconnected.headers.get('location')!);
  expect(await server.status('GET', '/api/streams/cam/mjpeg')).toBe(200);

  const added = await Promise.all(
    ['a', 'b'].map((name) => server.status('PUT', `/api/streams/${name}`, { source: 'whip' })),
  );
  expect(added.sort()).toEqual([201, 503]);

  using page = await openSocket(`${server.url}/ws`, headers);
  expect(await socketStatus(`${server.url}/ws`, headers)).toBe(503);
  for (const message of ['{', 'null', Buffer.of(255), 'a'.repeat(1 << 20)]) page.socket.send(message);
  await until('a free place', async () => (await socketStatus(`${server.url}/ws`, headers)) === 101);

  const { token } = await server.json('POST', '/api/streams/cam/links');
  writeConfig(folder, { ...config, limits: { requestsPerMinute: 100 } });
  const refused = await until('the rate limit', async () => {
    const response = await fetch(`${server.url}/api/streams`);
    await response.text();
    return response.status === 429 && response;
  });
  expect(Number(refused && refused.headers.get('retry-after'))).toBeGreaterThan(0);
  expect(await server.status('GET', '/api/streams', undefined, bearer(token))).toBe(200);
  expect(await statusOf(fetch(`${server.url}/healthz`))).toBe(200);

  const { frames } = player.counts;
  await until('more frames', () => player.counts.frames > frames + 2);
});
