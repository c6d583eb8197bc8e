import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:net';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { resolveChain } from '../../pipeline/chain/presets.ts';
import { now } from '../../pipeline/live/clock.ts';
import { LivePipeline } from '../../pipeline/live/live-pipeline.ts';
import { dimPicture, makeClip, QUICK_H264 } from '../support/clips.ts';
import { serve, streamOf } from '../support/in-process-server.ts';
import { descendants, freePort, launch, processStat, temporaryFolder } from '../support/processes.ts';
import { serveCli } from '../support/server.ts';
import { tap } from '../support/tap.ts';
import { until } from '../support/wait.ts';
import { whepClient } from '../support/whep-client.ts';

const folder = temporaryFolder();
let clip;
beforeAll(async () => (clip = await makeClip(folder.file('clip.mp4'))));
afterAll(() => folder.remove());

const receives = (viewer, frames = 10) => {
  const target = viewer.counts.frames + frames;
  return until('frames at the viewer', () => viewer.counts.frames >= target);
};

function camera(url, { size = '320x180', start = 0 } = {}) {
  const output = ['-g', '15', '-output_ts_offset', String(start), '-f', 'mpegts', url];
  return launch('ffmpeg', ['-re', ...dimPicture(size), ...QUICK_H264, ...output]);
}

describe.concurrent('a stream keeps going', () => {
  test('when its camera is off at first, stalls, and comes back at another size', async () => {
    const url = `tcp://127.0.0.1:${await freePort()}`;
    await using server = await serve({ cam: streamOf(url, { stallSeconds: 2 }) });
    await server.reaches('cam', 'refused');
    await using viewer = await whepClient(server.whep('cam'));
    await receives(viewer, 2);

    await using first = camera(`${url}?listen`, { start: 5000 });
    await server.reaches('cam', 'live');
    await receives(viewer);
    const causes = new Set();
    server.streams.on('status', ({ cause }) => causes.add(cause?.code));
    first.child.kill('SIGSTOP');
    await until('the watchdog', () => causes.has('stalled'));
    await first.stop();

    await using _ = camera(`${url}?listen`, { size: '256x192' });
    await until('the new size', () => server.status('cam').output.width === 256);
    await receives(viewer);
    expect(server.status('cam')).toMatchObject({ viewers: 1, restarts: 0 });
  });

  test('when its timestamps jump back and its size changes within one connection', async () => {
    const url = `udp://127.0.0.1:${await freePort()}`;
    await using server = await serve({ cam: streamOf(url, { stallSeconds: 40 }) });
    using output = tap(server.streams.get('cam'));
    await using first = camera(url, { start: 9000 });
    await output.plays();
    await first.stop();
    await using _ = camera(url, { size: '256x192' });
    await until('the new size', () => server.status('cam').output.width === 256);
    const from = output.video.length;
    await output.plays();
    expect(output.video.at(-1).time - output.video[from].time).toBeGreaterThan(0.5);
    expect(Math.abs(output.video.at(-1).time - now())).toBeLessThan(30);
  });

  test('when its process crashes, with its chain and its viewer, and the others unharmed', async () => {
    await using server = await serve({ a: clip, b: clip });
    const [a, b] = server.streams.list();
    await using viewer = await whepClient(server.whep('a'));
    await receives(viewer);
    await server.service.edits.tune('a', { set: ['rotate.angle=90'] });
    const [crashed, other] = [a.pid, b.pid];
    process.kill(crashed, 'SIGSEGV');
    await until('a new process', () => a.pid !== crashed && a.status.state === 'live');
    await receives(viewer);
    expect(a.status).toMatchObject({ restarts: 1, viewers: 1, output: { width: 180, height: 320 } });
    expect([b.pid, b.status.restarts]).toEqual([other, 0]);
  });

  test('when its source is replaced, and a bad replacement changes nothing', async () => {
    await using server = await serve({ cam: clip });
    await using viewer = await whepClient(server.whep('cam'));
    await receives(viewer);
    const { pid } = server.streams.get('cam');
    await expect(server.set('cam', streamOf(folder.file('absent.mp4')))).rejects.toThrow('absent.mp4');
    await server.set('cam', streamOf(clip, { chain: resolveChain({ preset: 'classic' }) }));
    expect(server.streams.get('cam').pid).toBe(pid);

    await server.set('cam', streamOf('demo'));
    await until('the demo', () => server.status('cam').output?.width === 1280);
    await receives(viewer);
    expect(processStat(pid)).toBeUndefined();
    await server.remove('cam');
    expect((await fetch(viewer.session, { method: 'DELETE' })).status).toBe(404);
  });

  test('only while it is used, unless it is set to stay on', async () => {
    const url = `udp://127.0.0.1:${await freePort()}`;
    await using _ = camera(url);
    await using server = await serve({ cam: url, on: streamOf(clip, { alwaysOn: true }) }, { lingerSeconds: 0.2 });
    await server.reaches('cam', 'idle');
    expect(server.status('cam').frames).toBe(0);
    {
      using output = tap(server.streams.get('cam'));
      await output.plays();
    }
    await until('the last frame', () => server.status('cam').state === 'idle' && server.status('cam').fps === 0);
    const [idle, on] = ['cam', 'on'].map((name) => server.status(name).frames);
    await until('the other stream to go on', () => server.status('on').frames > on + 20);
    expect(server.status('cam').frames).toBe(idle);
  });
});

