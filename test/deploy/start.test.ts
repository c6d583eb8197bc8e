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

/** Resolves when the server is up, with the stream that its arguments name. */
async function start(cwd, shell) {
  const args = ['start', `--script-shell=${shell}`, '--', 'door=whip', '--port', '0', '--engine', 'cpu'];
  const npm = launch('npm', args, { cwd, detached: true });
  await until('the server to start', () => /^open /m.test(npm.stdout));
  const family = descendants(npm.pid);
  const left = () => family.filter(processStat);
  return { npm, left, [Symbol.dispose]: () => left().forEach((pid) => process.kill(pid, 'SIGKILL')) };
}

test('`npm start` takes arguments, and its server stops when npm alone gets SIGTERM', async () => {
  using folder = checkout();
  using started = await start(folder.path, 'sh');
  expect(started.npm.stdout).toContain('stream door');
  await started.npm.stop('SIGTERM');
  await until('a clean stop', () => started.npm.stderr.includes('"stopping"') && started.left().length === 0);
});

// bash gives its place to the server, which then hears from the terminal and from npm.
test('`npm start` ends with 0 on a Ctrl-C that arrives twice', async () => {
  using folder = checkout();
  using started = await start(folder.path, 'bash');
  process.kill(-started.npm.pid, 'SIGINT');
  expect(await started.npm.exited).toBe(0);
});
