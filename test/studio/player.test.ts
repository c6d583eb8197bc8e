import { expect, test } from 'vitest';
import { readPixels } from '../support/browser.ts';
import { TONE } from '../support/clips.ts';
import { launchFirefox } from '../support/firefox.ts';
import { freePort } from '../support/processes.ts';
import { until } from '../support/wait.ts';
import { button, DOUBLE, expectAccessible, greyClip, untilLevel, untilOnScreen, useStudio } from './studio.ts';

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
  await using first = await serve({ streams }, port);
  await using page = await open(first.url, { expected: /ERR_CONNECTION|ERR_EMPTY_RESPONSE|WebSocket connection/ });
  await untilLevel(page, 100);
  await first.stop();
  await page.getByText('Reconnecting to the server').waitFor();
  await using _second = await serve({ streams: { cam: { source, preset: 'none' } } }, port);
  await untilLevel(page, 50);
  await page.getByRole('button', { name: 'none', pressed: true }).waitFor();
});

test('when media cannot connect, it names the fix and shows MJPEG until it can', async () => {
  await using server = await serve({ streams });
  await using page = await open(`${server.url}/#/files`);
  // As a firewall would, send the media to a port of this machine at which nothing listens.
  const closed = await freePort();
  await page.route('**/whep/cam', async (route) => {
    const response = await route.fetch();
    await route.fulfill({ response, body: (await response.text()).replaceAll(/\d+ typ host/g, `${closed} typ host`) });
  });
  await page.goto(`${server.url}/#/cameras/cam`);
  await page.getByText('How to fix it').click();
  await page.unrouteAll();
  expect(await page.locator('.blocked').innerText()).toMatch(
    new RegExp(`MJPEG.*UDP port ${closed}.*--udp-ports.*TURN`, 's'),
  );
  await page.getByRole('img', { name: 'cam, live' }).waitFor();
  await untilOnScreen(page, [0.05, 0.1, 255], [0.5, 0.5, 100]);
  await expectAccessible(page);

  await untilLevel(page, 100);
  await until('MJPEG to end', async () => (await server.api('streams/cam')).viewers === 1);
  expect(await page.locator('.blocked').count()).toBe(0);
});

test('Firefox plays the stream, and before and after', async () => {
  await using server = await serve({ streams });
  await using firefox = await launchFirefox();
  await firefox.goto(server.url);
  const near = (actual, level) => Math.abs(actual - level) < 8;
  await until('a picture', async () => near((await firefox.evaluate(`(${readPixels})()`))?.cells[18 * 64 + 32], 100));

  await firefox.evaluate(`document.querySelector('.layouts > :nth-child(2)').click()`);
  const level = (side, y) =>
    firefox.evaluate(
      `document.querySelector('.${side} canvas')?.getContext('2d').getImageData(160, ${y}, 1, 1).data[1]`,
    );
  await until('both halves', async () => near(await level('before', 90), 50) && near(await level('after', 270), 100));
});