test('eight stalled cameras do not hold up a ninth', async () => {
  const sockets = [];
  const silent = createServer((socket) => sockets.push(socket.on('error', () => {})));
  await once(silent.listen(0, '127.0.0.1'), 'listening');
  const stalled = Array.from({ length: 8 }, (_, i) => [
    `stalled${i}`,
    `rtsp://127.0.0.1:${silent.address().port}/${i}`,
  ]);
  await using server = await serve({ ...Object.fromEntries(stalled), good: clip });
  await until('all to be waiting', () => sockets.length >= 8);
  await using viewer = await whepClient(server.whep('good'));
  await receives(viewer, 20);
  await server.reaches('stalled0', 'no-video');
  silent.close();
});

test('under overload frames are dropped and counted, and what comes out is current', async () => {
  const fast = await makeClip(folder.file('fast.mp4'), [...dimPicture('640x360', 120), '-t', '1', ...QUICK_H264]);
  const chain = Array.from({ length: 6 }, () => ({ stage: 'blur', radius: 32, sigma: 16 }));
  await using server = await serve({ cam: streamOf(fast, { chain }) });
  using output = tap(server.streams.get('cam'));
  await until('drops', () => server.status('cam').drops > 100);
  // A queue would have played every frame, and so covered 1/120 s of the clip with each.
  const { video } = output;
  await until('frames to be skipped', () => video.at(-1)?.time - video[0]?.time > (video.length + 50) / 120);
});

test('a lost GPU device ends the pipeline, for its supervisor to restart, and is not taken for a lost camera', async () => {
  const enhancer = { reset() {}, configure() {}, enhance: () => Promise.reject(new Error('the device was lost')) };
  const settings = { ...streamOf(clip, { alwaysOn: true }), enhancer: { chain: [] } };
  await expect(new LivePipeline(settings, enhancer, { description: 'GPU' }, () => {}).run()).rejects.toThrow(
    'device was lost',
  );
});

test('no child outlives a killed server, and no password shows anywhere', async () => {
  const source = `rtsp://admin:s3cret@127.0.0.1:${await freePort()}/user=admin&password=s3cret?key=s3cret`;
  await using server = await serveCli([source, `ffmpeg:-re ${dimPicture().join(' ')}`]);
  const commandLine = (pid) => readFile(`/proc/${pid}/cmdline`, 'utf8').catch(() => '');
  const commandLines = () => Promise.all(descendants(server.pid).map(commandLine));
  await until(
    'the ffmpeg and the refusal',
    async () => /testsrc2/.test(await commandLines()) && /refused/.test(server.stderr),
  );
  const children = descendants(server.pid);
  expect([server.stdout, server.stderr, ...(await commandLines())].join()).not.toContain('s3cret');
  await server.stop('SIGKILL');
  await until('the children to end', () => !children.some(processStat));
});
