import { once } from 'node:events';
import { afterAll, expect, test } from 'vitest';
import { WebSocket } from 'ws';
import { temporaryFolder } from '../support/processes.ts';
import { until } from '../support/wait.ts';
import { serveConfig } from './studio.ts';

const [ADMIN, VIEWER] = ['a-long-enough-admin-token', 'a-long-enough-view-token'];
const folder = temporaryFolder();
const server = await serveConfig(folder.path, {
  token: ADMIN,
  tokens: [{ token: VIEWER, role: 'view', streams: ['shared'] }],
  streams: { shared: { source: 'whip' }, private: { source: 'whip' } },
});
afterAll(async () => {
  await server.stop();
  folder.remove();
});

async function connect(token) {
  const socket = new WebSocket(`${server.url}/ws?token=${token}`);
  const notices = [];
  socket.on('message', (data) => notices.push(JSON.parse(String(data))));
  await until('the greeting', () => notices.length);
  async function ask(message) {
    const from = notices.length;
    socket.send(typeof message === 'string' ? message : JSON.stringify({ id: 1, ...message }));
    return until('a reply', () => notices.slice(from).find(({ type }) => type === 'reply'));
  }
  return { socket, notices, ask, [Symbol.dispose]: () => socket.terminate() };
}

test('a viewer hears of its own stream alone, and can change nothing', async () => {
  using admin = await connect(ADMIN);
  using viewer = await connect(VIEWER);
  for (const stream of ['private', 'shared']) await admin.ask({ type: 'tune', stream, preset: 'classic' });
  await until('the change', () => viewer.notices.some(({ status }) => status?.preset === 'classic'));
  expect(JSON.stringify(viewer.notices)).not.toMatch(/"private"|whip/);
  for (const type of ['tune', 'inspect']) {
    expect((await viewer.ask({ type, stream: 'shared', preset: 'none' })).error).toBe('this token may only watch');
  }
});

test('a bad request is answered with its cause, and the socket goes on', async () => {
  using admin = await connect(ADMIN);
  const tune = (rest) => ({ type: 'tune', stream: 'shared', ...rest });
  for (const [message, error] of [
    ['{', /malformed/],
    ['null', /malformed/],
    [{ type: 'dance' }, /malformed/],
    [tune({ stream: 'nowhere' }), /no such stream/],
    [{ type: 'inspect', stream: 'nowhere' }, /no such stream/],
    [tune({ preset: 'sepia' }), /unknown preset "sepia"/],
    [tune({ chain: [null] }), /unknown stage/],
    [tune({ chain: [{ stage: 'gain', factor: -1 }] }), /gain.factor must be a number/],
    [tune({ chain: [{ stage: 'lut', file: server.config }] }), /media folder|mediaFolder/],
  ]) {
    expect((await admin.ask(message)).error).toMatch(error);
  }
  expect(await admin.ask(tune({ preset: 'none' }))).toEqual({ type: 'reply', id: 1 });
});

test('a page that sends too much is cut off, and others are not', async () => {
  using admin = await connect(ADMIN);
  using large = await connect(ADMIN);
  using hasty = await connect(ADMIN);
  const closed = Promise.all([large, hasty].map(async ({ socket }) => (await once(socket, 'close'))[0]));
  large.socket.send('x'.repeat(65 * 1024));
  const message = JSON.stringify({ id: 1, type: 'tune', stream: 'shared', preset: 'none' });
  for (let count = 0; count < 2000; count++) hasty.socket.send(message);
  expect(await closed).toEqual([1009, 1008]);
  expect((await admin.ask(message)).error).toBeUndefined();
});
