import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import { expect, test } from 'vitest';
import { readPixels } from '../support/browser.ts';
import { TONE } from '../support/clips.ts';
import { launchFirefox } from '../support/firefox.ts';
import { freePort } from '../support/processes.ts';
import { until } from '../support/wait.ts';
import {
  button,
  DOUBLE,
  expectAccessible,
  greyClip,
  skipUntil,
  untilLevel,
  untilOnScreen,
  useStudio,
} from './studio.ts';

const { folder, serve, open } = useStudio();
const source = await greyClip(folder.file('grey.mp4'));
const streams = { cam: { source, chain: DOUBLE } };

test('under a path prefix, a token signs in, and a shared link shows one camera and no controls', async () => {
  const [token, port] = ['a-long-enough-admin-token', await freePort()];
  const publicUrl = `http://127.0.0.1:${port}/video/`;
  await using _server = await serve({ token, publicUrl, streams: { ...streams, private: { source: 'whip' } } }, [
    '--port',
    `${port}`,
  ]);
  await using page = await open(publicUrl, { expected: /status of 401/ });
  await page.getByLabel('Token').fill('a-guess');
  await page.keyboard.press('Enter');
  await page.getByText('That token was not accepted').waitFor();
  await expectAccessible(page);
  await page.getByLabel('Token').fill(token);
  await page.keyboard.press('Enter');
  await page.getByRole('link', { name: 'cam', exact: true }).click();
  await page.reload();
  await untilLevel(page, 100);
  await button(page, 'Share').click();
  await button(page, 'Make a link').click();
  const link = await page.getByRole('group', { name: 'View-only link' }).innerText();
  expect(link).toContain(`${publicUrl}watch/cam#token=`);
  expect(link).not.toContain(token);
  await page.getByText('works on this machine only').waitFor();
  await expectAccessible(page);

  await using guest = await open(link);
  await untilLevel(guest, 100);
  await expectAccessible(guest);
  await guest.goto(link.replace('watch/cam', ''));
  await untilLevel(guest, 100);
  expect(guest.url()).toBe(`${publicUrl}#/cameras/cam`);
  const controls = await guest.locator('button, input, select').evaluateAll((all) => all.map((each) => each.title));
  const forWatching = [
    'Zoom out',
    'Fit the picture',
    'Zoom in',
    'This stream has no sound',
    'Save a snapshot',
    'Full screen',
  ];
  expect(controls).toEqual(['Theme: system', 'Sign out', ...forWatching]);
  await guest.getByRole('link', { name: 'All cameras' }).click();
  await guest.getByRole('listitem', { name: 'cam' }).waitFor();
  expect(await guest.locator('main').innerText()).not.toMatch(/private|Add a camera/);
});

test('sound is switched on and lasts through a change of view, and the picture goes full screen', async () => {
  await using server = await serve({
    streams: { cam: { source: await greyClip(folder.file('tone.mp4'), '59', 2, TONE) } },
  });
  await using page = await open(server.url);
  await until('a picture', () => page.locator('video').count());
  const muted = () => page.locator('video').evaluate((video) => video.muted);
  expect(await muted()).toBe(true);
  await button(page, 'Sound').click();
  await button(page, 'Wipe').click();
  await page.getByRole('slider', { name: 'Wipe position' }).waitFor();
  await button(page, 'Enhanced').click();
  await page.locator('video').waitFor();
  await until('sound', async () => !(await muted()));
  const pitch = await page.locator('video').evaluate(async (video) => {
    const context = new AudioContext();
    const analyser = new AnalyserNode(context);
    context.createMediaStreamSource(video.srcObject).connect(analyser);
    const levels = new Uint8Array(analyser.frequencyBinCount);
    for (; Math.max(...levels) < 220; analyser.getByteFrequencyData(levels)) await new Promise(requestAnimationFrame);
    return (levels.indexOf(Math.max(...levels)) * context.sampleRate) / analyser.fftSize;
  });
  expect(Math.abs(pitch - 1000)).toBeLessThan(100);

  await button(page, 'Full screen').click();
  await page.locator(':fullscreen video').waitFor();
});

test('the page says when the server has gone, and plays again when it is back', async () => {
  const port = ['--port', String(await freePort())];
  const state = ['--state', folder.file('state')];
  await using first = await serve({ streams }, [...port, ...state]);
  await using page = await open(first.url, { expected: /ERR_CONNECTION|ERR_EMPTY_RESPONSE|WebSocket connection/ });
  await untilLevel(page, 100);
  await first.stop();
  await page.getByText('Reconnecting to the server').waitFor();
  await using _second = await serve({ streams: { cam: { source, preset: 'none' } } }, [...port, ...state]);
  await untilLevel(page, 50);
  await page.getByRole('button', { name: 'none', pressed: true }).waitFor();
});

