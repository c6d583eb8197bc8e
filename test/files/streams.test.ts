import { execFileSync, spawn } from 'node:child_process';
import { createReadStream, createWriteStream, writeFileSync } from 'node:fs';
import { PassThrough } from 'node:stream';
import { expect, test } from 'vitest';
import { processFile } from '../../index.ts';
import { CLI } from '../support/server.ts';
import { until } from '../support/wait.ts';
import { probe, range, workspace } from './media.ts';

const { make, path, folder, engine } = workspace();
const options = { preset: 'none', engine };
/** Each is several times what a stream buffers. */
const NOISE = '-f lavfi -i testsrc2=s=320x240:r=10:d=1,noise=alls=60:allf=t';
const inputs = { clip: make('clip.mkv', `${NOISE} -c:v ffv1`), picture: make('picture.png', `${NOISE} -frames:v 1`) };

/** In a process of its own, since a deadlock of libuv's pool would take the test runner with it. */
function runScript(code: string) {
  const index = new URL('../../dist/index.js', import.meta.url);
  const start = `import fs from 'node:fs'; import { PassThrough } from 'node:stream';
    import { createEngine, processFile } from '${index}';
    const options = { preset: 'none', codec: 'ffv1', engine: await createEngine({ engine: 'cpu', threads: 1 }) };`;
  writeFileSync(path('script.mjs'), start + code);
  const env = { ...process.env, UV_THREADPOOL_SIZE: '4' };
  return String(
    execFileSync(process.execPath, ['script.mjs'], { cwd: folder, env, timeout: 45_000, killSignal: 'SIGKILL' }),
  );
}

test.each([
  ['from', "fs.createReadStream('clip.mkv'), `from-${i}.mkv`"],
  ['to', "'clip.mkv', fs.createWriteStream(`to-${i}.mkv`)"],
])('more jobs %s streams than libuv has threads all finish', (name, ends) => {
  runScript(`await Promise.all([${range(0, 8)}].map((i) => processFile(${ends}, options)));`);
  expect(probe(path(`${name}-7.mkv`)).video.times).toHaveLength(10);
});

test('inputs that fall silent leave the program its files, and can be aborted', () => {
  const printed = runScript(`
    const stop = new AbortController();
    const streams = [${range(0, 6)}].map(() => new PassThrough());
    const jobs = streams.map((stream, i) => processFile(stream, i + '.mkv', { ...options, signal: stop.signal }));
    for (const stream of streams) stream.write(fs.readFileSync('clip.mkv').subarray(0, 1000));
    await processFile('clip.mkv', 'meanwhile.mkv', options);
    stop.abort('enough');
    console.log((await Promise.allSettled(jobs)).filter(({ reason }) => reason === 'enough').length);`);
  expect(printed).toBe('6\n');
});

test.each(['clip', 'picture'])('a %s that nobody reads ends on an abort, or when its stream closes', async (kind) => {
  const [unread, closed, stop] = [new PassThrough(), new PassThrough(), new AbortController()];
  const lossless = { ...options, codec: 'ffv1' } as const;
  const ends = Promise.allSettled([
    processFile(inputs[kind], unread, { ...lossless, signal: stop.signal }),
    processFile(inputs[kind], closed, lossless),
  ]);
  await until('both to be full', () => unread.writableNeedDrain && closed.writableNeedDrain);
  stop.abort('enough');
  closed.destroy();
  expect(await ends).toMatchObject([
    { reason: 'enough' },
    { reason: { name: 'InputError', message: expect.stringContaining('cannot write the output') } },
  ]);
});

test.each([
  ['a file', inputs.clip],
  ['a stream', new PassThrough()],
])('an output stream that cannot be opened fails a job from %s, and not the program', async (_, input) => {
  const job = processFile(input, createWriteStream(`${folder}/absent/out.mkv`), options);
  await expect(job).rejects.toThrow('cannot write the output: no such file');
});

test('an input stream that cannot be opened is not blamed on the output', async () => {
  const job = processFile(createReadStream(path('absent.mkv')), path('out.mkv'), options);
  await expect(job).rejects.toThrow('cannot read it: no such file');
});

test('SIGTERM ends a command whose standard output is not read', async () => {
  const large = make('large.png', '-f lavfi -i testsrc2=s=1280x720,noise=alls=60 -frames:v 1');
  const child = spawn(process.execPath, [CLI, 'process', large, '-o', '-', '--preset', 'none']);
  using _kill = { [Symbol.dispose]: () => child.kill('SIGKILL') };
  child.stdout.read(0);
  await until('the picture to begin', () => child.stdout.readableLength);
  child.kill('SIGTERM');
  expect(await until('the command to end', () => child.exitCode)).toBe(143);
});
