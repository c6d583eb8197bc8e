import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { pixelsOf } from '../support/browser.ts';
import { freePort } from '../support/processes.ts';
import { until } from '../support/wait.ts';
import { button, DOUBLE, expectAccessible, greyClip, untilLevel, useStudio } from './studio.ts';

// Under this name a page is not on localhost, so only HTTPS gives it the camera.
const { folder, serve, open } = useStudio(['--host-resolver-rules=MAP studio.test 127.0.0.1']);
const streams = { cam: { source: await greyClip(folder.file('grey.mp4')), chain: DOUBLE } };
const REFUSED = { expected: /status of 401|ERR_CONNECTION|ERR_EMPTY_RESPONSE|WebSocket connection/ };

const heading = (page: Page, name: string) => page.getByRole('heading', { name }).waitFor();

test('the printed link plays, and signing out stops every tab of that browser and no other', async () => {
  await using server = await serve({ streams });
  await using other = await open(server.url);
  await using page = await open(server.link, { ...REFUSED, storageState: undefined });
  await untilLevel(page, 100);
  const { url: shared } = await server.api('streams/cam/links', { method: 'POST' });
  const tabs: Page[] = [];
  for (const url of [server.url, `${server.url}/watch/cam`, shared]) {
    tabs.push(await page.context().newPage());
    await tabs.at(-1)!.goto(url);
    await untilLevel(tabs.at(-1)!, 100);
  }
  // This tab's user says no to the reload, as one with waiting uploads may.
  await tabs[0].evaluate(() => addEventListener('beforeunload', (event) => event.preventDefault()));
  tabs[0].on('dialog', (dialog) => void dialog.dismiss());

  await button(page, 'Sign out').click();
  for (const tab of [page, tabs[0]]) await heading(tab, 'This server needs a token');
  for (const tab of tabs.slice(1)) await tab.getByText('This link is not valid').waitFor();
  await until('one viewer to be left', async () => (await server.api('streams/cam')).viewers === 1);
  await untilLevel(other, 100);

  await page.getByLabel('Token').fill(server.link);
  await page.keyboard.press('Enter');
  await tabs[1].locator('video').waitFor();
  await untilLevel(tabs[1], 100);
});

test('Share makes, lists and withdraws links, which outlast a kill', async () => {
  const args = ['--port', `${await freePort()}`, '--state', folder.file('state')];
  await using first = await serve({ streams }, args);
  await using page = await open(first.url, REFUSED);
  await button(page, 'Share').click();
  const links: string[] = [];
  for (const label of ['<i>Ann</i>', 'Ben']) {
    await page.getByLabel('Who it is for').fill(label);
    await button(page, 'Make a link').click();
    await page.getByRole('listitem', { name: label }).waitFor();
    links.push(await page.getByRole('group', { name: 'View-only link' }).innerText());
  }
  await expectAccessible(page);
  await first.stop('SIGKILL');

  await using second = await serve({ streams }, args);
  await using ann = await open(links[0], REFUSED);
  await using ben = await open(links[1], REFUSED);
  await Promise.all([untilLevel(ann, 100), untilLevel(ben, 100)]);
  await page.reload();
  await button(page, 'Share').click();
  await button(page.getByRole('listitem', { name: 'Ben' }), 'Show').click();
  expect(await page.getByRole('group', { name: 'View-only link' }).innerText()).toBe(links[1]);
  await button(page.getByRole('listitem', { name: '<i>Ann</i>' }), 'Withdraw').click();
  await button(page, 'End it for good').click();
  await ann.getByText('This link is not valid').waitFor();
  await page.getByRole('listitem', { name: '<i>Ann</i>' }).waitFor({ state: 'detached' });
  await untilLevel(ben, 100);

  await second.api('streams/cam/rename', { method: 'POST', body: '{"name": "gate"}' });
  await heading(ben, 'gate');
  await untilLevel(ben, 100);
  await second.api('streams/gate', { method: 'DELETE' });
  await ben.getByText('This link is not valid').waitFor();
});

test("off loopback the page leads to HTTPS on its own port, where the socket and this device's camera work", async () => {
  await using server = await serve({ host: '0.0.0.0' });
  const plain = server.url.replace('localhost', 'studio.test');
  const secure = `${plain.replace('http', 'https')}/`;
  await using visitor = await open(plain, REFUSED);
  expect(await visitor.getByRole('link', { name: secure }).getAttribute('href')).toBe(secure);
  await expectAccessible(visitor);
  await visitor.goto(`${plain}/#token=${server.token}`);
  await button(visitor, "Use this device's camera").click();
  const link = await visitor.getByRole('dialog').getByRole('link').getAttribute('href');
  expect(link).toBe(`${secure}#token=${server.token}`);

  // Chromium's own warning is one that a user may pass.
  const page = await visitor.context().newPage();
  await expect(page.goto(link!)).rejects.toThrow('ERR_CERT_AUTHORITY_INVALID');
  await page.locator('#details-button').click();
  await page.locator('#proceed-link').click();
  await button(page, "Use this device's camera").click();
  await until('its stream to be live', async () => (await server.api('streams/my-camera')).state === 'live');
  await until('a picture', async () => ((await pixelsOf(page))?.mean ?? 0) > 20);
});
