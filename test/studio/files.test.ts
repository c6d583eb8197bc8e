import { execFileSync } from 'node:child_process';
import { linkSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { makeClip } from '../support/clips.ts';
import { until } from '../support/wait.ts';
import {
  button,
  DOUBLE,
  expectAccessible,
  greyClip,
  PHONE,
  skipUntil,
  untilLevel,
  untilOnScreen,
  useStudio,
} from './studio.ts';

const { folder, serve, open } = useStudio();
/** Its level is 50 for a second, and then 100. */
const clip = await greyClip(folder.file('two levels.mp4'), 'if(lt(N,15),59,102)');
const settings = { presets: { double: DOUBLE }, streams: { door: { source: 'whip' } } };

/** Clicks a link or a button, and gives the name of what it downloads and the level in the middle of each frame. */
async function download(page, control) {
  const [file] = await Promise.all([page.waitForEvent('download'), control.click()]);
  const path = folder.file(`downloaded ${file.suggestedFilename()}`);
  await file.saveAs(path);
  const middle = ['-vf', 'crop=2:2,scale=1:1', '-pix_fmt', 'gray', '-fps_mode', 'passthrough', '-f', 'rawvideo', '-'];
  return {
    name: file.suggestedFilename(),
    levels: [...execFileSync('ffmpeg', ['-v', 'error', '-i', path, ...middle])],
  };
}

const about = (level) => expect.toSatisfy((actual) => Math.abs(actual - level) < 6);

test('a dropped video is scrubbed, tuned, processed and downloaded', async () => {
  await using server = await serve(settings);
  await using page = await open(server.url);
  await page.getByRole('heading', { name: 'door' }).waitFor();
  await page.evaluate(
    (bytes) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([Uint8Array.from(bytes)], 'two levels.mp4'));
      document.body.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true }));
    },
    [...readFileSync(clip)],
  );

  await button(page, 'double').click();
  await untilOnScreen(page, [0.4, 0.7, 50], [0.6, 0.7, 100]);
  await page.getByRole('slider', { name: 'Time' }).fill('1.5');
  await untilOnScreen(page, [0.4, 0.7, 100], [0.6, 0.7, 200]);
  await page.getByRole('slider', { name: 'Time' }).press('End');
  await page.getByRole('slider', { name: 'Factor' }).press('PageDown');
  await untilOnScreen(page, [0.4, 0.7, 100], [0.6, 0.7, 150]);
  await expectAccessible(page);

  // So short a job may be done before the page first looks, so the page is shown the state in which it started.
  let started;
  await page.route('**/start', async (route) => route.fulfill({ response: (started = await route.fetch()) }));
  await page.route('**/api/jobs/*', (route) => (started ? route.fulfill({ response: started }) : route.continue()));
  await button(page, 'Process').click();
  await page.getByRole('progressbar').waitFor();
  await page.unrouteAll({ behavior: 'wait' });
  const { name, levels } = await download(page, page.getByRole('link', { name: /^Download/ }));
  expect(name).toMatch(/^two levels.*\.mp4$/);
  expect(levels).toEqual([...Array(15).fill(about(75)), ...Array(15).fill(about(150))]);
  await button(page, 'none').click();
  await page.getByRole('link', { name: /^Download the earlier result/ }).waitFor();
});

test('of several chosen files, one that is not media is explained and a photo is processed', async () => {
  await using server = await serve(settings);
  await using page = await open(`${server.url}/#/files`, { ...PHONE, expected: /status of 400/ });
  writeFileSync(folder.file('<b>notes.txt'), 'not a picture');
  const photo = await makeClip(folder.file('photo.png'), ['-i', clip, '-frames:v', '1']);
  const [chooser] = await Promise.all([page.waitForEvent('filechooser'), button(page, 'Choose files').tap()]);
  await chooser.setFiles([folder.file('<b>notes.txt'), photo]);
  await page
    .getByRole('listitem')
    .filter({ hasText: '<b>notes.txt' })
    .getByText(/not a video or picture/)
    .waitFor();
  await page.getByRole('link', { name: 'photo.png' }).waitFor();
  await expectAccessible(page);

  await page.getByRole('link', { name: 'photo.png' }).tap();
  await button(page, 'double').tap();
  await untilOnScreen(page, [0.3, 0.8, 50], [0.7, 0.8, 100]);
  await button(page, 'Process').tap();
  expect((await download(page, page.getByRole('link', { name: /^Download/ }))).levels).toEqual([about(100)]);

  await page.getByRole('link', { name: 'All files' }).tap();
  await button(page, 'Delete photo.png').tap();
  await page.getByRole('link', { name: 'photo.png' }).waitFor({ state: 'detached' });
});

