import { expect, test } from 'vitest';
import { temporaryFolder } from '../support/processes.ts';
import { until } from '../support/wait.ts';
import { launchIn, rawRequest, serveIn } from './service.ts';

const config = { limits: { requestsPerMinute: 3 }, logLevel: 'debug' };
const args = ['--config', 'imenhance.yaml'];

test.each([
  ['by its flag', true, {}, ['--trusted-proxy', '127.0.0.1']],
  ['in the config file', true, { trustedProxies: ['127.0.0.0/8', '::1'] }, []],
  ['elsewhere', false, { trustedProxies: ['192.0.2.200'] }, []],
  ['nowhere', false, {}, []],
])('a proxy that is trusted %s', async (_, believed, settings, flags) => {
  using folder = temporaryFolder();
  await using server = await serveIn(folder, { config: { ...config, ...settings }, args: [...args, ...flags] });
  const status = async (path: string, headers) => (await rawRequest(server.url + path, headers)).status;
  // The proxy adds the address that it saw to whatever the caller has claimed.
  const greedy = (claimed: number) => status('/icon.svg', { 'x-forwarded-for': `10.0.0.${claimed}, 192.0.2.1` });
  expect([await greedy(1), await greedy(2), await greedy(3), await greedy(4)]).toEqual([200, 200, 200, 429]);
  expect(await status('/icon.svg', { 'x-forwarded-for': '192.0.2.2' })).toBe(believed ? 200 : 429);
  const logged = () => Array.from(server.stderr.matchAll(/"ip":"(.*?)"/g), ([, ip]) => ip);
  await until('the log', () => logged().length === 5);
  expect([...new Set(logged())]).toEqual(believed ? ['192.0.2.1', '192.0.2.2'] : ['127.0.0.1']);

  const site = { ...server.headers, origin: 'https://cameras.example', 'x-forwarded-host': 'cameras.example' };
  expect(await status('/api/streams', site)).toBe(believed ? 200 : 403);
});

test.each([
  [['--trusted-proxy', 'nginx'], 'must be an IP address'],
  [['--trusted-proxy', '0.0.0.0/0'], 'must not cover every address'],
  [['--trusted-proxy', '127.0.0.1', '--no-token'], 'with no proxy in front'],
])('%j is refused', async (flags, reason) => {
  using folder = temporaryFolder();
  await using server = launchIn(folder, { args: flags });
  expect(await server.exited).toBe(1);
  await until('the reason', () => server.stderr.includes(reason), 5);
});
