import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { StateFolder } from '../../server/state/state-folder.ts';
import { temporaryFolder } from '../support/processes.ts';

const NOTES = { name: 'notes', version: 1, schema: z.object({ notes: z.array(z.string()) }), initial: { notes: [] } };
const add = (note) => (value) => ({ notes: [...value.notes, note] });

test('the state folder is made at the first write, for its owner alone, and git ignores it', async () => {
  using folder = temporaryFolder();
  const store = await StateFolder.beside(folder.file('site.yaml')).open(NOTES);
  expect(existsSync(folder.file('site.state'))).toBe(false);
  await store.update(add('secret'));
  expect([folder.file('site.state'), store.path].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);
  execFileSync('git', ['init', '-q'], { cwd: folder.path });
  expect(execFileSync('git', ['status', '--porcelain'], { cwd: folder.path, encoding: 'utf8' })).toBe('');
});

test("overlapping updates, and another server's, are all kept", async () => {
  using folder = temporaryFolder();
  const open = () => StateFolder.at(folder.path).open(NOTES);
  const [one, other] = [await open(), await open()];
  await Promise.all(['a', 'b'].map((note) => one.update(add(note))));
  await other.update(add('c'));
  expect((await open()).value.notes).toEqual(['a', 'b', 'c']);
});

test.each([
  ['{"version": 1, "notes": ["secret"', /notes\.json is damaged/],
  ['{"version": 1, "notes": "secret"}', /notes\.json is damaged/],
  ['{"version": 2, "notes": ["secret"]}', /has format 2, and this release of imenhance reads 1$/],
])('%s is refused, unquoted and unharmed', async (text, cause) => {
  using folder = temporaryFolder();
  const store = await StateFolder.at(folder.path).open(NOTES);
  writeFileSync(store.path, text);
  const { message } = await store.update(add('new')).catch((error) => error);
  expect(message).toMatch(cause);
  expect(message).not.toContain('secret');
  expect(readFileSync(store.path, 'utf8')).toBe(text);
});

test('a temporary state folder goes with its server', async () => {
  const state = StateFolder.temporary();
  await (await state.open(NOTES)).update(add('a'));
  await state[Symbol.asyncDispose]();
  expect(existsSync(state.path)).toBe(false);
});