test('a snapshot and a recording made during the wipe hold the enhanced picture alone, and the recording plays', async () => {
  const source = await greyClip(folder.file('grey.mp4'));
  await using server = await serve({ streams: { cam: { source, chain: DOUBLE } } });
  await using page = await open(`${server.url}/#/recordings`);
  await page.getByText('No recordings yet').waitFor();
  await page.goto(`${server.url}/#/cameras/cam`);
  await button(page, 'Wipe').click();
  await untilOnScreen(page, [0.4, 0.7, 50], [0.6, 0.7, 100]);

  await button(page, 'Record').click();
  await button(page.getByRole('dialog'), 'Record').click();
  await page.getByText('Recording', { exact: true }).waitFor();
  expect(await download(page, button(page, 'Save a snapshot'))).toEqual({
    name: expect.stringMatching(/^cam-[\d-]+\.jpg$/),
    levels: [about(100)],
  });
  await button(page, 'Stop recording').click();
  await expect.poll(() => server.api('recordings'), { timeout: 45_000 }).toMatchObject([{ active: false }]);

  await page.getByRole('link', { name: 'Recordings' }).click();
  await untilLevel(page, 100);
  expect(await page.locator('video').evaluate((video) => [video.videoWidth, video.videoHeight])).toEqual([320, 180]);
  await expectAccessible(page);
  expect((await download(page, page.getByRole('link', { name: 'Download' }))).levels[0]).toEqual(about(100));
  await button(page, 'Delete').click();
  await button(page.getByRole('dialog'), 'Delete').click();
  await page.getByText('No recordings yet').waitFor();
});

test('a segment that is opened while it is being recorded plays to its true end, and then the next does', async () => {
  await using server = await serve({ streams: { cam: { source: clip, preset: 'none', record: 'enhanced' } } });
  const record = (mode) => server.api('streams/cam/recording', { method: 'PUT', body: JSON.stringify({ mode }) });
  await using page = await open(`${server.url}/#/files`);
  await page.clock.install();
  const ends = await page.evaluateHandle(() => {
    const seen = [];
    addEventListener('ended', ({ target }) => seen.push({ src: target.src, time: target.currentTime }), true);
    return seen;
  });
  const lastEnd = async ({ path }) => (await ends.jsonValue()).findLast(({ src }) => src.includes(path))?.time;
  const [opened] = await until('a segment', () => server.api('recordings').then((all) => all.length && all));
  await page.getByRole('link', { name: 'Recordings' }).click();
  const early = await until('the end so far', () => lastEnd(opened));
  await until('more footage', async () => (await server.api('recordings'))[0].seconds > early + 1.2);

  await record('off');
  await until('the segment to end', async () => !(await server.api('recordings'))[0].active);
  await record('enhanced');
  const [next] = await until('another', () => server.api('recordings').then((all) => all.length > 1 && all));
  await skipUntil(page, 'the next to play', () => page.locator(`video[src*="${next.path}"]`).count());
  const probe = [
    '-v',
    'error',
    '-show_entries',
    'format=duration',
    '-of',
    'csv=p=0',
    `${server.url}/${opened.path}?token=${server.token}`,
  ];
  expect(await lastEnd(opened)).toBeGreaterThan(Number(execFileSync('ffprobe', probe)) - 0.3);
});

test('recordings behind the newest thousand are found by day and by camera, after a failed request', async () => {
  const record = (stream, time) => {
    mkdirSync(folder.file(`archive/${stream}`), { recursive: true });
    linkSync(clip, folder.file(`archive/${stream}/${new Date(time).toISOString().replaceAll(':', '-')}_enhanced.mp4`));
  };
  for (let minute = 0; minute < 1000; minute++) record('yard', Date.UTC(2024, 5, 20, 0, minute));
  record('yard', Date.UTC(2024, 5, 10, 12));
  record('door', Date.UTC(2024, 5, 15, 12));
  await using server = await serve({ ...settings, recording: { folder: folder.file('archive') } });
  await using page = await open(`${server.url}/#/files`, { expected: /status of 502/, timezoneId: 'UTC' });
  await page.route('**/api/recordings?*', (route) => route.fulfill({ status: 502 }), { times: 1 });
  await page.getByRole('link', { name: 'Recordings' }).click();
  await button(page, 'Show older').waitFor();

  await page.getByLabel('Up to this day').fill('2024-06-10');
  await page.locator('.replay').getByText('June 10, 2024').waitFor();
  await page.getByLabel('Camera', { exact: true }).selectOption('door');
  await page.getByText('No recordings match').waitFor();
  await page.getByLabel('Up to this day').fill('');
  await page.locator('.replay').getByText('June 15, 2024').waitFor();
});
