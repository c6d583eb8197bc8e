import { cpSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { processStat } from '../support/processes.ts';
import { serveCli } from '../support/server.ts';
import { until } from '../support/wait.ts';
import { button, expectAccessible, greyClip, untilLevel, useStudio } from './studio.ts';

const { folder, serve, open } = useStudio();
const source = await greyClip(folder.file('grey.mp4'));
const cam = { source, preset: 'none' };

/** Segments of the grey clip, with sound, as release 0.1.0 wrote them. The enhanced one was cut off by SIGKILL. */
function oldRecordings(name) {
  cpSync(new URL('../fixtures/recordings-0.1', import.meta.url), folder.file(name), { recursive: true });
  return { folder: folder.file(name) };
}

test('the first recording asks how much to keep and shows what fits, and later ones do not ask', async () => {
  await using server = await serve({ streams: { cam } });
  await using page = await open(`${server.url}/#/cameras/cam`);
  const dialog = page.getByRole('dialog');
  await button(page, 'Record').click();
  await dialog.getByText(/^Room for about [\d,.]+ days? in [\d.]+ GB. The oldest footage is deleted/).waitFor();
  await expectAccessible(page);
  await button(dialog, 'Cancel').click();
  expect((await server.api('streams/cam')).recording.mode).toBe('off');

  await button(page, 'Record').click();
  await dialog.getByLabel('Gigabytes to use').fill('');
  await dialog.getByText('Recording stops when the disk is full').waitFor();
  await dialog.getByLabel('Days to keep').fill('0.5');
  await dialog.getByText('Footage is deleted after 12 hours').waitFor();
  await button(dialog, 'Record').click();
  await page.getByText('Recording', { exact: true }).waitFor();
  expect(readFileSync(server.config, 'utf8')).toContain('keepDays: 0.5');
  await button(page, 'Stop recording').click();

  await page.getByRole('link', { name: 'Recordings' }).click();
  await button(page, 'Retention').click();
  await dialog.getByLabel('Days to keep').fill('');
  await button(dialog, 'Save').click();
  await until('the limit to go', () => !readFileSync(server.config, 'utf8').includes('keepDays'));

  // To keep everything is a choice too, and outlasts a kill.
  await dialog.waitFor({ state: 'hidden' });
  await page.close();
  await server.stop('SIGKILL');
  await using again = await serveCli(['--config', server.config]);
  await using second = await open(`${again.url}/#/cameras/cam`);
  await button(second, 'Record').click();
  await button(second, 'Stop recording').waitFor();
});

test('a frozen server is not shown as live, and the page recovers by itself', async () => {
  await using server = await serve({ streams: { cam: { ...cam, record: 'original' } } });
  await using page = await open(`${server.url}/#/cameras/cam`, { expected: /WebSocket|Failed to load/ });
  const live = page.getByText('Live', { exact: true });
  await untilLevel(page, 50);
  await page.clock.install();
  // The second time it stays away until the page has given its socket up.
  for (const seconds of [6, 20]) {
    await live.waitFor();
    await page.clock.pauseAt((await page.evaluate(() => Date.now())) + 1000);
    server.child.kill('SIGSTOP');
    await until('the freeze', () => processStat(server.pid)[0] === 'T');
    await page.clock.runFor(1000 * seconds);
    await page.getByText('Reconnecting to the server').waitFor();
    expect(await page.locator('main .badge').allTextContents()).toEqual(['No connection']);
    expect(await page.locator('.facts').textContent()).toBe('320×180');
    server.child.kill('SIGCONT');
    await page.clock.resume();
    await live.waitFor();
    await untilLevel(page, 50);
  }
  expect(await server.api('streams/cam')).toMatchObject({ restarts: 0, recording: { state: 'recording' } });
});

test("release 0.1's recordings are listed and play, and one that does not load says why and can be tried again", async () => {
  await using server = await serve({ recording: { ...oldRecordings('old'), keepDays: 7 } });
  await using page = await open(`${server.url}/#/files`, { expected: /Failed to load|axe.utils.preloadMedia/ });
  const answers = {
    cut: (route) => route.abort(),
    hang() {},
    junk: (route) => route.fulfill({ body: 'junk' }),
    pass: (route) => route.continue(),
  };
  let answer = 'cut';
  await page.route('**/api/recordings/cam/*', (route) => answers[answer](route));
  await page.getByRole('link', { name: 'Recordings' }).click();
  await page.getByText('The recording cannot be loaded').waitFor();
  await page.getByText('The server cannot be reached.').waitFor();
  await expectAccessible(page);
  for (const [next, text] of [
    ['hang', 'The server does not answer'],
    ['junk', 'This browser cannot play this recording'],
  ]) {
    answer = next;
    await button(page, 'Try again').click();
    await page.getByText(text).waitFor();
  }
  answer = 'pass';
  await button(page, 'Try again').click();
  await untilLevel(page, 50);

  const rows = page.getByRole('list', { name: 'Recordings' }).getByRole('button');
  const listed = await server.api('recordings');
  expect(listed.map(({ track }) => track)).toEqual(['enhanced', 'original']);
  for (const [index, { file }] of listed.entries()) {
    await rows.nth(index).click();
    await until(`${file} to play`, () =>
      page.locator(`video[src*="${file}"]`).evaluate((video) => video.currentTime > 0.2),
    );
    await untilLevel(page, 50);
  }
  expect(await page.locator('.replay .cover').count()).toBe(0);
});
