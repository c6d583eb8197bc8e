import { execFile } from 'node:child_process';
import { closeSync, fstatSync, mkdirSync, openSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { keptToken } from '../../server/access/admin-token.ts';
import { startServer } from '../../server/server.ts';
import { StateFolder } from '../../server/state/state-folder.ts';
import { launch, temporaryFolder } from '../support/processes.ts';
import { CLI } from '../support/server.ts';
import { until } from '../support/wait.ts';
import { bearer, type Folder, launchIn, serveIn, statusOf, writeConfig } from './service.ts';

/** With this, and an empty config, a server starts no stream. */
const EMPTY = ['--config', 'imenhance.yaml'];

async function printToken(folder: Folder, args: string[] = [], IMENHANCE_TOKEN = '') {
  const options = { cwd: folder.path, env: { ...process.env, IMENHANCE_TOKEN } };
  return (await promisify(execFile)(process.execPath, [CLI, 'token', ...args], options)).stdout.trimEnd();
}

test('a server on loopback needs the token that it prints, and keeps it until that is renewed', async () => {
  using folder = temporaryFolder();
  await using first = await serveIn(folder, { config: {}, args: EMPTY });
  expect(first.token).toMatch(/^[\w-]{32}$/);
  expect([await statusOf(fetch(`${first.url}/metrics`)), await first.status('GET', '/metrics')]).toEqual([401, 200]);
  expect(first.stderr).not.toContain(first.token);
  expect(statSync(folder.file('imenhance.state/token.json')).mode & 0o777).toBe(0o600);
  expect(await printToken(folder)).toBe(first.token);
  await first.stop('SIGKILL');

  await using second = await serveIn(folder, { args: EMPTY });
  expect(second.token).toBe(first.token);
  await second.stop('SIGKILL');

  const renewed = await printToken(folder, ['--renew']);
  await using third = await serveIn(folder, { args: EMPTY });
  expect([third.token, await third.status('GET', '/metrics', undefined, first.headers)]).toEqual([renewed, 401]);
});

test.each([
  ['--config', 'site/a.yaml'],
  ['--state', 'elsewhere'],
])('`token %s %s` before the first start gives what the server then takes', async (...args) => {
  using folder = temporaryFolder();
  mkdirSync(folder.file('site'));
  writeFileSync(folder.file('site/a.yaml'), 'version: 1');
  const token = await printToken(folder, args);
  await using server = await serveIn(folder, { config: {}, args: [...EMPTY, ...args] });
  expect(server.token).toBe(token);
  expect(await printToken(folder)).not.toBe(token);
});

test('those who ask for the first token at once get the same one', async () => {
  using folder = temporaryFolder();
  const tokens = await Promise.all(Array.from({ length: 8 }, () => keptToken(StateFolder.at(folder.path))));
  expect(new Set(tokens).size).toBe(1);
});

test("`token` gives the user's own, without the cameras' variables", async () => {
  using folder = temporaryFolder();
  writeConfig(folder, { token: 'from-file', streams: { door: { source: '${UNSET_CAMERA}' } } });
  expect([await printToken(folder), await printToken(folder, [], 'from-env')]).toEqual(['from-file', 'from-env']);
  await expect(printToken(folder, ['--renew'])).rejects.toThrow('change it there');
});

test.each([
  ['a file that others can read', 0o644, false, false],
  ["systemd's journal", 0o600, true, false],
  ['a file that only its owner can read', 0o600, false, true],
])('the link that goes to %s', async (_, mode, isJournal, signsIn) => {
  using folder = temporaryFolder();
  writeConfig(folder, {});
  const log = openSync(folder.file('log'), 'w', mode);
  const { dev, ino } = fstatSync(log, { bigint: true });
  await using _server = launch(process.execPath, [CLI, 'serve', '--port', '0', ...EMPTY], {
    cwd: folder.path,
    stdio: ['ignore', log, log],
    // A desktop's terminals inherit the variable, with another stream's numbers.
    env: { ...process.env, IMENHANCE_TOKEN: '', JOURNAL_STREAM: isJournal ? `${dev}:${ino}` : '8:1' },
  });
  closeSync(log);
  const [text] = await until('the link', () => /^open .*/ms.exec(readFileSync(folder.file('log'), 'utf8')));
  expect([text.includes(await printToken(folder)), text.includes('`imenhance token`')]).toEqual([signsIn, !signsIn]);
});

test('where nothing can be written the token lasts for the run, and a damaged one stops the start', async () => {
  using folder = temporaryFolder();
  await using server = await serveIn(folder, { config: {}, args: [...EMPTY, '--state', '/sys/imenhance'] });
  expect([await statusOf(fetch(`${server.url}/metrics`)), await server.status('GET', '/metrics')]).toEqual([401, 200]);
  expect(server.stderr).toContain('the token lasts only until the server stops: cannot make the state folder');

  writeFileSync(folder.file('token.json'), '{"version": 1, "token": ""}');
  await using refused = launchIn(folder, { args: [...EMPTY, '--state', '.'] });
  expect(await refused.exited).toBe(1);
  await until('the reason', () => refused.stderr.includes('token.json is damaged'));
});

test('the library makes a token too, and goes without one only on loopback', async () => {
  await using server = await startServer({ port: 0 });
  const status = (url: string, headers = {}) => statusOf(fetch(`${url}/api/streams`, { headers }));
  expect([await status(server.url), await status(server.url, bearer(server.token!))]).toEqual([401, 200]);

  await using open = await startServer({ port: 0, token: false });
  expect([open.token, await status(open.url)]).toEqual([undefined, 200]);
  for (const reachable of [
    { host: '0.0.0.0' },
    { publicUrl: 'https://cameras.example' },
    { tokens: [{ token: 'viewer', role: 'view' as const, streams: [] }] },
  ]) {
    await expect(startServer({ port: 0, token: false, ...reachable })).rejects.toThrow('--no-token');
  }
});
