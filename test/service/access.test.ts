import { once } from 'node:events';
import { copyFileSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Tokens } from '../../server/access/tokens.ts';
import { descendants } from '../support/processes.ts';
import { until } from '../support/wait.ts';
import { whepClient } from '../support/whep-client.ts';
import {
  bearer,
  type Folder,
  folderWithClip,
  lockedCamera,
  openSocket,
  rawRequest,
  type Running,
  serveIn,
  socketStatus,
  statusOf,
  writeConfig,
} from './service.ts';

const cam = { source: 'clip.mp4', preset: 'none' };

describe('on every address', () => {
  const [viewer, publisher] = ['viewer-hunter2', 'publisher-hunter2'];
  const tokens = [
    { token: viewer, role: 'view', streams: ['cam'] },
    { token: publisher, role: 'publish', streams: ['phone'] },
  ];
  const config = { streams: { cam, phone: { source: 'whip' } }, mediaFolder: 'media', tokens };
  let folder: Folder;
  let server: Running;
  const as = (token: string, method: string, path: string, body?: unknown) =>
    server.status(method, path, body, bearer(token));

  beforeAll(async () => {
    folder = await folderWithClip();
    server = await serveIn(folder, {
      config,
      args: ['--host', '0.0.0.0', '--token', 'admin-hunter2', '--log-level', 'debug'],
      token: 'admin-hunter2',
    });
  });
  afterAll(async () => {
    await server.stop();
    folder.remove();
  });

  test('only the health check and the page are open, and a viewer can only view', async () => {
    const { paths } = await server.get('/api/openapi.json');
    const routes = Object.entries(paths).flatMap(([path, methods]) =>
      Object.keys(methods!).map((method) => [method.toUpperCase(), path.replaceAll(/{\w+}/g, 'cam')]),
    );
    routes.push(
      ...['POST', 'OPTIONS', 'GET'].flatMap((method) => [
        [method, '/whep/cam'],
        [method, '/whip/phone'],
      ]),
    );
    const allowed = async (headers: Record<string, string>, refusal: number) => {
      const statuses = await Promise.all(
        routes.map(([method, path]) => statusOf(fetch(server.url + path, { method, headers }))),
      );
      return routes
        .filter((_, i) => statuses[i] !== refusal)
        .map((route) => route.join(' '))
        .sort();
    };
    expect(await allowed({}, 401)).toEqual(['GET /healthz']);
    expect(await allowed(bearer('admin-hunter'), 401)).toEqual(['GET /healthz']);
    expect(await allowed(bearer(viewer), 403)).toEqual([
      ...[
        'openapi.json',
        'presets',
        'session',
        'stages',
        'streams',
        'streams/cam',
        'streams/cam/mjpeg',
        'streams/cam/snapshot.jpg',
      ].map((path) => `GET /api/${path}`),
      'GET /healthz',
      ...['GET', 'OPTIONS', 'POST'].map((method) => `${method} /whep/cam`),
    ]);
    for (const path of ['/', '/main.js', '/watch/cam']) expect(await statusOf(fetch(server.url + path))).toBe(200);
    for (const path of ['/..%2Fserver%2Fserver.js', '/%00'])
      expect([400, 403, 404]).toContain(await statusOf(fetch(server.url + path)));
    expect(await socketStatus(`${server.url}/ws`)).toBe(401);
    expect(await socketStatus(`${server.url}/ws`, bearer(server.token))).toBe(101);
    expect(await statusOf(fetch(`${server.url}/api/streams/cam/snapshot.jpg?token=${viewer}`))).toBe(200);
    expect(await statusOf(fetch(`${server.url}/api/streams/cam?token=${server.token}`, { method: 'DELETE' }))).toBe(
      401,
    );
  });

  test('a limited token covers its own streams and role', async () => {
    expect(await (await server.call('GET', '/api/streams', undefined, bearer(viewer))).json()).toMatchObject([
      { name: 'cam', source: '' },
    ]);
    expect(await as(viewer, 'GET', '/api/streams/phone')).toBe(403);
    expect(await as(viewer, 'GET', '/api/streams/absent')).toBe(403);
    expect(await as(viewer, 'POST', '/whep/cam?view=compare')).toBe(403);
    expect(await as(publisher, 'OPTIONS', '/whip/phone')).toBe(204);
    expect(await as(publisher, 'OPTIONS', '/whip/cam')).toBe(403);
    expect(await as(publisher, 'OPTIONS', '/whep/phone')).toBe(403);
    using page = await openSocket(`${server.url}/ws?token=${viewer}`);
    await until('some news', () => page.messages.length > 1);
    expect(page.messages.join()).toContain('"cam"');
    expect(page.messages.join()).not.toMatch(/"phone"|clip.mp4/);

    const link = await server.json('POST', '/api/streams/phone/links', { days: 1 });
    expect(link.url).toBe(`${server.url}/watch/phone#token=${link.token}`);
    expect([
      await as(link.token, 'GET', '/api/streams/phone'),
      await as(link.token, 'GET', '/api/streams/cam'),
    ]).toEqual([200, 403]);
    const widened = `${Buffer.from('["view","cam",null]').toString('base64url')}.${link.token.split('.')[1]}`;
    expect(await as(widened, 'GET', '/api/streams/cam')).toBe(401);
    expect(new Tokens(server.token).verify(link.token)).toEqual(['view', 'phone', Date.parse(link.expires), link.id]);
    expect(new Tokens(server.token).verify(link.token, Date.parse(link.expires))).toBeUndefined();
    expect(new Tokens('another').verify(link.token)).toBeUndefined();
  });

  test('sources and LUTs from the API stay inside the media folder', async () => {
    const cube = 'LUT_3D_SIZE 2\n0 0 0\n1 0 0\n0 1 0\n1 1 0\n0 0 1\n1 0 1\n0 1 1\n1 1 1\n';
    mkdirSync(folder.file('media'));
    for (const path of ['out.cube', 'media/in.cube']) writeFileSync(folder.file(path), cube);
    copyFileSync(folder.file('clip.mp4'), folder.file('media-2.mp4'));
    symlinkSync('../clip.mp4', folder.file('media/link.mp4'));
    for (const source of [
      '../clip.mp4',
      folder.file('clip.mp4'),
      '../media-2.mp4',
      'link.mp4',
      'ffmpeg:-i clip.mp4',
      ' device:0',
    ]) {
      expect(await server.status('PUT', '/api/streams/x', { source }), source).toBe(403);
      expect(await server.status('PATCH', '/api/streams/phone', { source }), source).toBe(403);
    }
    const outside = [{ stage: 'lut', file: folder.file('out.cube') }];
    for (const [method, path, body] of [
      ['PUT', '/api/streams/x', { source: 'whip', chain: outside }],
      ['PATCH', '/api/streams/phone', { set: ['lut.file=../out.cube'] }],
      ['PUT', '/api/presets/x', { chain: outside }],
      ['POST', '/api/jobs/x/preview', { chain: outside }],
      ['POST', '/api/jobs/x/start', { chain: outside }],
    ] as const) {
      expect(await server.refusal(method, path, body)).toMatch(/^400 .*no such file in the media folder/);
    }
    expect(await server.status('PATCH', '/api/streams/phone', { set: ['lut.file=in.cube'] })).toBe(200);
  });

  test('a token that is taken out of the config loses what it has open, and a link does not', async () => {
    const open = async (token: string) => {
      const player = await whepClient(`${server.url}/whep/cam`, { headers: bearer(token) });
      const page = await openSocket(`${server.url}/ws?token=${token}`);
      const mjpeg = await fetch(`${server.url}/api/streams/cam/mjpeg?width=80&token=${token}`);
      const seen = { mjpegChunks: 0, mjpegEnded: false };
      mjpeg
        .body!.pipeTo(new WritableStream({ write: () => void seen.mjpegChunks++ }))
        .catch(() => (seen.mjpegEnded = true));
      return {
        page,
        seen,
        progress: () => [player.counts.frames, page.messages.length, seen.mjpegChunks],
        [Symbol.asyncDispose]: () => (page[Symbol.dispose](), player[Symbol.asyncDispose]()),
      };
    };
    await using kept = await open((await server.json('POST', '/api/streams/cam/links', { days: 1 })).token);
    await using lost = await open(viewer);
    await until('frames', () => lost.progress().every((count) => count > 1) || lost.seen.mjpegEnded);
    expect(lost.seen.mjpegEnded).toBe(false);

    writeConfig(folder, { ...config, tokens: [] });
    await once(lost.page.socket, 'close');
    await until('the MJPEG to end', () => lost.seen.mjpegEnded);
    // One review has now seen every connection. The link's player and MJPEG are what it leaves.
    const { viewers } = await server.waitFor('/api/streams/cam', (stream) => stream.viewers <= 2);
    expect({ viewers, ...kept.seen }).toMatchObject({ viewers: 2, mjpegEnded: false });
    const before = kept.progress();
    await until('the link to go on playing', () => kept.progress().every((count, i) => count > before[i]));
  });

  test('no password or token is in a log, a reply, a metric or a command line', async () => {
    using camera = await lockedCamera();
    const seen: unknown[] = [
      await server.json('PUT', '/api/streams/x', { source: `http://me:hunter2@${camera.host}/hunter2?key=hunter2` }),
    ];
    seen.push(await server.waitFor('/api/streams/x', ({ cause }) => cause?.code === 'wrong-password'));
    for (const source of ['rtsp://me:hunter2@', 'rtsp:/me:hunter2@host', 'me:hunter2@host', 'ftp://me:hunter2@host']) {
      seen.push(await server.refusal('PUT', '/api/streams/y', { source }));
    }
    seen.push(await server.refusal('PUT', '/api/streams/y', '{"source": hunter2}'));
    for (const path of ['/metrics', '/nothing/here', '/api/streams/x/snapshot.jpg', '/%E0'])
      seen.push(await server.bytes(`${path}?token=${server.token}`));
    seen.push(
      ...[server.pid, ...descendants(server.pid)].map((pid) => readFileSync(`/proc/${pid}/cmdline`)),
      server.stdout,
      server.stderr,
    );
    expect(seen.map((each) => (each instanceof Buffer ? String(each) : JSON.stringify(each))).join('\n')).not.toContain(
      'hunter2',
    );
    expect(camera.logins).toContain('me:hunter2');
  });
});

