/** The disks of Windows and macOS, played by faults that are put into Node's file calls. */
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import * as fs from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { processFile, processFiles } from '../../index.ts';
import { BARS, pixels, workspace } from './media.ts';

vi.mock('node:fs/promises', async (original) => {
  const real = await original<typeof fs>();
  const spies = ['stat', 'lstat', 'rename', 'link', 'rm', 'utimes'].map((name) => [name, vi.fn(real[name])]);
  return { ...real, ...Object.fromEntries(spies) };
});
const real = await vi.importActual<typeof fs>('node:fs/promises');
afterEach(() => void vi.resetAllMocks());

const { make, path, engine } = workspace();
const options = { preset: 'none', engine };
const ONE = `${BARS} -frames:v 1`;
const photo = make('photo.png', ONE);
const statuses = ({ files }) => files.map(({ status }) => status);
const fault = (code, errno = -1) => Object.assign(new Error(code), { code, errno, syscall: 'rename' });

test.each([
  ['NTFS, whose ids are too large for a double', (order) => 2n ** 62n + BigInt(order)],
  ['a share that has no ids', () => 0n],
])('a batch passes over no folder on %s', async (disk, idOf) => {
  const seen = [];
  vi.mocked(fs.stat).mockImplementation(async (name, how) => {
    const stats = await real.stat(name, how);
    if (!seen.includes(Number(stats.ino))) seen.push(Number(stats.ino));
    const id = idOf(seen.indexOf(Number(stats.ino)));
    return Object.assign(stats, { ino: how?.bigint ? id : Number(id) });
  });
  for (const name of ['a/1.png', 'b/2.png']) await real.copyFile(photo, path(`${disk}/in/${name}`));
  await real.symlink(path(`${disk}/in`), path(`${disk}/in/b/loop`));
  const run = (more = {}) => processFiles([path(`${disk}/in`)], path(`${disk}/in/out`), { ...options, ...more });
  expect(statuses(await run())).toEqual(['done', 'done']);
  expect(statuses(await run())).toEqual(['skipped', 'skipped']);
  expect(statuses(await run({ overwrite: true }))).toEqual(['done', 'done']);
  await expect(processFile(photo, photo, { ...options, overwrite: true })).rejects.toThrow('the input itself');
});

test("Windows' bin is no input, and names that macOS would take for one get two results", async () => {
  const names = ['$RECYCLE.BIN/deleted.png', '\u00e9.png', 'e\u0301.bmp', 'ΟΔΟΣ.png', 'οδος.bmp'];
  for (const name of names) await real.copyFile(photo, path(`card/${name}`));
  const { files } = await processFiles([path('card')], path('card-out'), options);
  expect(files.map(({ output }) => basename(output)).sort()).toEqual(
    ['\u00e9.png', 'e\u0301.bmp.png', 'ΟΔΟΣ.png', 'οδος.bmp.png'].sort(),
  );
});

test.each([true, false])(
  'a result that a scanner holds for a moment is not lost (overwrite: %s)',
  async (overwrite) => {
    vi.mocked(fs.link).mockRejectedValue(fault('ENOTSUP'));
    vi.mocked(fs.rename).mockRejectedValueOnce(fault('EPERM')).mockRejectedValueOnce(fault('EBUSY'));
    await processFile(photo, path(`scanned-${overwrite}/a.png`), { ...options, overwrite });
    expect(readdirSync(path(`scanned-${overwrite}`))).toEqual(['a.png']);
  },
);

test('on FAT, a file that appears while the rename is retried is not replaced', async () => {
  vi.mocked(fs.link).mockRejectedValue(fault('EPERM'));
  vi.mocked(fs.rename).mockImplementationOnce(async (_, target) => {
    writeFileSync(target, 'theirs');
    throw fault('EBUSY');
  });
  await expect(processFile(photo, path('fat/a.png'), options)).rejects.toThrow('already exists');
  expect(readFileSync(path('fat/a.png'), 'utf8')).toBe('theirs');
});

test('a part that cannot be removed neither fails a finished job nor hides why another failed', async () => {
  vi.mocked(fs.rm).mockRejectedValue(fault('EIO'));
  await processFile(photo, path('stuck/a.png'), options);
  expect(pixels(path('stuck/a.png')).equals(pixels(photo))).toBe(true);

  // As for a name that the disk reserves, or whose letters it forbids.
  for (const call of [fs.link, fs.rename]) vi.mocked(call).mockRejectedValue(fault('EINVAL', -22));
  await expect(processFile(photo, path('stuck/aux?.png'), options)).rejects.toThrow(
    /cannot write .*aux\?\.png: invalid/,
  );
});

test('a result is known on a disk that lets nobody set a time', async () => {
  vi.mocked(fs.utimes).mockRejectedValue(fault('EPERM'));
  const run = async () => statuses(await processFiles([photo], path('share'), options));
  expect([await run(), await run()]).toEqual([['done'], ['skipped']]);
});

test('where case does not count, a sequence is found, and is not written over its own input', async () => {
  for (const name of ['Shot1.PNG', 'Shot2.PNG']) await real.copyFile(photo, path(`frames/${name}`));
  await expect(processFile(path('frames/shot%d.png'), path('exact.mp4'), options)).rejects.toThrow('no such file');

  const stored = (name) => {
    const listed = existsSync(dirname(name)) ? readdirSync(dirname(name)) : [];
    return join(
      dirname(name),
      listed.find((each) => each.toLowerCase() === basename(name).toLowerCase()) ?? basename(name),
    );
  };
  for (const call of ['stat', 'lstat'])
    vi.mocked(fs[call]).mockImplementation((name, how) => real[call](stored(name), how));
  const job = processFile(path('frames/Shot%d.PNG'), path('frames/shot%d.png'), { ...options, overwrite: true });
  await expect(job).rejects.toThrow('the input itself');
});
