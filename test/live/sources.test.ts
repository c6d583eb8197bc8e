import { createServer } from 'node:http';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { dimPicture, makeClip, QUICK_H264, TONE } from '../support/clips.ts';
import { serve, streamOf } from '../support/in-process-server.ts';
import { hasMediaMtx, startMediaMtx } from '../support/mediamtx.ts';
import { freePort, launch, temporaryFolder } from '../support/processes.ts';
import { tap } from '../support/tap.ts';
import { until } from '../support/wait.ts';

const folder = temporaryFolder();
let server, clip;
beforeAll(async () => {
  clip = await makeClip(folder.file('clip.mp4'), [...dimPicture(), ...TONE, '-t', '4', ...QUICK_H264, '-g', '15']);
  server = await serve({});
});
afterAll(async () => {
  await server.close();
  folder.remove();
});

let count = 0;
async function add(source, settings = {}) {
  const stream = await server.set(`s${count++}`, streamOf(source, settings));
  return Object.assign(stream, { [Symbol.asyncDispose]: () => server.remove(stream.name) });
}

async function expectPlays(source, { codec = 'h264', sound = true, ...settings } = {}) {
  await using stream = await add(source, settings);
  using output = tap(stream);
  await output.plays();
  expect(stream.status).toMatchObject({ state: 'live', input: { width: 320, height: 180, codec }, restarts: 0 });
  const times = output.video.map(({ time }) => time);
  expect(times).toEqual([...new Set(times)].sort((a, b) => a - b));
  if (sound) await until('sound', () => output.audio.length > 10);
}

async function causeOf(source, settings = {}) {
  await using stream = await add(source, settings);
  return await until('a cause', () => stream.status.cause);
}

describe.skipIf(!hasMediaMtx)('from MediaMTX', () => {
  const PASSWORDS = { odd: 'p@ss#w%rd/?', literal: '100%41', escaped: 'a@b' };
  let mediamtx, cameras;
  const locked = (user, password) => mediamtx.rtsp('locked').replace('//', `//${user}:${password}@`);
  beforeAll(async () => {
    const open = [{ action: 'publish' }, { action: 'api' }, { action: 'read', path: '~^(cam|absent)$' }];
    const users = Object.entries(PASSWORDS).map(([user, password]) => ({
      user,
      pass: `sha256:${createHash('sha256').update(password).digest('base64')}`,
      permissions: [{ action: 'read' }],
    }));
    mediamtx = await startMediaMtx({
      authInternalUsers: [{ user: 'any', permissions: open }, ...users],
      hlsAlwaysRemux: true,
    });
    cameras = await Promise.all(['cam', 'locked'].map((path) => mediamtx.camera(path, clip)));
  });
  afterAll(() => Promise.all([mediamtx, ...cameras].map((each) => each[Symbol.asyncDispose]())));

  test.concurrent.each([
    ['RTSP', 'rtsp://127.0.0.1:{rtsp}/cam'],
    ['RTMP', 'rtmp://127.0.0.1:{rtmp}/cam'],
    ['SRT', 'srt://127.0.0.1:{srt}?streamid=read:cam'],
    ['HLS', 'http://127.0.0.1:{hls}/cam/index.m3u8'],
  ])('%s plays with sound', (_name, url) => expectPlays(url.replace(/{(\w+)}/, (_, port) => mediamtx.ports[port])));

  test('RTSP uses UDP on request', async () => {
    await using stream = await add(mediamtx.rtsp('cam'), { rtspTransport: 'udp' });
    using output = tap(stream);
    await output.plays();
    expect((await mediamtx.api('rtspsessions/list')).items.map(({ transport }) => transport)).toContain('UDP');
  });

  test.concurrent.each([
    ['odd', PASSWORDS.odd],
    ['literal', PASSWORDS.literal],
    ['escaped', 'a%40b'],
  ])('the password of %s works as typed', (user, password) => expectPlays(locked(user, password)));

  test.concurrent('a wrong password and a wrong path are told apart', async () => {
    expect(await causeOf(locked('odd', 'hunter2'))).toMatchObject({ code: 'wrong-password' });
    expect(await causeOf(mediamtx.rtsp('absent'))).toMatchObject({ code: 'not-found' });
  });
});

