import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { brightness, type Folder, folderWithClip, inspect, launchIn, readConfig, serveIn } from '../service/service.ts';
import type { Running } from '../service/service.ts';
import { hasMediaMtx, startMediaMtx } from '../support/mediamtx.ts';
import { descendants, processStat } from '../support/processes.ts';
import { until } from '../support/wait.ts';

type MediaMtx = Awaited<ReturnType<typeof startMediaMtx>>;
const PROTOCOLS = ['rtsp', 'rtmp', 'srt', 'whip'];
const KEY = 'k3y-of-the-stream';
const LOGINS = {
  authInternalUsers: [
    { user: 'camera', pass: KEY, permissions: [{ action: 'publish' }] },
    { user: 'any', permissions: [{ action: 'read' }, { action: 'api' }] },
  ],
};

let folder: Folder;
beforeAll(async () => void (folder = await folderWithClip()));
afterAll(() => folder.remove());

/** A URL for each of PROTOCOLS, whose path is the protocol's name. */
const urls = ({ ports }: MediaMtx, key = KEY) => [
  `rtsp://camera:${key}@127.0.0.1:${ports.rtsp}/rtsp`,
  `rtmp://127.0.0.1:${ports.rtmp}/rtmp?user=camera&pass=${key}`,
  `srt://127.0.0.1:${ports.srt}?streamid=publish:srt:camera:${key}`,
  `http://camera:${key}@127.0.0.1:${ports.webrtc}/whip/whip`,
];
const arrives = (mediamtx: MediaMtx, path: string, tracks = 2) =>
  until(`${path} to reach MediaMTX`, async () => (await mediamtx.api(`paths/get/${path}`)).tracks?.length === tracks);
const all = (server: Running, state: string) =>
  server.waitFor('/api/streams/cam', ({ publishing }) => publishing.every((each) => each.state === state));

/** Reads a path back as a recorder would: it joins at any time, and cannot ask for a keyframe. */
async function readBack(mediamtx: MediaMtx, path: string, frames = 12) {
  const file = folder.file(`${path}.mkv`);
  const input = ['-analyzeduration', '300000', '-rtsp_transport', 'tcp', '-i', mediamtx.rtsp(path)];
  const output = ['-c', 'copy', '-frames:v', String(frames), file];
  await promisify(execFile)('ffmpeg', ['-v', 'error', '-y', ...input, ...output], { timeout: 45_000 });
  return { ...(await inspect(file)), brightness: await brightness(file) };
}

