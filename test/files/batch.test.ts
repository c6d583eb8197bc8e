import * as fc from 'fast-check';
import { copyFileSync, readdirSync, readFileSync, statSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { processFiles } from '../../index.ts';
import { planBatch } from '../../pipeline/files/batch/plan.ts';
import { BARS, pixels, workspace } from './media.ts';

const { make, path, engine } = workspace();
const options = { preset: 'none', engine };
const statuses = ({ files }) => files.map(({ status }) => status);
const ONE = `${BARS} -frames:v 1`;

test('a folder is mirrored, a bad file stops nothing, and a second run skips what is done', async () => {
  for (const name of ['a.avi', 'a.mp4', 'b.bmp', 'deep/c.JPG']) make(`in/${name}`, ONE);
  writeFileSync(path('in/bad.mp4'), 'not a video');
  writeFileSync(path('in/notes.txt'), 'words');
  symlinkSync(path('in'), path('in/deep/loop'));
  const first = await processFiles([path('in')], path('in/out'), options);
  expect(statuses(first)).toEqual(['done', 'done', 'done', 'failed', 'done']);
  expect(first.ignored).toEqual([path('in/notes.txt')]);
  expect(
    readdirSync(path('in/out'), { recursive: true })
      .filter((name) => !name.includes('.imenhance'))
      .sort(),
  ).toEqual(['a.avi.mp4', 'a.mp4', 'b.png', 'deep', 'deep/c.JPG']);

  const written = statSync(path('in/out/a.mp4')).ino;
  const second = await processFiles([path('in')], path('in/out'), options);
  expect(statuses(second)).toEqual(['skipped', 'skipped', 'skipped', 'failed', 'skipped']);
  expect(statSync(path('in/out/a.mp4')).ino).toBe(written);
});

test('the output of another file of the same name is neither done nor replaced', async () => {
  const [first, second] = [make('card-1/a.png', ONE), make('card-2/a.png', `${ONE} -vf negate`)];
  utimesSync(first, 1e9, 1e9 + 0.123);
  utimesSync(second, 1e9, 1e9 + 0.456);
  await processFiles([first], path('cards'), options);
  const { files } = await processFiles([second], path('cards'), options);
  expect(files).toMatchObject([{ status: 'failed', error: expect.stringContaining('already exists') }]);
  expect(pixels(path('cards/a.png')).equals(pixels(first))).toBe(true);
});

const ramp = (top) => `LUT_1D_SIZE 2\n0 0 0\n${top} ${top} ${top}\n`;

test.each([
  ['preset', 'png', { preset: 'classic' }],
  ['parameter', 'png', { set: ['gain.factor=2'] }],
  ['layout', 'png', { compare: true }],
  ['quality', 'jpg', { quality: 50 }],
  ['crf', 'mp4', { crf: 40 }],
  ['codec', 'mkv', { codec: 'ffv1' }],
  ['cut', 'mp4', { duration: 0.1 }],
])(
  'a result made with another %s is not reported as done, and is replaced only on request',
  async (name, type, change) => {
    const run = async (more) => (await processFiles([input], path(`other-${name}`), { ...options, ...more })).files[0];
    const input = make(`settings/${name}.${type}`, `${BARS} -frames:v ${type.startsWith('m') ? 3 : 1}`);
    const { output } = await run({});
    const first = readFileSync(output);
    expect(await run(change)).toMatchObject({
      status: 'failed',
      error: expect.stringContaining('with these settings'),
    });
    expect(readFileSync(output).equals(first)).toBe(true);
    expect((await run({ ...change, overwrite: true })).status).toBe('done');
    expect(readFileSync(output).equals(first)).toBe(false);
    expect([(await run(change)).status, (await run({})).status]).toEqual(['skipped', 'failed']);
  },
);

test('a LUT counts by its content, and settings that change nothing do not count', async () => {
  const input = make('looks/a.png', ONE);
  const run = async (lut, more = {}) =>
    statuses(await processFiles([input], path('looked'), { ...options, set: [`lut.file=${path(lut)}`], ...more }));
  for (const name of ['look.cube', 'copy.cube']) writeFileSync(path(name), ramp(0.5));
  expect(await run('look.cube')).toEqual(['done']);
  expect(await run('copy.cube', { crf: 30, quality: 10, compare: false, jobs: 1 })).toEqual(['skipped']);
  writeFileSync(path('look.cube'), ramp(0.7));
  expect(await run('look.cube')).toEqual(['failed']);
});

test("a file with no receipt is neither done nor replaced, even with its input's time", async () => {
  const input = make('dated/a.png', ONE);
  await processFiles([input], path('copied'), options);
  const theirs = readFileSync(make('copied/a.png', `${ONE} -vf negate`));
  utimesSync(path('copied/a.png'), 0, statSync(input).mtimeMs / 1000);
  expect(statuses(await processFiles([input], path('copied'), options))).toEqual(['failed']);
  expect(readFileSync(path('copied/a.png')).equals(theirs)).toBe(true);
});

test('an output is still done on a disk that rounds its time', async () => {
  const input = make('exact/a.png', ONE);
  await processFiles([input], path('rounded'), options);
  utimesSync(path('rounded/a.png'), 0, 2 * Math.floor(statSync(input).mtimeMs / 2000));
  expect(statuses(await processFiles([input], path('rounded'), options))).toEqual(['skipped']);
});

test('no input is replaced by the output of another', async () => {
  const before = readFileSync(make('same/deep/a.png', ONE));
  make('other/deep/a.png', `${ONE} -vf negate`);
  const inputs = [path('same/deep/a.png'), path('other')];
  expect(statuses(await processFiles(inputs, path('same'), { ...options, overwrite: true }))).toEqual([
    'done',
    'failed',
  ]);
  expect(readFileSync(path('same/deep/a.png')).equals(before)).toBe(true);
});

test('a folder is not its own output, where a second run would take the results for inputs', async () => {
  make('own/a.bmp', ONE);
  symlinkSync(path('own'), path('own-link'));
  await expect(processFiles([path('own')], path('own-link'), options)).rejects.toThrow('is also an input');
  expect(readdirSync(path('own'))).toEqual(['a.bmp']);
  expect(statuses(await processFiles([path('own/a.bmp')], path('own'), options))).toEqual(['done']);
});

test('a missing LUT fails the batch, and is not blamed on each file', async () => {
  const set = [`lut.file=${path('absent.cube')}`];
  const batch = processFiles([make('graded/a.png', ONE)], path('graded/out'), { ...options, set });
  await expect(batch).rejects.toThrow(/^lut\.file .*no such file/);
});

test('a path in place of the list is refused, and not read letter by letter', async () => {
  await expect(processFiles('photos' as never, path('letters'), options)).rejects.toThrow('must be a list');
});

test('one photo does not colour the next', async () => {
  make('mixed/1.png', `${ONE} -vf eq=brightness=-0.3`);
  copyFileSync(make('mixed/0.png', `${ONE} -vf eq=contrast=0.3`), path('mixed/2.png'));
  await processFiles([path('mixed')], path('mixed-out'), { engine, jobs: 1 });
  expect(pixels(path('mixed-out/2.png')).equals(pixels(path('mixed-out/0.png')))).toBe(true);
});

test('two inputs never share an output', async () => {
  const part = (...values: string[]) => fc.constantFrom(...values);
  const name = fc.tuple(part('x/', 'y/', 'z/x/'), part('a', 'A', 'a-2', 'a.avi'), part('.mp4', '.avi', '.ts', '.MP4'));
  const inputs = fc.uniqueArray(
    name.map((parts) => path(`absent/${parts.join('')}`)),
    { minLength: 1, maxLength: 20 },
  );
  await fc.assert(
    fc.asyncProperty(inputs, async (paths) => {
      const { items } = await planBatch(paths, path('planned'), [], {});
      expect(new Set(items.map(({ destination }) => destination.toLowerCase())).size).toBe(paths.length);
    }),
    { seed: 1 },
  );
});
