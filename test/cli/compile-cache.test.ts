import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { temporaryFolder } from '../support/processes.ts';

const MAIN = fileURLToPath(new URL('../../dist/command/main.js', import.meta.url));

test('bytecode is kept only in a home that others cannot write', () => {
  using folder = temporaryFolder();
  const home = folder.path;
  const run = (HOME) => execFileSync(process.execPath, [MAIN, '--version'], { env: { HOME }, encoding: 'utf8' });

  expect(run(join(home, 'missing'))).toMatch(/^\d+\.\d+/);
  chmodSync(home, 0o777);
  run(home);
  expect(readdirSync(home)).toEqual([]);
  chmodSync(home, 0o700);
  run(home);
  expect(existsSync(join(home, '.cache', 'imenhance'))).toBe(true);
});