describe.concurrent('direct', () => {
  const sendClip = (url) =>
    launch('ffmpeg', ['-re', '-stream_loop', '-1', '-i', clip, '-c', 'copy', '-f', 'mpegts', url]);

  test('MPEG-TS over TCP', async () => {
    const url = `tcp://127.0.0.1:${await freePort()}`;
    await using _ = sendClip(`${url}?listen`);
    await expectPlays(url);
  });

  test('MPEG-TS over UDP', async () => {
    const url = `udp://127.0.0.1:${await freePort()}`;
    await using _ = sendClip(`${url}?pkt_size=1316`);
    await expectPlays(url);
  });

  test('HTTP: MJPEG plays, and a web page or a playlist of local files is no video', async () => {
    const jpeg = readFileSync(await makeClip(folder.file('frame.jpg'), [...dimPicture(), '-frames:v', '1']));
    const local = await makeClip(folder.file('local.ts'));
    const http = createServer(({ url }, response) => {
      if (url === '/page') return response.end('<html>Sign in</html>');
      if (url === '/list.m3u8')
        return response.end(`#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nfile:${local}\n#EXT-X-ENDLIST\n`);
      response.setHeader('content-type', 'multipart/x-mixed-replace; boundary=frame');
      const head = `--frame\r\nContent-Type: image/jpeg\r\nContent-Length: ${jpeg.length}\r\n\r\n`;
      const timer = setInterval(
        () => response.write(Buffer.concat([Buffer.from(head), jpeg, Buffer.from('\r\n')])),
        100,
      );
      response.on('close', () => clearInterval(timer));
    });
    await once(http.listen(0, '127.0.0.1'), 'listening');
    const base = `http://127.0.0.1:${http.address().port}`;
    await expectPlays(`${base}/video`, { codec: 'mjpeg', sound: false });
    expect(await causeOf(`${base}/page`)).toMatchObject({ code: 'no-video' });
    expect(await causeOf(`${base}/list.m3u8`)).toMatchObject({ code: 'no-video' });
    http.close();
  });

  test("an ffmpeg: source runs the user's ffmpeg", () =>
    expectPlays(`ffmpeg:-f lavfi -i "testsrc2=size=320x180: rate=15" ${TONE.join(' ')} -pix_fmt yuv420p`, {
      codec: 'rawvideo',
    }));

  test("an ffmpeg: source's failure is explained without its URL", async () => {
    const { message } = await causeOf(`ffmpeg:-i http://127.0.0.1:${await freePort()}/hunter2`);
    expect(message).toContain('Connection refused');
    expect(message).not.toContain('hunter');
  });

  test('an ffmpeg: source with nothing but sound is named as that', async () => {
    expect(await causeOf(`ffmpeg:${TONE.join(' ')}`)).toMatchObject({ message: 'it has only audio and no video' });
  });

  test('a camera that is not plugged in is named', async () => {
    expect(await causeOf('/dev/video99')).toMatchObject({ code: 'not-found' });
  });

  test('a file loops without a seam in its picture or its sound', async () => {
    await using stream = await add(
      await makeClip(folder.file('short.mp4'), [...dimPicture(), ...TONE, '-t', '1', '-bf', '2']),
    );
    using output = tap(stream);
    // A busy machine drops frames, so it is enough that one stretch longer than the file has no odd step.
    const runsOn = (chunks, step) =>
      chunks
        .map(({ time }, i) => Number(Math.abs(time - chunks[i - 1]?.time - step) < 0.001))
        .join('')
        .includes('1'.repeat(1.2 / step));
    await until('an even picture', () => runsOn(output.video, 1 / 15));
    await until('even sound', () => runsOn(output.audio, 0.02));
  });
});
