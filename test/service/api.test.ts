import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { json } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { streamInfoSchema } from '../../server/http/schemas.ts';
import { descendants, processStat } from '../support/processes.ts';
import { until } from '../support/wait.ts';
import { brightness, type Folder, folderWithClip, inspect, openSocket, type Running, serveIn } from './service.ts';

let folder: Folder;
let server: Running;

beforeAll(async () => {
  folder = await folderWithClip();
  const streams = { cam: { source: 'clip.mp4', preset: 'none' }, phone: { source: 'whip' } };
  server = await serveIn(folder, { config: { streams, mediaFolder: '.' } });
});
afterAll(async () => {
  await server.stop();
  folder.remove();
});

test('a snapshot wakes an idle stream, and shows its chain', async () => {
  await server.waitFor('/api/streams/cam', ({ state }) => state === 'idle');
  const original = await brightness(folder.file('clip.mp4'));
  expect(Math.abs((await brightness(await server.bytes('/api/streams/cam/snapshot.jpg'))) - original)).toBeLessThan(3);

  const { chain, preset } = await server.json('PATCH', '/api/streams/cam', { set: ['gain.factor=3'] });
  expect({ chain, preset }).toMatchObject({ chain: [{ stage: 'gain', factor: 3 }], preset: undefined });
  await until(
    'a bright frame',
    async () => (await brightness(await server.bytes('/api/streams/cam/snapshot.jpg'))) > 2 * original,
  );

  writeFileSync(folder.file('small.jpg'), await server.bytes('/api/streams/cam/snapshot.jpg?width=80'));
  expect(await inspect(folder.file('small.jpg'))).toMatchObject({ codecs: ['mjpeg'], width: 80, height: 45 });
  expect(await server.refusal('GET', '/api/streams/phone/snapshot.jpg')).toMatch(/^503 .*nobody is publishing/);
});

test('MJPEG is a run of whole pictures, and counts as a viewer that the state and the metrics show', async () => {
  const reader = (await server.call('GET', '/api/streams/cam/mjpeg')).body!.getReader();
  let received = '';
  while (received.split('--frame\r\n').length < 6)
    received += Buffer.from((await reader.read()).value!).toString('latin1');
  const parts = received.split('--frame\r\n').slice(1, -1);
  for (const [, length, jpeg] of parts.map((part) => /Content-Length: (\d+)\r\n\r\n(.*)\r\n$/s.exec(part)!)) {
    expect([jpeg.length, jpeg.slice(0, 2), jpeg.slice(-2)]).toEqual([Number(length), '\xff\xd8', '\xff\xd9']);
  }
  expect(new Set(parts).size).toBeGreaterThan(1);

  const streams = await server.waitFor('/api/streams', ([{ fps }]) => fps > 0);
  const size = { width: 160, height: 90 };
  expect(streams).toMatchObject([
    {
      name: 'cam',
      state: 'live',
      input: size,
      output: size,
      viewers: 1,
      drops: expect.any(Number),
      frameAge: expect.any(Number),
    },
    { name: 'phone', state: 'offline', cause: { code: 'no-publisher' } },
  ]);
  for (const stream of streams) streamInfoSchema.strict().parse(stream);
  const metrics = await until('the time of the gain', async () => {
    const text = String(await server.bytes('/metrics'));
    return /imenhance_stream_step_seconds{stream="cam",step="[^"]*gain[^"]*"} \d/.test(text) && text;
  });
  for (const line of ['stream_viewers{stream="cam"} 1', 'stream_up{stream="phone"} 0']) expect(metrics).toContain(line);
  expect(metrics).toMatch(/imenhance_stream_frames_total{stream="cam"} [1-9]/);

  await reader.cancel();
  await server.waitFor('/api/streams/cam', ({ viewers }) => viewers === 0);
});

test('streams are added, replaced and removed', async () => {
  const path = `/api/streams/${encodeURIComponent('Küche')}`;
  expect(await server.status('PUT', path, { source: 'clip.mp4', preset: 'classic' })).toBe(201);
  expect(await server.status('PUT', path, { source: 'clip.mp4', preset: 'none' })).toBe(200);
  expect(await server.get(path)).toMatchObject({ name: 'Küche', preset: 'none' });
  await server.json('PUT', path, { source: 'whip', preset: 'none', alwaysOn: true });
  expect(await server.json('PATCH', path, { source: 'clip.mp4' })).toMatchObject({ preset: 'none' });
  await server.waitFor(path, ({ state }) => state === 'live');
  expect(String(await server.bytes('/metrics'))).toContain('Küche');
  const watching = await server.call('GET', `${path}/mjpeg`);
  expect(await server.status('DELETE', path, '', { 'content-type': 'application/json' })).toBe(204);
  await expect(watching.arrayBuffer()).rejects.toThrow();
  expect(await server.status('DELETE', path)).toBe(404);
  expect(String(await server.bytes('/metrics'))).not.toContain('Küche');
});