describe.skipIf(!hasMediaMtx)('publishing to MediaMTX', () => {
  test('every protocol carries the enhanced picture and the sound, and comes back after a restart', async () => {
    await using mediamtx = await startMediaMtx(LOGINS);
    const args = ['cam=clip.mp4', '--preset', 'classic', ...urls(mediamtx).flatMap((url) => ['--publish', url])];
    await using server = await serveIn(folder, { args, config: {} });
    const original = await brightness(folder.file('clip.mp4'));
    const playsEverywhere = () =>
      Promise.all(
        PROTOCOLS.map(async (path) => {
          await arrives(mediamtx, path);
          const got = await readBack(mediamtx, path);
          const codecs = ['h264', path === 'whip' ? 'opus' : 'aac'];
          expect(got, path).toMatchObject({ codecs, width: 160, height: 90, frames: 12, errors: '' });
          expect(got.brightness, path).toBeGreaterThan(1.5 * original);
        }),
      );
    await playsEverywhere();

    await mediamtx.stop();
    const down = await all(server, 'failed');
    await mediamtx.start();
    await playsEverywhere();
    const up = await all(server, 'publishing');
    expect(up.restarts).toBe(0);
    const metrics = String(await server.bytes('/metrics'));
    expect(metrics.match(/^imenhance_publish_up.* 1$/gm)).toHaveLength(4);
    expect(JSON.stringify([down, up, metrics, server.stdout, server.stderr])).not.toContain(KEY);

    const children = descendants(server.pid);
    expect(await server.stop('SIGTERM')).toBe(0);
    expect(children.filter(processStat)).toEqual([]);
  }, 120_000);

  test('a frozen target holds up neither the stream nor another target, and a wrong key is named', async () => {
    await using frozen = await startMediaMtx(LOGINS);
    await using healthy = await startMediaMtx(LOGINS);
    const [rtsp, rtmp] = urls(frozen);
    const publish = [rtsp, urls(healthy)[0]];
    await using server = await serveIn(folder, { config: { streams: { cam: { source: 'clip.mp4', publish } } } });
    await all(server, 'publishing');
    frozen.process.child.kill('SIGSTOP');
    const wrong = urls(healthy, 'wr0ng-key').filter((url) => /^(rtsp|http)/.test(url));
    await server.json('PUT', '/api/streams/cam/publishing', { publish: [...publish, rtmp, ...wrong] });
    expect(await readBack(healthy, 'rtsp', 20)).toMatchObject({ frames: 20, errors: '' });
    const { publishing } = await server.waitFor('/api/streams/cam', (info) =>
      info.publishing.slice(3).every(({ error }) => error === 'the login or the key was refused'),
    );
    expect(publishing[1]).toEqual({ target: `rtsp://127.0.0.1:${healthy.ports.rtsp}`, state: 'publishing', drops: 0 });
    expect(publishing[2].state).not.toBe('publishing');
    expect(server.stderr).not.toContain('wr0ng-key');

    const children = descendants(server.pid);
    await server.stop('SIGKILL');
    await until('the senders to end with the server', () => !children.some(processStat));
  });

  test('two servers share out the cameras behind one MediaMTX, and one outlives the other', async () => {
    await using mediamtx = await startMediaMtx();
    const start = (args: string[]) => serveIn(folder, { args: [...args, '--publish', mediamtx.rtsp('{name}')] });
    await using first = await serveIn(folder, {
      config: {},
      args: ['door=clip.mp4', 'yard=clip.mp4', '--publish', mediamtx.rtsp('{name}')],
    });
    await using second = await start(['gate=clip.mp4', '--set', 'rotate.angle=90']);
    await Promise.all(['door', 'yard', 'gate'].map((path) => arrives(mediamtx, path)));
    expect(await readBack(mediamtx, 'yard', 3)).toMatchObject({ width: 160, height: 90 });
    await first.stop();
    await until('the door to go', async () => !(await mediamtx.api('paths/get/door')).ready);
    expect(await readBack(mediamtx, 'gate', 3)).toMatchObject({ width: 90, height: 160 });
    await second.json('PUT', '/api/streams/gate/publishing', { publish: [] });
    await until('the gate to go', async () => !(await mediamtx.api('paths/get/gate')).ready);
  });
});

test('the API refuses bad and shared URLs, and writes none that may hold a key to the config file', async () => {
  const plain = 'rtsp://127.0.0.1:1/cam';
  await using server = await serveIn(folder, { config: {} });
  const put = (name: string, publish: unknown) => ['PUT', `/api/streams/${name}`, { source: 'whip', publish }] as const;
  expect(await server.refusal(...put('cam', `ftp://host/${KEY}`))).toMatch(/^400 publish: a URL .* for WHIP$/);
  await server.json(...put('cam', plain));
  expect(await server.refusal(...put('other', plain))).toMatch(/^400 .*"cam" and "other" would publish to the same/);
  await server.json('POST', '/api/streams/cam/save');
  expect(readConfig(folder)).toContain(plain);
  await server.json('PUT', '/api/streams/cam/publishing', { publish: `rtmp://127.0.0.1:1/live/${KEY}` });
  await server.json('POST', '/api/streams/cam/save');
  expect(readConfig(folder)).toContain('- secret:cam-');
  expect(readConfig(folder)).not.toContain(KEY);
});

test('one URL for two streams stops the start', async () => {
  await using server = launchIn(folder, {
    config: {},
    args: ['a=whip', 'b=whip', '--publish', 'rtsp://127.0.0.1:1/x'],
  });
  expect(await server.exited).toBe(1);
  await until('the reason', () => server.stderr.includes('put {name} in it'));
});