test('with --no-token, other websites and proxies are refused, and an allowed origin is not', async () => {
  using folder = await folderWithClip();
  const [friend, other] = ['https://friend.example', 'https://other.example'];
  await using server = await serveIn(folder, { args: ['cam=whip', '--no-token', '--origin', `${friend}/`] });
  const status = async (headers: Record<string, string>) =>
    (await rawRequest(`${server.url}/api/streams`, headers)).status;
  const image = { 'sec-fetch-site': 'cross-site', 'sec-fetch-dest': 'image' };
  for (const headers of [
    { origin: other },
    { origin: 'null' },
    { origin: 'http://127.0.0.1:1' },
    { host: 'other.example', origin: 'http://other.example' },
    { host: '127.0.0.1.other.example' },
    { 'x-forwarded-for': '192.0.2.1' },
    image,
    { ...image, 'sec-fetch-site': 'same-site', referer: 'http://127.0.0.1:1/' },
  ]) {
    expect([await status(headers), await socketStatus(`${server.url}/ws`, headers)], JSON.stringify(headers)).toEqual([
      403, 403,
    ]);
  }
  for (const headers of [
    {},
    { origin: server.url },
    { host: 'localhost:1' },
    { origin: friend },
    { ...image, referer: `${friend}/` },
  ]) {
    expect([await status(headers), await socketStatus(`${server.url}/ws`, headers)], JSON.stringify(headers)).toEqual([
      200, 101,
    ]);
  }
  const preflight = await rawRequest(
    `${server.url}/whep/cam`,
    { origin: friend, 'access-control-request-method': 'POST' },
    'OPTIONS',
  );
  expect(preflight).toMatchObject({ status: 204, headers: { 'access-control-allow-origin': friend } });
  expect(preflight.headers['access-control-expose-headers']).toContain('location');
  expect((await fetch(`${server.url}/watch/cam`)).headers.get('content-security-policy')).toMatch(
    /frame-ancestors 'self' https:\/\/friend.example$/,
  );
  expect(await server.status('PUT', '/api/streams/x', { source: 'clip.mp4' })).toBe(403);
});
