import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { afterAll, expect, test } from 'vitest';
import { descendants, temporaryFolder } from '../support/processes.ts';
import { until } from '../support/wait.ts';
import { type Folder, folderWithClip, inspect, type Running, serveIn } from './service.ts';

const media = await folderWithClip();
afterAll(() => media.remove());
const clip = readFileSync(media.file('clip.mp4'));
const QUIET = { streams: { door: { source: 'whip' } } };
const BRIGHT = { chain: [{ stage: 'gain', factor: 3 }] };

const serve = (folder: Folder, config = {}, env = {}) => serveIn(folder, { config: { ...QUIET, ...config }, env });
const upload = async (server: Running, name = 'a.mp4') =>
  (await server.json('POST', `/api/jobs?name=${name}`, clip)).id;
const start = (server: Running, id: string, body: object = BRIGHT) =>
  server.json('POST', `/api/jobs/${id}/start`, body);
const reaches = (server: Running, id: string, state: string) =>
  server.waitFor(`/api/jobs/${id}`, (job) => job.state === state);
const listed = async (server: Running, field = 'id') => (await server.get('/api/jobs')).map((job) => job[field]);
const kept = (folder: Folder, path = '') => folder.file(`imenhance.state/uploads/${path}`);

/** Puts a pipe that nobody writes in the place of an input, so that a job on it runs until it is stopped. */
function stall(input: string) {
  renameSync(input, `${input}.real`);
  execFileSync('mkfifo', [input]);
  return () => renameSync(`${input}.real`, input);
}

test.each(['SIGTERM', 'SIGKILL'] as const)(
  'uploads and results outlast %s, and work goes on in order',
  async (signal) => {
    using folder = temporaryFolder();
    await using first = await serve(folder);
    const [done, queued, running] = [await upload(first), await upload(first, 'b.mp4'), await upload(first, 'c.mp4')];
    await start(first, done);
    const { expiresIn, ...before } = await reaches(first, done, 'done');
    expect(expiresIn).toBeCloseTo(24 * 3600, -2);
    const result = await first.bytes(`/api/jobs/${done}/result`);
    const mend = stall(kept(folder, `${running}/input.mp4`));
    await start(first, running, { preset: 'none', format: 'webm' });
    await start(first, queued);
    await reaches(first, running, 'running');
    const body = new ReadableStream({ start: (controller) => controller.enqueue(clip) });
    const half = { method: 'POST', headers: first.headers, body, duplex: 'half' } as RequestInit;
    fetch(`${first.url}/api/jobs`, half).catch(() => {});
    await until('a fourth upload to begin', () => readdirSync(kept(folder)).length === 4);

    // A service manager may signal the children too, and before the server.
    if (signal === 'SIGTERM') for (const pid of descendants(first.pid)) process.kill(pid, signal);
    await first.stop(signal);
    mend();
    await using second = await serve(folder);
    expect(await listed(second)).toEqual([done, queued, running]);
    expect(readdirSync(kept(folder))).toHaveLength(3);
    expect(await second.get(`/api/jobs/${done}`)).toMatchObject(before);
    expect((await second.bytes(`/api/jobs/${done}/result`)).equals(result)).toBe(true);
    await reaches(second, queued, 'done');
    expect(await listed(second, 'state')).toEqual(['done', 'done', 'done']);
    writeFileSync(folder.file('c.webm'), await second.bytes(`/api/jobs/${running}/result`));
    expect(await inspect(folder.file('c.webm'))).toMatchObject({ errors: '', codecs: ['vp9', 'opus'], frames: 20 });
    expect(statSync(kept(folder, done)).mode & 0o777).toBe(0o700);
  },
);

test('a second run that is cancelled or fails keeps the first result, and one that ends replaces it', async () => {
  using folder = temporaryFolder();
  await using server = await serve(folder);
  const id = await upload(server);
  await start(server, id);
  const { result } = await reaches(server, id, 'done');
  const bytes = await server.bytes(`/api/jobs/${id}/result`);

  const mend = stall(kept(folder, `${id}/input.mp4`));
  expect(await start(server, id, { preset: 'none' })).not.toHaveProperty('result');
  await reaches(server, id, 'running');
  expect(await server.status('GET', `/api/jobs/${id}/result`)).toBe(409);
  expect(await server.json('POST', `/api/jobs/${id}/cancel`)).toMatchObject({ state: 'cancelled', result });
  mend();
  await start(server, id, { format: 'tiff' });
  expect(await reaches(server, id, 'failed')).toMatchObject({ result });
  expect((await server.bytes(`/api/jobs/${id}/result`)).equals(bytes)).toBe(true);

  await start(server, id, { preset: 'none', format: 'mkv' });
  expect(await reaches(server, id, 'done')).toMatchObject({ result: { name: 'a-enhanced.mkv', chain: [] } });
  expect(readdirSync(kept(folder, id)).filter((name) => name.startsWith('result'))).toHaveLength(1);
});

test('a wrong date deletes nothing, and idle time adds up over a restart', async () => {
  using folder = temporaryFolder();
  await using first = await serve(folder);
  const id = await upload(first);
  await until('some idle time', async () => (await listed(first, 'expiresIn'))[0] <= 24 * 3600 - 2);
  await first.stop('SIGTERM');

  const nextYear = 'const now = Date.now; Date.now = () => now() + 365 * 864e5';
  await using second = await serve(
    folder,
    {},
    { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(nextYear)}` },
  );
  const [left] = await listed(second, 'expiresIn');
  expect([left > 23 * 3600, left <= 24 * 3600 - 2]).toEqual([true, true]);
  await second.stop();

  await using third = await serve(folder, { jobs: { keepHours: 3 / 3600 } });
  await until('the files to go', () => !existsSync(kept(folder, id)));
  expect(await listed(third)).toEqual([]);
});

test('two servers in one folder leave each other alone, and a later one takes over from both', async () => {
  using folder = temporaryFolder();
  await using first = await serve(folder, { jobs: { folder: 'elsewhere' } });
  const mine = await upload(first);
  await using second = await serveIn(folder);
  const theirs = await upload(second);
  expect([await listed(first), await listed(second)]).toEqual([[mine], [theirs]]);
  await Promise.all([first.stop(), second.stop()]);

  // `jobs.folder` has changed, and one record is of a later release.
  const newer = readFileSync(kept(folder, `${theirs}/upload.json`), 'utf8').replace('"version": 1', '"version": 2');
  writeFileSync(kept(folder, `${theirs}/upload.json`), newer);
  await using third = await serve(folder);
  expect(await listed(third)).toEqual([mine]);
  expect(third.stderr).toContain('has format 2');
  await start(third, mine);
  await reaches(third, mine, 'done');
  await third.call('DELETE', `/api/jobs/${mine}`);
  expect(readdirSync(folder.file('elsewhere'))).toEqual([`imenhance-upload-${theirs}`]);
  expect(readFileSync(kept(folder, `${theirs}/upload.json`), 'utf8')).toBe(newer);
});