/**
 * As a firewall would, sends the page's media to a port of this machine at which nothing listens.
 * The page's waits can be skipped from here on.
 */
async function blockMedia(page) {
  const firewall = { port: await freePort(), on: true };
  await page.clock.install();
  await page.route('**/whep/*', async (route) => {
    const response = await route.fetch();
    const answer = await response.text();
    const body = firewall.on ? answer.replaceAll(/\d+ typ host/g, `${firewall.port} typ host`) : answer;
    await route.fulfill({ response, body });
  });
  return firewall;
}

/** A TCP proxy that knows which of its connections carry MJPEG. */
async function proxyTo(url) {
  const mjpeg = new Set();
  const proxy = createServer((near) => {
    pipeline(near, connect(Number(new URL(url).port), '127.0.0.1'), near, () => mjpeg.delete(near));
    near.on('data', (request) => request.includes('/mjpeg?') && mjpeg.add(near));
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${proxy.address().port}`, mjpeg, [Symbol.dispose]: () => proxy.close() };
}

test('when media cannot connect, it names the fix and shows MJPEG, also after a cut, until it can', async () => {
  const token = 'a-long-enough-admin-token';
  await using server = await serve({ token, streams });
  using proxy = await proxyTo(server.url);
  await using page = await open(`${proxy.url}/#/files`, { expected: /status of 401|ERR_INCOMPLETE|ERR_CONNECTION/ });
  const firewall = await blockMedia(page);
  await page.getByLabel('Token').fill(token);
  await page.keyboard.press('Enter');
  await page.goto(`${proxy.url}/#/cameras/cam`);
  await skipUntil(page, 'the fallback', () => page.getByRole('img', { name: 'cam, live' }).count());
  await page.getByText('How to fix it').click();
  expect(await page.locator('.blocked').innerText()).toMatch(
    new RegExp(`MJPEG.*UDP port ${firewall.port}.*--udp-ports.*TURN`, 's'),
  );
  await untilOnScreen(page, [0.05, 0.1, 255], [0.5, 0.5, 100]);

  for (const socket of proxy.mjpeg) socket.destroy();
  await button(page, 'none').click();
  await skipUntil(page, 'new MJPEG', () => [...proxy.mjpeg].some((socket) => !socket.destroyed));
  await untilOnScreen(page, [0.5, 0.5, 50]);
  await expectAccessible(page);

  firewall.on = false;
  await untilLevel(page, 50);
  await until('MJPEG to end', () => proxy.mjpeg.size === 0);
  expect(await page.locator('.blocked').count()).toBe(0);
});

test('a grid without WebRTC has more pictures than a browser has connections, and its buttons work', async () => {
  const names = [...'abcdefg'];
  await using server = await serve({ streams: Object.fromEntries(names.map((name) => [name, streams.cam])) });
  await using page = await open(`${server.url}/#/files`, {
    viewport: { width: 1400, height: 1100 },
    expected: /status of (404|503)/,
  });
  await blockMedia(page);
  await page.getByRole('link', { name: 'Cameras', exact: true }).click();
  await skipUntil(page, 'every picture', async () => (await page.locator('.tile img').count()) === names.length);
  await untilOnScreen(page, [0.5, 0.5, 100]);
  await server.api('streams/a', { method: 'PATCH', body: JSON.stringify({ preset: 'none' }) });
  await untilOnScreen(page, [0.5, 0.5, 50]);
  await button(page, 'Remove g').click();
  await button(page, 'Remove').click();
  await page.getByRole('listitem', { name: 'g' }).waitFor({ state: 'detached' });
  await page.unrouteAll({ behavior: 'ignoreErrors' });
});

test('Firefox plays the stream, and before and after', async () => {
  await using server = await serve({ streams });
  await using firefox = await launchFirefox();
  await firefox.goto(server.link);
  const near = (actual, level) => Math.abs(actual - level) < 8;
  await until('a picture', async () => near((await firefox.evaluate(`(${readPixels})()`))?.cells[18 * 64 + 32], 100));

  await firefox.evaluate(`document.querySelector('.layouts > :nth-child(2)').click()`);
  const level = (side, y) =>
    firefox.evaluate(
      `document.querySelector('.${side} canvas')?.getContext('2d').getImageData(160, ${y}, 1, 1).data[1]`,
    );
  await until('both halves', async () => near(await level('before', 90), 50) && near(await level('after', 270), 100));
});