test('changes that overlap all take effect', async () => {
  const path = '/api/streams/busy';
  await server.json('PUT', path, { source: 'clip.mp4', preset: 'none' });
  const changes = [{ source: 'whip' }, { set: ['gain.factor=3'] }, { set: ['unsharp.amount=1'] }];
  await Promise.all(changes.map((change) => server.json('PATCH', path, change)));
  const { source, chain } = await server.get(path);
  await server.call('DELETE', path);
  expect([source, ...chain.map(({ stage }) => stage).sort()]).toEqual(['whip', 'gain', 'unsharp']);
});

test('a client that offers HTTP/2, as `curl --http2` does, has its body read', async () => {
  const headers = { ...server.headers, connection: 'Upgrade, HTTP2-Settings', upgrade: 'h2c', 'http2-settings': '' };
  const sent = request(`${server.url}/api/streams/phone`, { method: 'PATCH', headers, agent: false });
  const [response] = await once(sent.end('{"preset": "night"}'), 'response');
  expect(await json(response)).toMatchObject({ preset: 'night' });
});

test.each([
  ['PUT', 'x', {}, '400 source: is missing'],
  ['PUT', 'x', '{"source": ', '400 the body is not JSON'],
  ['PUT', 'x', { source: 'whip', preset: 'nite' }, '400 preset: unknown preset "nite"'],
  ['PUT', 'x', { source: 'gopher://host' }, '400 source: gopher:// sources are not supported'],
  ['PUT', 'x', { source: 'imenhance.yaml' }, 'it is not a video or picture'],
  ['PUT', 'x', { source: 'x'.repeat(70_000) }, '413 '],
  ['PUT', '..%2Fx', { source: 'whip' }, '400 name: must be 1 to 64 letters'],
  ['PUT', '%3Cb%3E', { source: 'whip' }, '400 name: must be 1 to 64 letters'],
  ['PUT', '%E0%A4', { source: 'whip' }, '400 the URL is malformed'],
  ['PATCH', 'cam', { chain: [{ stage: 'gain', factor: 'x' }] }, '400 chain[0].factor: must be a number from'],
  ['PATCH', 'cam', {}, '400 give a source, a preset'],
  ['PATCH', 'x', { preset: 'auto' }, '404 there is no such stream'],
])('bad request %#: %s %s', async (method, name, body, message) => {
  expect(await server.refusal(method, `/api/streams/${name}`, body)).toContain(message);
  expect(await server.get('/api/streams')).toHaveLength(2);
});

test('the OpenAPI document and the manual list the same routes', async () => {
  const document = await server.get('/api/openapi.json');
  const described = Object.entries(document.paths).flatMap(([path, methods]) =>
    Object.keys(methods!).map((method) => `${method.toUpperCase()} ${path}`),
  );
  const manual = readFileSync(new URL('../../docs/api.md', import.meta.url), 'utf8');
  const listed = [...manual.matchAll(/^\| `([A-Z]+ \/[^`?]*)/gm)].map(([, route]) => route);
  expect(described.sort()).toEqual(listed.sort());
  expect(document.paths['/api/streams/{name}'].put.requestBody.content['application/json'].schema.required).toEqual([
    'source',
  ]);
  for (const [, name] of JSON.stringify(document).matchAll(/"\$ref":"([^"]*)"/g)) {
    expect(document).toHaveProperty(name.split('/').slice(1));
  }
});

test('SIGTERM stops it cleanly with clients connected, and every log line is JSON', async () => {
  await server.call('GET', '/api/streams/cam/mjpeg');
  using _page = await openSocket(`${server.url}/ws`, server.headers);
  const children = descendants(server.pid);
  expect(await server.stop('SIGTERM')).toBe(0);
  expect(children.filter(processStat)).toEqual([]);
  const lines = server.stderr
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(lines).toContainEqual(expect.objectContaining({ level: 'info', stream: 'cam', msg: 'live' }));
  expect(lines.filter(({ level }) => level === 'error')).toEqual([]);
});
