/** Uploads on a disk that is full, or whose files another program holds open, as on Windows. */
import { createReadStream, existsSync, readdirSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { pino } from 'pino';
import { afterAll, afterEach, expect, test, vi } from 'vitest';
import writeFileAtomic from 'write-file-atomic';
import { StateFolder } from '../../server/state/state-folder.ts';
import { Uploads } from '../../server/uploads/uploads.ts';
import { until } from '../support/wait.ts';
import { folderWithClip } from './service.ts';

vi.mock('node:fs/promises', { spy: true });
vi.mock('write-file-atomic', { spy: true });
afterEach(() => void vi.resetAllMocks());

const folder = await folderWithClip();
afterAll(() => folder.remove());
const fault = (code) => Object.assign(new Error(code), { code });

async function open(name: string) {
  const settings = { jobs: { keepHours: 1 }, limits: { jobs: 5, uploadMegabytes: 5, jobDiskMegabytes: 50 } };
  const state = StateFolder.at(folder.file(name));
  const uploads = new Uploads(() => settings, { state, engine: { engine: 'cpu' }, log: pino({ enabled: false }) });
  await uploads.restore();
  return Object.assign(uploads, {
    addClip: async () => (await uploads.add('CON.mp4', createReadStream(folder.file('clip.mp4')))).id,
    ended: (id: string) => until('the job to end', () => uploads.get(id).status.expiresIn && uploads.get(id).status),
    [Symbol.asyncDispose]: () => uploads.close(),
  });
}

test('a result that is held open does not keep the next from replacing it, and goes later', async () => {
  const results = (id) => readdirSync(folder.file(`held/uploads/${id}`)).filter((name) => name.startsWith('result'));
  let id: string;
  {
    await using uploads = await open('held');
    await uploads.start((id = await uploads.addClip()), [], {});
    await uploads.ended(id);
    vi.mocked(rm).mockRejectedValue(fault('ENOTEMPTY'));
    await uploads.start(id, [], { format: 'mkv' });
    expect(await uploads.ended(id)).toMatchObject({ state: 'done', result: { name: 'CON-enhanced.mkv' } });
    expect(results(id)).toHaveLength(2);
  }
  vi.mocked(rm).mockReset();
  await using uploads = await open('held');
  expect([results(id).length, existsSync(uploads.get(id).result.path)]).toEqual([1, true]);

  vi.mocked(rm).mockRejectedValueOnce(fault('EBUSY')).mockRejectedValueOnce(fault('EPERM'));
  await uploads.remove(id);
  expect(readdirSync(folder.file('held/uploads'))).toEqual([]);
});

test('on a full disk nothing is promised or lost, and an upload can still be deleted', async () => {
  await using uploads = await open('full');
  const id = await uploads.addClip();
  await uploads.start(id, [], {});
  const { result } = await uploads.ended(id);

  await uploads.start(id, [], { format: 'mkv' });
  vi.mocked(writeFileAtomic).mockRejectedValue(fault('ENOSPC'));
  expect(await uploads.ended(id)).toMatchObject({ state: 'failed', result });
  expect(existsSync(uploads.get(id).result.path)).toBe(true);
  await expect(uploads.start(id, [], {})).rejects.toMatchObject({ statusCode: 503 });
  expect(await uploads.ended(id)).toMatchObject({ state: 'failed', result });
  await expect(uploads.addClip()).rejects.toMatchObject({ statusCode: 503 });
  await uploads.remove(id);
  expect(readdirSync(folder.file('full/uploads'))).toEqual([]);
});
