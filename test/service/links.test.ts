import { once } from 'node:events';
import { mkdirSync, readFileSync, renameSync, rmSync, statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { freePort, temporaryFolder } from '../support/processes.ts';
import { until } from '../support/wait.ts';
import { whepClient } from '../support/whep-client.ts';
import { bearer, folderWithClip, openSocket, type Running, serveIn, writeConfig } from './service.ts';

const RELEASED = JSON.parse(readFileSync(new URL('../fixtures/links-0.1.0.json', import.meta.url), 'utf8'));
const args = ['--config', 'imenhance.yaml'];
const whip = { source: 'whip', preset: 'none' };
/** Nothing listens there. A link is about which camera it is, and not whether that works. */
const port = await freePort();
const camera = (path: string, login = 'me:old') => ({
  source: `rtsp://${login}@127.0.0.1:${port}/${path}`,
  preset: 'none',
});

const share = (server: Running, name: string, body = {}) => server.json('POST', `/api/streams/${name}/links`, body);
const tries = (server: Running, { token }, name = 'door') =>
  server.status('GET', `/api/streams/${name}`, undefined, bearer(token));

test('links are listed, outlast a kill, and are withdrawn alone with what they have open', async () => {
  using folder = await folderWithClip();
  await using first = await serveIn(folder, { config: { streams: { door: { source: 'clip.mp4', preset: 'none' } } } });
  const [kept, lost] = [await share(first, 'door', { days: 1 }), await share(first, 'door', { label: '<b>Ann' })];
  await share(first, 'door', { days: 1e-9 });
  await first.stop('SIGKILL');
  expect(statSync(folder.file('imenhance.state/links.json')).mode & 0o777).toBe(0o600);

  await using second = await serveIn(folder);
  expect(await second.get('/api/streams/door/links')).toMatchObject([
    { id: lost.id, path: lost.path, role: 'view', label: '<b>Ann' },
    { id: kept.id, expires: kept.expires },
  ]);
  await using staying = await whepClient(`${second.url}/whep/door`, { headers: bearer(kept.token) });
  await using _leaving = await whepClient(`${second.url}/whep/door`, { headers: bearer(lost.token) });
  using page = await openSocket(`${second.url}/ws?token=${lost.token}`);
  const mjpeg = await fetch(`${second.url}/api/streams/door/mjpeg?token=${lost.token}`);
  const ended = Promise.all([expect(mjpeg.arrayBuffer()).rejects.toThrow('terminated'), once(page.socket, 'close')]);
  await second.waitFor('/api/streams/door', ({ viewers }) => viewers === 3);

  const withdraw = () => second.status('DELETE', `/api/streams/door/links/${lost.id}`);
  expect([await withdraw(), await withdraw()]).toEqual([204, 404]);
  await ended;
  await second.waitFor('/api/streams/door', ({ viewers }) => viewers === 1);
  const { frames } = staying.counts;
  await until('the other link to go on playing', () => staying.counts.frames > frames + 2);
  await second.stop('SIGKILL');

  await using third = await serveIn(folder);
  expect([await tries(third, kept), await tries(third, lost)]).toEqual([200, 401]);
  await third.stop('SIGTERM');
  await using fourth = await serveIn(folder);
  expect(await tries(fourth, kept)).toBe(200);
  writeConfig(folder, { token: 'another', streams: { door: { source: 'clip.mp4', preset: 'none' } } });
  await until('the link to end with the admin token', async () => (await tries(fourth, kept)) === 401);
  expect(await (await fourth.call('GET', '/api/streams/door/links', undefined, bearer('another'))).json()).toEqual([]);
});

test('a link ends with its camera, and stays with one that is mended or renamed', async () => {
  using folder = temporaryFolder();
  await using server = await serveIn(folder, { config: {}, args });
  const put = (body: object) => server.json('PUT', '/api/streams/door', body);
  await put(camera('1'));
  const link = await share(server, 'door');
  await server.json('PATCH', '/api/streams/door', { source: camera('2').source });
  expect(await tries(server, link)).toBe(200);
  await server.json('POST', '/api/streams/door/rename', { name: 'gate' });
  await put(camera('2'));
  expect([await tries(server, link, 'gate'), await tries(server, link)]).toEqual([200, 403]);
  await server.call('DELETE', '/api/streams/door');
  await server.json('POST', '/api/streams/gate/rename', { name: 'door' });
  expect(await tries(server, link)).toBe(200);
  await put(camera('another'));
  expect([await tries(server, link), await server.get('/api/streams/door/links')]).toEqual([401, []]);

  // Two cameras that publish to us have the same source.
  await put(whip);
  const removed = await share(server, 'door');
  await server.call('DELETE', '/api/streams/door');
  await server.stop('SIGKILL');
  await using again = await serveIn(folder, { args });
  await again.json('PUT', '/api/streams/door', whip);
  expect(await tries(again, removed)).toBe(401);
});

test('a link ends with a camera that is taken out of the config file, or replaced, while the server is stopped', async () => {
  using folder = temporaryFolder();
  const streams = { door: camera('1'), yard: camera('2'), phone: whip };
  await using before = await serveIn(folder, { config: { streams } });
  const links = await Promise.all(Object.keys(streams).map((name) => share(before, name)));
  await before.stop('SIGKILL');

  await using after = await serveIn(folder, {
    config: { streams: { door: camera('3'), yard: camera('2', 'me:new') } },
  });
  await after.json('PUT', '/api/streams/phone', whip);
  expect(await Promise.all(Object.keys(streams).map((name, i) => tries(after, links[i], name)))).toEqual([
    401, 200, 401,
  ]);
});

test("a server with other cameras, in the same folder, leaves this one's links alone", async () => {
  using folder = temporaryFolder();
  const own = { args: [`door=${camera('1').source}`] };
  await using first = await serveIn(folder, own);
  const link = await share(first, 'door');
  await using other = await serveIn(folder, { args: ['door=whip'] });
  expect(await tries(other, link)).toBe(401);
  await share(other, 'door');
  await other.call('DELETE', '/api/streams/door');
  await first.stop('SIGKILL');
  await using again = await serveIn(folder, own);
  expect(await tries(again, link)).toBe(200);
});

test('while the store cannot be written no link is made, and a removal still ends links', async () => {
  using folder = temporaryFolder();
  await using server = await serveIn(folder, { args: ['door=whip'] });
  const link = await share(server, 'door');
  const store = folder.file('imenhance.state/links.json');
  renameSync(store, `${store}.aside`);
  mkdirSync(store);
  expect(await server.refusal('POST', '/api/streams/door/links')).toMatch(/^400 cannot read .*links.json/);
  expect(await server.status('DELETE', '/api/streams/door')).toBe(204);
  await server.json('PUT', '/api/streams/door', whip);
  expect(await tries(server, link)).toBe(401);

  rmSync(store, { recursive: true });
  renameSync(`${store}.aside`, store);
  await share(server, 'door');
  expect(readFileSync(store, 'utf8')).not.toContain(link.id);
});

test('links of release 0.1.0 work, and end with their cameras', async () => {
  using folder = temporaryFolder();
  const { token, view, publish } = RELEASED;
  const start = (streams: object) => serveIn(folder, { config: { token, streams }, token });
  const both = async (server: Running) => [
    await tries(server, view),
    await server.status('OPTIONS', `/${publish.path}`, undefined, bearer(publish.token)),
  ];
  for (const signal of ['SIGKILL', 'SIGTERM'] as const) {
    await using server = await start({ door: camera('1'), phone: whip });
    expect(await both(server)).toEqual([200, 204]);
    await server.stop(signal);
  }
  await using replaced = await start({ door: camera('2'), phone: whip });
  expect(await both(replaced)).toEqual([401, 204]);
  await replaced.call('DELETE', '/api/streams/phone');
  await replaced.json('PUT', '/api/streams/phone', whip);
  expect(await both(replaced)).toEqual([401, 401]);
  await replaced.stop('SIGKILL');
  await using again = await start({ door: camera('2'), phone: whip });
  expect(await both(again)).toEqual([401, 401]);
});
