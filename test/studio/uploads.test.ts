import { execFileSync } from 'node:child_process';
import { readFileSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { serveCli } from '../support/server.ts';
import { button, DOUBLE, expectAccessible, greyClip, untilOnScreen, useStudio } from './studio.ts';

const { folder, serve, open } = useStudio();
const clip = readFileSync(await greyClip(folder.file('grey.mp4'), '59', 1));
const settings = { presets: { double: DOUBLE }, streams: { door: { source: 'whip' } } };
const chosen = (name, buffer = clip) => ({ name, mimeType: 'video/mp4', buffer });

test('a result outlasts Cancel, a reload and a killed server, and the preview shows its chain', async () => {
  await using server = await serve(settings);
  const { id } = await server.api('jobs?name=a.mp4', { method: 'POST', body: clip });
  await using page = await open(`${server.url}/#/files/${id}`, { expected: /ERR_CONNECTION|WebSocket/ });
  await button(page, 'double').click();
  await button(page, 'Process').click();
  const download = page.getByRole('link', { name: /^Download \(/ });
  const fetchResult = async () =>
    (await page.request.get(new URL(await download.getAttribute('href'), server.url).href)).body();
  const first = await fetchResult();

  // On a pipe that nobody writes, the second job runs until it is cancelled.
  const input = join(dirname(server.config), `jobs/imenhance-upload-${id}/input.mp4`);
  await button(page, 'none').click();
  await untilOnScreen(page, [0.4, 0.7, 50], [0.6, 0.7, 50]);
  renameSync(input, `${input}.real`);
  execFileSync('mkfifo', [input]);
  await button(page, 'Process again').click();
  await button(page, 'Cancel').click();
  await page.getByRole('link', { name: /^Download the earlier result/ }).waitFor();
  renameSync(`${input}.real`, input);

  await server.stop();
  await using _again = await serveCli(
    ['--config', server.config, '--port', new URL(server.url).port],
    {},
    { token: true },
  );
  await page.reload();
  await untilOnScreen(page, [0.4, 0.7, 50], [0.6, 0.7, 100]);
  expect(await button(page, 'double').getAttribute('aria-pressed')).toBe('true');
  expect((await fetchResult()).equals(first)).toBe(true);
  await page.getByText(/^Expires in 24 hours/).waitFor();
});

test('the list says when files expire, a double click deletes one, and a reload tells of unsent ones', async () => {
  await using server = await serve(settings);
  for (const name of ['a.mp4', 'b.mp4']) await server.api(`jobs?name=${name}`, { method: 'POST', body: clip });
  await using page = await open(`${server.url}/#/files`);
  await page.getByRole('listitem').filter({ hasText: 'b.mp4' }).getByText('Expires in 24 hours').waitFor();

  // The second click comes when the first has had its effect, and b.mp4 is under the pointer.
  await button(page, 'Delete a.mp4').click();
  await page.getByRole('link', { name: 'a.mp4' }).waitFor({ state: 'detached' });
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });

  const picker = page.locator('input[type=file]');
  await picker.setInputFiles([chosen('empty.mp4', Buffer.alloc(0))]);
  await page.getByText('This file is empty.', { exact: true }).waitFor();
  await page.route('**/api/jobs?*', () => {});
  await picker.setInputFiles([chosen('c.mp4'), chosen('d.mp4')]);
  await button(page, 'Cancel d.mp4').waitFor();
  const asked = page.waitForEvent('dialog').then((dialog) => dialog.accept().then(() => dialog.type()));
  await page.reload();
  expect(await asked).toBe('beforeunload');
  await page.unrouteAll({ behavior: 'ignoreErrors' });
  const unsent = page.getByRole('listitem').filter({ hasText: 'not sent: choose it again' }).locator('b');
  await page.getByRole('link', { name: 'b.mp4' }).waitFor();
  expect(await unsent.allInnerTexts()).toEqual(['c.mp4', 'd.mp4']);
  await expectAccessible(page);

  await button(page, 'Dismiss d.mp4').click();
  await picker.setInputFiles([chosen('c.mp4')]);
  await page.getByRole('heading', { name: 'c.mp4' }).waitFor();
  await page.goto(`${server.url}/#/files`);
  await page.reload();
  await page.getByRole('link', { name: 'c.mp4' }).waitFor();
  expect(await unsent.count()).toBe(0);
  expect((await server.api('jobs')).map(({ name }) => name)).toEqual(['b.mp4', 'c.mp4']);
});
