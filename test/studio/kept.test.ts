import { chmodSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { lockedCamera, readConfig, serveIn } from '../service/service.ts';
import { freePort, temporaryFolder } from '../support/processes.ts';
import { until } from '../support/wait.ts';
import { button, expectAccessible, greyClip, PHONE, untilLevel, useStudio } from './studio.ts';

const { folder, open } = useStudio();
/** Its level is 50. */
const grey = await greyClip(folder.file('grey.mp4'));
const pageOf = (server) => `${server.url}/#token=${server.token}`;

async function type(page, name, value) {
  await page.getByRole('textbox', { name }).fill(value);
  await page.keyboard.press('Enter');
}

test('what is added, renamed, mended, recorded and removed on the page outlasts SIGKILL', async () => {
  using home = temporaryFolder();
  using camera = await lockedCamera();
  const args = ['--port', String(await freePort()), '--media-folder', folder.path, `porch=${grey}`, 'spare=whip'];
  const shed = { source: grey, preset: 'none', record: 'original' };
  let server = await serveIn(home, { args, config: { streams: { shed }, recording: { keepDays: 7 } } });
  await using _stop = { [Symbol.asyncDispose]: () => server[Symbol.asyncDispose]() };
  await using page = await open(pageOf(server), { expected: /ERR_|WebSocket|status of (404|409)/ });
  const visit = async (name) => {
    await page.getByRole('link', { name: 'Cameras', exact: true }).click();
    await page.getByRole('link', { name, exact: true }).click();
  };
  const dialogCloses = () => page.getByRole('dialog').waitFor({ state: 'detached' });

  await button(page, 'Add a camera').click();
  await page.getByRole('textbox', { name: 'Name' }).fill('door');
  await type(page, 'Source', `http://me:hunter2@${camera.host}/video?channel=1`);
  await dialogCloses();
  await button(page, 'Remove spare').click();
  await button(page, 'Remove').click();
  await dialogCloses();

  await visit('porch');
  await button(page, 'Rename this camera').click();
  await expectAccessible(page);
  await type(page, 'Name', 'front porch');
  await page.getByRole('heading', { name: 'front-porch', level: 1 }).waitFor();
  await page.getByRole('link', { name: 'All cameras' }).click();
  await button(page, 'Change the source of front-porch').click();
  await type(page, 'Source', 'whip');
  await page.getByText('Waiting for a publisher').waitFor();

  await visit('shed');
  await button(page, 'Stop recording').click();
  await button(page, 'Record').waitFor();

  await server.stop('SIGKILL');
  camera.logins.length = 0;
  server = await serveIn(home, { args });
  expect(readConfig(home)).not.toMatch(/hunter2|channel/);
  await until('the login', () => camera.logins.includes('me:hunter2'));
  await page.reload();
  await button(page, 'Record').click();
  await button(page, 'Stop recording').waitFor();

  await server.stop('SIGKILL');
  server = await serveIn(home, { args });
  expect(await server.get('/api/streams')).toMatchObject([
    { name: 'door', source: `http://${camera.host}` },
    { name: 'front-porch', source: 'whip' },
    { name: 'shed', recording: { mode: 'original' } },
  ]);

  // A server that cannot save still stops the recording, and says for how long.
  chmodSync(home.file('imenhance.yaml'), 0o444);
  await page.reload();
  await button(page, 'Stop recording').click();
  await page.getByText(/lasts only until the server stops.*read-only/).waitFor();
  await page.getByText('Unsaved', { exact: true }).waitFor();
});

test('tuning shows that it is unsaved, is undone and redone, merges with another page, and is saved', async () => {
  using home = temporaryFolder();
  const mine = [{ stage: 'gain', factor: 2 }, { stage: 'gamma' }, { stage: 'flip', bypass: true }];
  const config = { presets: { mine }, streams: { cam: { source: grey, preset: 'mine' } } };
  await using server = await serveIn(home, { config });
  await using page = await open(pageOf(server), { expected: /status of 412/ });
  const chainIs = (wanted: object[]) =>
    until(JSON.stringify(wanted), async () => {
      const { chain } = await server.get('/api/streams/cam');
      return (
        chain.length === wanted.length &&
        wanted.every((step, index) => Object.entries(step).every(([key, value]) => chain[index][key] === value))
      );
    });
  const unsaved = page.getByText('Unsaved changes: a restart would undo them');
  await page.getByText('No unsaved changes').waitFor();
  expect(await button(page, 'Undo').isDisabled()).toBe(true);

  // A whole drag is one step back.
  const { x, y, width, height } = (await page.getByRole('slider', { name: 'Factor' }).boundingBox())!;
  await page.mouse.move(x + 0.4 * width, y + height / 2);
  await page.mouse.down();
  await page.mouse.move(x + 0.6 * width, y + height / 2, { steps: 5 });
  await page.mouse.up();
  await server.waitFor('/api/streams/cam', ({ chain }) => chain[0].factor > 5);
  await unsaved.waitFor();
  await page.keyboard.press('Control+z');
  await chainIs([{ factor: 2 }, {}, {}]);
  await page.getByText('No unsaved changes').waitFor();
  expect(await button(page, 'Undo').isDisabled()).toBe(true);

  await type(page, 'Factor value', '3');
  await button(page, 'Remove gamma').press('Enter');
  await button(page, 'none').click();
  await chainIs([]);
  await button(page, 'Undo').click();
  await page.keyboard.press('Control+z');
  await chainIs([{ factor: 3 }, { stage: 'gamma' }, { stage: 'flip' }]);
  await page.keyboard.press('Control+Shift+z');
  await chainIs([{ factor: 3 }, { stage: 'flip' }]);
  await button(page, 'Undo').click();
  await untilLevel(page, 150);

  // This page hears nothing once it has been greeted, so all that it knows is out of date.
  await using phone = await open(pageOf(server), PHONE);
  await phone.routeWebSocket(/\/ws/, (socket) =>
    socket.connectToServer().onMessage((text) => JSON.parse(String(text)).type !== 'status' && socket.send(text)),
  );
  await phone.reload();
  await phone.getByText('Unsaved changes: a').waitFor();
  await expectAccessible(phone);
  await type(page, 'Factor value', '4');
  await chainIs([{ factor: 4 }, {}, {}]);
  await type(phone, 'Value value', '2');
  await button(phone, 'Remove flip').tap();
  await chainIs([{ factor: 4 }, { value: 2 }]);
  await button(page, 'Undo').click();
  await chainIs([{ factor: 3 }, { value: 2 }]);

  await button(page, 'Save for this camera').click();
  await page.getByText('No unsaved changes').waitFor();
  const saved = () => parse(readFileSync(home.file('imenhance.yaml'), 'utf8'));
  expect(saved().streams.cam).toEqual({
    source: grey,
    preset: 'mine',
    set: ['gain.factor=3', 'gamma.value=2'],
    without: ['flip'],
  });

  await button(page, 'Save preset').click();
  await type(page, 'Name', 'mine');
  await page.getByRole('alert').getByText('There is already a preset named mine').waitFor();
  await page.keyboard.press('Enter');
  await expectAccessible(page);
  expect(saved().presets).toEqual({ mine });
  await button(page, 'Replace').click();
  await until('the preset', () => saved().presets.mine.length === 2);
  await page.getByText('No unsaved changes').waitFor();

  await Promise.all([page.close(), phone.close()]);
  await server.stop('SIGKILL');
  await using restarted = await serveIn(home);
  expect(await restarted.get('/api/streams/cam')).toMatchObject({
    preset: 'mine',
    chain: [{ factor: 3 }, { value: 2 }],
  });
});
