import { execFileSync } from 'node:child_process';
import {
  copyFileSync,
  createWriteStream,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { Queue } from 'bullmq';
import { Redis } from 'ioredis';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { submitFiles, type SubmitOptions } from '../../server/queue/submit.ts';
import { inspect } from '../service/service.ts';
import { dimPicture, makeClip, QUICK_H264 } from '../support/clips.ts';
import { findTool, freePort, launch, type Launched, temporaryFolder, untilListening } from '../support/processes.ts';
import { CLI } from '../support/server.ts';
import { until } from '../support/wait.ts';

const PASSWORD = 'pa55word';
const FRAMES = 600;
const folder = temporaryFolder();
const run = (...args: string[]) => launch(process.execPath, [CLI, ...args], { cwd: folder.path });
const list = (name: string) =>
  existsSync(folder.file(name))
    ? readdirSync(folder.file(name))
        .filter((each) => each !== '.imenhance')
        .sort()
    : [];
const lines = (worker: Launched, start: string) => worker.stderr.split('\n').filter((line) => line.startsWith(start));

async function startRedis(...settings: string[]) {
  const [port, data] = [await freePort(), temporaryFolder()];
  const address = ['--bind', '127.0.0.1', '--port', String(port), '--requirepass', PASSWORD];
  const start = () => launch('redis-server', [...address, '--dir', data.path, '--save', '', ...settings]);
  let server = start();
  await untilListening(port);
  const url = `redis://:${PASSWORD}@127.0.0.1:${port}`;
  return {
    url,
    /** It works in another folder, as it would on another machine. */
    worker: (lease = '2') =>
      launch(process.execPath, [CLI, 'worker', '--engine', 'cpu', '--jobs', '1', '--lease', lease], {
        cwd: data.path,
        env: { ...process.env, IMENHANCE_QUEUE: url },
      }),
    submit: (inputs: string[], output: string, options: Partial<SubmitOptions> = {}) =>
      submitFiles(url, inputs.map(folder.file), folder.file(output), {
        preset: 'classic',
        isBatch: true,
        signal: new AbortController().signal,
        onNotice() {},
        ...options,
      }),
    async waiting() {
      const connection = new Redis(url);
      const queue = new Queue('imenhance', { connection }).on('error', () => {});
      return queue.count().finally(() => connection.disconnect());
    },
    async restart() {
      await server.stop();
      server = start();
      await untilListening(port);
    },
    async [Symbol.asyncDispose]() {
      await server.stop();
      data.remove();
    },
  };
}

/** Freezes a worker while it has an unfinished output. */
async function catchMidJob(worker: Launched, output: string) {
  const writing = () => list(output).some((name) => name.includes(`-${worker.pid}-`));
  await until('the worker to be in mid-job', () => {
    worker.child.kill('SIGSTOP');
    return writing() || void worker.child.kill('SIGCONT');
  });
}

async function expectWhole(output: string, names = ['a.mp4', 'b.mp4']) {
  expect(list(output)).toEqual(names);
  for (const name of names) {
    expect(await inspect(folder.file(`${output}/${name}`))).toMatchObject({ frames: FRAMES, errors: '' });
  }
}

beforeAll(async () => {
  mkdirSync(folder.file('in'));
  await makeClip(folder.file('in/a.mp4'), [...dimPicture('160x90'), '-frames:v', String(FRAMES), ...QUICK_H264]);
  copyFileSync(folder.file('in/a.mp4'), folder.file('in/b.mp4'));
  await makeClip(folder.file('still.png'), [...dimPicture('160x90'), '-frames:v', '1']);
  writeFileSync(folder.file('bad.mp4'), 'not a video');
});
afterAll(() => folder.remove());

describe.skipIf(!findTool('redis-server'))('the queue', () => {
  test("makes what a local run makes, with combined progress, and a bad file's one failure says why", async () => {
    await using redis = await startRedis();
    await using worker = redis.worker('30');
    await using local = run('process', 'still.png', '-o', 'local.png', '--preset', 'classic', '--engine', 'cpu');
    const fractions: number[] = [];
    const { files } = await redis.submit(['in/a.mp4', 'bad.mp4', 'still.png'], 'mixed', {
      onProgress: ({ fraction }) => fractions.push(fraction),
    });
    expect(files).toMatchObject([{ status: 'done', frames: FRAMES }, { status: 'failed' }, { status: 'done' }]);
    expect(files[1]).toHaveProperty('error', expect.stringMatching(/bad\.mp4: .*(video|picture)/));
    expect(fractions).toEqual(fractions.toSorted());
    expect(fractions.at(-1)).toBe(1);
    expect(await local.exited).toBe(0);
    expect(readFileSync(folder.file('mixed/still.png'))).toEqual(readFileSync(folder.file('local.png')));
    expect(await worker.stop('SIGTERM')).toBe(0);
    expect(lines(worker, 'failed')).toHaveLength(1);
  });

  test('shows the progress of a file that is still running', async () => {
    await using redis = await startRedis();
    await using _worker = redis.worker('30');
    await makeClip(folder.file('part.mkv'), [...dimPicture('160x90'), '-frames:v', '300', '-c:v', 'ffv1']);
    execFileSync('mkfifo', [folder.file('open.mkv')]);
    // The job cannot end until this does.
    const pipe = createWriteStream(folder.file('open.mkv'));
    pipe.write(readFileSync(folder.file('part.mkv')));
    const { files } = await redis.submit(['open.mkv'], 'shown', { onProgress: ({ frames }) => frames && pipe.end() });
    expect(files).toMatchObject([{ status: 'done', frames: 300 }]);
  });

  test("another file's output under the same name is a failure, and its own is skipped", async () => {
    await using redis = await startRedis();
    mkdirSync(folder.file('card'));
    await makeClip(folder.file('card/still.png'), [...dimPicture('90x160'), '-frames:v', '1']);
    const rivals = [true, false].map((isBatch) =>
      Promise.all(
        ['still.png', 'card/still.png'].map((input) =>
          redis.submit([input], isBatch ? 'both' : 'both.png', { isBatch }),
        ),
      ),
    );
    await until('all to be waiting', async () => (await redis.waiting()) === 4);
    await using _worker = redis.worker('30');
    for (const results of await Promise.all(rivals)) {
      expect(results.map(({ files }) => files[0].status).sort()).toEqual(['done', 'failed']);
    }

    // A worker finishes a file of the first run just after the second has found it missing.
    await redis.submit(['card', 'in/a.mp4'], 'joined', { duration: 0.1 });
    renameSync(folder.file('joined/still.png'), folder.file('late.png'));
    const { files } = await redis.submit(['card', 'in/a.mp4'], 'joined', {
      duration: 0.1,
      onFile: ({ input }) =>
        input.endsWith('a.mp4') && renameSync(folder.file('late.png'), folder.file('joined/still.png')),
    });
    expect(files).toMatchObject([{ status: 'skipped' }, { status: 'skipped' }]);
  });

  test('a result of other settings is a failure, whether it was there before or came from a rival', async () => {
    await using redis = await startRedis();
    const submit = async (preset: string) => (await redis.submit(['still.png'], 'presets', { preset })).files[0];
    const rivals = Promise.all(['classic', 'none'].map(submit));
    await until('both to be waiting', async () => (await redis.waiting()) === 2);
    await using _worker = redis.worker('30');
    const first = (await rivals).map(({ status }) => status);
    expect(first.toSorted()).toEqual(['done', 'failed']);
    const [winner, loser] = first[0] === 'done' ? ['classic', 'none'] : ['none', 'classic'];
    expect(await submit(winner)).toMatchObject({ status: 'skipped' });
    expect(await submit(loser)).toHaveProperty('error', expect.stringContaining('not made with these settings'));
  });

  test.for([
    ['keeps its data', ['--appendonly', 'yes', '--appendfsync', 'always']],
    ['loses its data', []],
  ] as const)('outlives a killed worker and a restart in which Redis %s', async ([output, settings]) => {
    await using redis = await startRedis(...settings);
    await using submitter = run('process', 'in', '-o', output, '--preset', 'classic', '--queue', redis.url, '--json');
    await until('the notice', () => submitter.stderr.includes('waiting for a worker'));
    await using first = redis.worker();
    await catchMidJob(first, output);
    // Only the queue's own tidying can remove what another machine has left.
    const part = list(output).find((name) => name.endsWith('.part'))!;
    writeFileSync(folder.file(`${output}/${part.replace(/-\w{8}-/, '-elsewher-')}`), '');
    await first.stop();
    await using second = redis.worker();
    await catchMidJob(second, output);
    await redis.restart();
    second.child.kill('SIGCONT');

    expect(await submitter.exited, submitter.stderr).toBe(0);
    expect(await second.stop('SIGTERM')).toBe(0);
    await expectWhole(output);
    const made = [first, second].flatMap((worker) => lines(worker, 'done'));
    expect(made.map((line) => line.slice(-5)).sort()).toEqual(['a.mp4', 'b.mp4']);
    expect(submitter.stderr + submitter.stdout + second.stderr).not.toContain(PASSWORD);
  });

  test('a stopped worker hands its file back, and one that was only frozen replaces nothing', async () => {
    await using redis = await startRedis();
    await using submitter = run('process', 'in/a.mp4', '-o', 'one/a.mp4', '--overwrite', '--queue', redis.url);
    await using stopped = redis.worker();
    await catchMidJob(stopped, 'one');
    stopped.child.kill('SIGTERM');
    expect(await stopped.stop('SIGCONT')).toBe(0);
    expect(list('one')).toEqual([]);
    expect(await redis.waiting()).toBe(1);

    await using frozen = redis.worker();
    await catchMidJob(frozen, 'one');
    await using _other = redis.worker();
    expect(await submitter.exited, submitter.stderr).toBe(0);
    const { ino } = statSync(folder.file('one/a.mp4'));
    frozen.child.kill('SIGCONT');
    await until('the frozen worker to give way', () => lines(frozen, 'already done').length);
    expect(statSync(folder.file('one/a.mp4')).ino).toBe(ino);
    await expectWhole('one', ['a.mp4']);
  });

  test('Ctrl-C takes waiting files back, and a wrong password is an error', async () => {
    await using redis = await startRedis();
    await using submitter = run('process', 'in', '-o', 'never', '--queue', redis.url);
    await using refused = run('process', 'in', '-o', 'never', '--queue', redis.url.replace(PASSWORD, 'gue55'));
    await until('the notice', () => submitter.stderr.includes('waiting for a worker'));
    expect(await redis.waiting()).toBe(2);
    expect(await submitter.stop('SIGINT')).toBe(130);
    expect(await redis.waiting()).toBe(0);
    expect(await refused.exited).toBe(1);
    expect(refused.stderr).toMatch(/^error: cannot use the queue at 127.0.0.1:\d+: WRONGPASS/);
    expect(refused.stderr).not.toContain('gue55');
  });
});
