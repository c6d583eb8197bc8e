import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { launchChromium, pixelsOf } from '../support/browser.ts';
import { openPeers } from '../support/peers.ts';
import { until } from '../support/wait.ts';
import { folderWithClip, inspect, serveIn } from './service.ts';

let browser: Browser;
beforeAll(async () => void (browser = await launchChromium()));
afterAll(() => browser.close());

async function website() {
  const server = createServer((_, response) => response.setHeader('content-type', 'text/html').end('<body>'));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url, [Symbol.dispose]: () => server.close().closeAllConnections() };
}

/** Runs in a page of another site: what it can get from the server. */
async function reach(url: string) {
  const succeeds = (target: EventTarget, event: string) =>
    new Promise((resolve) => {
      target.addEventListener(event, () => resolve(true));
      target.addEventListener('error', () => resolve(false));
    });
  const image = (path: string) =>
    succeeds(Object.assign(new Image(), { src: `${url}/api/streams/cam/${path}` }), 'load');
  const patch = fetch(`${url}/api/streams/cam`, { method: 'PATCH', body: '{"preset": "none"}' });
  const socket = new WebSocket(`${url.replace('http', 'ws')}/ws`);
  return Promise.all([
    image('snapshot.jpg'),
    image('mjpeg'),
    succeeds(socket, 'open'),
    patch.then(
      ({ ok }) => ok,
      () => false,
    ),
  ]);
}

test('in Chromium, only an allowed site can watch or control a server without a token', async () => {
  using folder = await folderWithClip();
  using friend = await website();
  using other = await website();
  await using server = await serveIn(folder, {
    args: ['cam=clip.mp4', '--preset', 'none', '--no-token', '--origin', friend.url],
  });
  await using page = await browser.newPage();
  for (const site of [other, friend]) {
    await page.goto(site.url);
    expect(await page.evaluate(reach, server.url)).toEqual(Array(4).fill(site === friend));
  }
});

test("a browser's camera is recorded, the segment ends when it leaves, and it plays", async () => {
  using folder = await folderWithClip();
  using site = await website();
  await using server = await serveIn(folder, {
    args: ['cam=whip', '--record', 'original', '--no-token', '--origin', site.url],
  });
  await using page = await browser.newPage();
  const peers = await openPeers(page, site.url);
  await peers.publish('camera', `${server.url}/whip/cam`);
  await server.waitFor('/api/streams/cam', ({ recording }) => recording.state === 'recording');
  await peers.close('camera');
  await server.waitFor('/api/streams/cam', ({ recording }) => recording.state === 'waiting');

  const { file, path, active } = (await server.get('/api/recordings')).at(-1);
  expect(active).toBe(false);
  await page.setContent(`<video crossorigin autoplay muted src="${server.url}/${path}"></video>`);
  expect((await until('the segment to play', () => pixelsOf(page))).mean).toBeGreaterThan(20);
  expect(await inspect(folder.file(`recordings/cam/${file}`))).toMatchObject({ errors: '' });
});
