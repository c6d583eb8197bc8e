import { cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { descendants, launch, processStat, temporaryFolder } from '../support/processes.ts';
import { until } from '../support/wait.ts';

const own = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** This checkout with its build step left out, because other tests are running what it would rewrite. */
function checkout() {
  const folder = temporaryFolder();
  mkdirSync(folder.file('scripts'));
  for (const path of ['package.json', 'scripts/start.mjs']) cpSync(own(path), folder.file(path));
  writeFileSync(folder.file('scripts/build.mjs'), 'export function build() {}');
  symlinkSync(own('dist'), folder.file('dist'));
  return folder;
}

test.each([
  ['SIGTERM to npm alone', (pid) => process.kill(pid, 'SIGTERM')],
  ['Ctrl-C, which goes to the whole group', (pid) => process.kill(-pid, 'SIGINT')],
])('`npm start` stops cleanly on %s', async (_, send) => {
  using folder = checkout();
  const args = ['start', '--', 'door=whip', '--port', '0', '--engine', 'cpu'];
  await using npm = launch('npm', args, { cwd: folder.path, detached: true });
  await until('the server to start', () => /^open /m.test(npm.stdout));
  const family = descendants(npm.pid);
  using _leftovers = { [Symbol.dispose]: () => family.filter(processStat).forEach((pid) => process.kill(pid)) };
  send(npm.pid);
  expect(await npm.exited).toBe(0);
  await until('its processes to end', () => !family.some(processStat));
});
