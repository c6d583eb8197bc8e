// Installs the npm packages if they are missing or out of date, and builds. It runs before any package is there.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('..', import.meta.url));

export function build() {
  if (!isInstalled()) {
    console.error('Installing npm packages');
    // No dependency needs its install script, and node-av's would download an ffmpeg program.
    npm('install --ignore-scripts --global=false --dry-run=false --include=dev --no-audit --no-fund --loglevel=error');
  }
  npm('run --silent build');
}

function isInstalled() {
  const [wanted, installed] = ['package-lock.json', 'node_modules/.package-lock.json'].map((file) =>
    existsSync(join(root, file)) ? JSON.parse(readFileSync(join(root, file), 'utf8')).packages : {},
  );
  return Object.entries(wanted).every(
    ([path, { version, optional }]) => !path || optional || installed[path]?.version === version,
  );
}

function npm(args) {
  // On Windows npm is a batch file, which only a shell runs.
  const { status } = spawnSync(`npm ${args}`, { cwd: root, shell: true, stdio: 'inherit' });
  if (status !== 0) process.exit(status ?? 1);
}
