// `npm run check:install`: installs the working tree as a user would, and uses what was installed.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parseArgs, promisify } from 'node:util';
import { root } from './build.mjs';
import { runIsolated } from './isolate.mjs';

const { values: flags } = parseArgs({ options: { offline: { type: 'string' } } });
const SHIPPED =
  /^(dist\/(client\/[^/]+|command\/[^/]+\.js|(index|(pipeline|server|shaders)\/.*)\.(js|d\.ts))|shaders\/\w+\.wgsl|imenhance\.(example\.yaml|schema\.json)|package\.json|LICENSE|(README|THIRD-PARTY-LICENSES)\.md)$/;

async function run(cwd, command, ...args) {
  // A user's shell has none of the settings that `npm run` passes on from this checkout.
  const own = /^npm_(package|lifecycle|config_(local_prefix|omit_lockfile))/;
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !own.test(name)));
  const path = process.env.PATH.split(delimiter).filter((folder) => !folder.includes('node_modules/.bin'));
  Object.assign(env, { PATH: path.join(delimiter), npm_config_audit: 'false' });
  return (await promisify(execFile)(command, args, { cwd, env, timeout: 300_000 })).stdout;
}

function emptyFolder(work, name) {
  const folder = join(work, name);
  mkdirSync(folder);
  // Without one, npm would install into whichever folder above has a node_modules.
  writeFileSync(join(folder, 'package.json'), '{}');
  return folder;
}

/** With the registry: packs a clone of the working tree, and installs that. */
async function online(work) {
  const clone = join(work, 'clone');
  const git = (cwd, ...args) => run(cwd, 'git', ...args);
  const files = (await git(root, 'ls-files', '-z', '--cached', '--others', '--exclude-standard')).split('\0');
  for (const file of files.filter((each) => each && existsSync(join(root, each)))) {
    cpSync(join(root, file), join(clone, file));
  }
  await git(clone, 'init');
  await git(clone, 'add', '.');
  await git(clone, '-c', 'user.name=check', '-c', 'user.email=check@localhost', 'commit', '--no-gpg-sign', '-m', 'All');
  // The install from git is the one that builds from nothing.
  symlinkSync(join(root, 'node_modules'), join(clone, 'node_modules'));
  const [packed] = JSON.parse(await run(clone, 'npm', 'pack', '--json', '--foreground-scripts=false'));
  const strays = packed.files.map(({ path }) => path).filter((path) => !SHIPPED.test(path));
  assert.deepEqual(strays, [], 'the package holds files that do not run');
  console.log(`packed ${packed.entryCount} files, ${Math.round(packed.size / 1000)} kB`);
  const install = ['install', '--ignore-scripts', '--prefer-offline', join(clone, packed.filename)];
  await run(emptyFolder(work, 'pack'), 'npm', ...install);
}

/**
 * Without a network, so that the dependencies' install scripts, which run here, reach nobody. npm's cache has what it
 * needs from `online` and from this checkout's own install.
 */
async function offline(work) {
  const install = ['install', '--offline', '--ignore-scripts=false', `git+${pathToFileURL(join(work, 'clone'))}`];
  const use = async (way) => {
    await run(join(work, way), process.execPath, join(root, 'test/deploy/use-installed.ts'));
    console.log(`from ${way}: serve plays its demo, and process and the library work`);
  };
  const fromGit = run(emptyFolder(work, 'git'), 'npm', ...install).catch((error) => {
    throw /ENOTCACHED/.test(error.stderr) ? new Error("npm's cache is incomplete: `npm ci` fills it") : error;
  });
  const ends = await Promise.allSettled([use('pack'), fromGit.then(() => use('git'))]);
  for (const { status, reason } of ends) if (status === 'rejected') throw reason;
}

if (flags.offline) await offline(flags.offline);
else {
  const work = mkdtempSync(join(tmpdir(), 'imenhance-install-'));
  try {
    await online(work);
    process.exitCode = runIsolated([process.execPath, ...process.argv.slice(1), '--offline', work]);
  } finally {
    rmSync(work, { recursive: true, force: true });
  }
}
