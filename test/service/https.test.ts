import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { get } from 'node:https';
import { connect } from 'node:net';
import { expect, test } from 'vitest';
import { issueCertificate } from '../support/certificates.ts';
import { freePort } from '../support/processes.ts';
import { until } from '../support/wait.ts';
import { whepClient } from '../support/whep-client.ts';
import { bearer, folderWithClip, serveIn, socketStatus, statusOf } from './service.ts';

const cam = { source: 'clip.mp4', preset: 'none' };

test('HTTPS, with the token from the environment', async () => {
  using folder = await folderWithClip();
  const issue = () => readFileSync(issueCertificate(folder.file('own'), { names: 'IP:127.0.0.1' }).cert);
  const first = issue();
  const args = ['--config', 'imenhance.yaml', '--cert', 'own.pem', '--key', 'own.key'];
  await using server = await serveIn(folder, { config: {}, args, env: { IMENHANCE_TOKEN: 'hunter2' } });
  const status = (ca: Buffer, headers = {}) =>
    new Promise((resolve) => {
      get(`${server.url}/api/streams`, { ca, headers, agent: false }, (response) =>
        resolve(response.resume().statusCode),
      ).on('error', () => resolve(undefined));
    });
  expect([await status(first), await status(first, bearer('hunter2'))]).toEqual([401, 200]);
  const silent = connect(Number(new URL(server.url).port), '127.0.0.1').on('error', () => {});
  await once(silent, 'connect');
  const renewed = issue();
  expect(await until('the renewed certificate', () => status(renewed))).toBe(401);

  // A connection that never begins its handshake must not hold up the stop.
  server.child.kill('SIGTERM');
  await until('the server to stop', () => server.child.exitCode === 0, 20);
});

test('behind a reverse proxy, whether or not it strips the prefix', async () => {
  using folder = await folderWithClip();
  const port = await freePort();
  const base = `http://127.0.0.1:${port}/site/cams`;
  await using server = await serveIn(folder, { config: { streams: { cam }, publicUrl: `${base}/` } });
  let strip = false;
  const proxy = createServer((incoming, outgoing) => {
    const {
      url,
      method,
      headers: { host: _, ...headers },
    } = incoming;
    const path = strip ? url!.replace('/site/cams', '') : url;
    incoming.pipe(
      request(server.url + path, { method, headers, agent: false }, (answer) =>
        answer.pipe(outgoing.writeHead(answer.statusCode!, answer.headers)),
      ),
    );
  }).listen(port, '127.0.0.1');
  using _proxy = { [Symbol.dispose]: () => proxy.close().closeAllConnections() };
  expect(server.stdout).toContain(`${base}/#token=${server.token}`);
  for (strip of [false, true]) {
    for (const page of ['', '/', '/watch/cam'])
      expect(await (await fetch(base + page)).text()).toContain('<base href="/site/cams/"');
    expect(await statusOf(fetch(`${base}/main.js`))).toBe(200);
    expect(await statusOf(fetch(`${base}/api/streams`))).toBe(401);
    await using player = await whepClient(`${base}/whep/cam`, {
      headers: { ...bearer(server.token), origin: new URL(base).origin },
    });
    expect(player.session.href.startsWith(`${base}/whep/cam/`)).toBe(true);
    await until('frames', () => player.counts.frames > 0);
    expect(await statusOf(fetch(player.session, { method: 'DELETE' }))).toBe(200);
  }
  expect(await socketStatus(`${server.url}/site/cams/ws?token=${server.token}`)).toBe(101);
  expect((await server.json('POST', '/api/streams/cam/links')).url).toContain(`${base}/watch/cam#token=`);
});
