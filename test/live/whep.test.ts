import { createSocket } from 'node:dgram';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { openFile } from '../../pipeline/files/read/open-file.ts';
import { Muxer } from '../../pipeline/ffmpeg/muxer.ts';
import { dimPicture, makeClip, QUICK_H264, TONE } from '../support/clips.ts';
import { serve } from '../support/in-process-server.ts';
import { hasMediaMtx, startMediaMtx } from '../support/mediamtx.ts';
import { freePort, temporaryFolder } from '../support/processes.ts';
import { tap } from '../support/tap.ts';
import { until } from '../support/wait.ts';
import { whepClient } from '../support/whep-client.ts';

const folder = temporaryFolder();
let clip, server, offer;
beforeAll(async () => {
  clip = await makeClip(folder.file('clip.mp4'), [...dimPicture('160x90', 30), ...TONE, '-t', '2', ...QUICK_H264]);
  server = await serve({ cam: clip });
  await using viewer = await whepClient(server.whep('cam'), { connect: false });
  ({ offer } = viewer);
});
afterAll(async () => {
  await server.close();
  folder.remove();
});

const post = (url, body, type = 'application/sdp') =>
  fetch(url, { method: 'POST', headers: { 'content-type': type }, body });
const patch = (url, body) =>
  fetch(url, {
    method: 'PATCH',
    headers: { 'content-type': 'application/trickle-ice-sdpfrag', 'if-match': '*' },
    body,
  });
const candidates = (answer) => answer.match(/^a=candidate:.*/gm).map((line) => line.split(' ').slice(4, 6).join(':'));

test('a session is created, trickled to and deleted', async () => {
  const options = await fetch(server.whep('cam'), { method: 'OPTIONS' });
  expect([options.status, options.headers.get('accept-post')]).toEqual([204, 'application/sdp']);
  await using viewer = await whepClient(`${server.whep('cam')}?from=test`);
  expect(viewer.response.status).toBe(201);
  expect(Object.fromEntries(viewer.response.headers)).toMatchObject({
    'content-type': 'application/sdp',
    location: expect.stringMatching(/^\/whep\/cam\/[\da-f-]{36}$/),
    etag: expect.stringMatching(/^".+"$/),
  });
  await until('picture and sound', () => viewer.counts.frames > 5 && viewer.counts.audioPackets > 5);
  expect(server.status('cam').viewers).toBe(1);
  expect((await patch(viewer.session, 'a=candidate:1 1 udp 1 127.0.0.1 9 typ host\r\n')).status).toBe(204);
  expect((await patch(viewer.session, 'a=ice-ufrag:other\r\na=ice-pwd:other\r\n')).status).toBe(422);
  expect((await fetch(viewer.session, { method: 'DELETE' })).status).toBe(200);
  expect(server.status('cam').viewers).toBe(0);
  expect((await fetch(viewer.session, { method: 'DELETE' })).status).toBe(404);
});

test('viewers share one port, and bad requests and stray datagrams harm none of them', async () => {
  await using first = await whepClient(server.whep('cam'));
  await using second = await whepClient(server.whep('cam'));
  const addresses = new Set([...candidates(first.answer), ...candidates(second.answer)]);
  expect(addresses.size).toBe(1);
  const socket = createSocket('udp4');
  for (const data of [[], [0], [0, 1, 0, 0, 0x21, 0x12, 0xa4, 0x42, ...Buffer.alloc(12)], [128, 1, 2, 3]]) {
    await new Promise((resolve) =>
      socket.send(Buffer.from(data), Number([...addresses][0].split(':')[1]), '127.0.0.1', resolve),
    );
  }
  socket.close();

  const url = server.whep('cam');
  const refusals = [
    [404, post(server.whep('nothing'), offer)],
    [415, post(url, offer, 'text/plain')],
    [400, post(url, '')],
    [400, post(url, 'not an offer')],
    [400, post(url, offer.replaceAll(/^a=(fingerprint|ice-ufrag|ice-pwd).*\r\n/gm, ''))],
    [400, post(url, offer.replaceAll('recvonly', 'sendonly'))],
    [406, post(url, offer.replaceAll('H264', 'AV1'))],
    [413, post(url, offer.repeat(200))],
    [409, post(`${server.url}/whip/cam`, offer)],
  ];
  for (const [status, response] of refusals) expect((await response).status).toBe(status);
  const frames = [first, second].map(({ counts }) => counts.frames);
  await until('both to play on', () => [first, second].every(({ counts }, i) => counts.frames > frames[i] + 10));
});

test("the answer mirrors the offer's order and payload types, and takes a data channel", async () => {
  const [session, video, audio] = offer.split(/^(?=m=)/m);
  const transport = video.match(/^(c=|a=(ice-|fingerprint|setup)).*\r\n/gm).join('');
  const data = `m=application 9 UDP/DTLS/SCTP webrtc-datachannel\r\n${transport}a=mid:2\r\na=sctp-port:5000\r\n`;
  const renumbered = video.replaceAll(
    new RegExp(`(?<=SAVPF |rtpmap:|fmtp:|rtcp-fb:)${/SAVPF (\d+)/.exec(video)[1]}`, 'g'),
    '103',
  );
  const response = await post(
    server.whep('cam'),
    session.replace(/BUNDLE.*/, 'BUNDLE 1 0 2') + audio + renumbered + data,
  );
  const answer = await response.text();
  expect(answer.match(/^m=\w+/gm)).toEqual(['m=audio', 'm=video', 'm=application']);
  expect(answer).toContain('a=rtpmap:103 H264/90000');
  await fetch(new URL(response.headers.get('location'), server.url), { method: 'DELETE' });
});

test('a keyframe request is answered, and a flood of them is not', async () => {
  await using viewer = await whepClient(server.whep('cam'));
  await until('the first keyframe', () => viewer.counts.keyframes > 0);
  const before = { ...viewer.counts };
  while (viewer.counts.frames < before.frames + 45) {
    await viewer.requestKeyframe();
    await sleep(5);
  }
  const seconds = ((viewer.counts.timestamp - before.timestamp) >>> 0) / 90_000;
  expect(viewer.counts.keyframes - before.keyframes).toBeGreaterThan(0);
  expect(viewer.counts.keyframes - before.keyframes).toBeLessThan(seconds + 3);
});

describe.concurrent('network settings', () => {
  test('viewers that vanish or never connect are freed, and one that stays is not', async () => {
    await using own = await serve({ cam: clip }, { webrtc: { timeoutSeconds: 8 } });
    await using staying = await whepClient(own.whep('cam'));
    await using absent = await whepClient(own.whep('cam'), { connect: false });
    await using vanishing = await whepClient(own.whep('cam'));
    await until('two viewers', () => own.status('cam').viewers === 2);
    await vanishing.connection.iceTransports[0].connection.close();
    const gone = async ({ session }) => (await patch(session, '\r\n')).status === 404;
    await until('both to be freed', async () => (await gone(absent)) && gone(vanishing));
    expect([await gone(staying), own.status('cam').viewers]).toEqual([false, 1]);
  });

  test('a port range is kept to, and a full one is reported', async () => {
    const port = await freePort();
    await using own = await serve({ cam: clip }, { webrtc: { portRange: [port, port + 1] } });
    await using first = await whepClient(own.whep('cam'));
    await using second = await whepClient(own.whep('cam'));
    await using third = await whepClient(own.whep('cam'));
    expect([first, second].map(({ answer }) => candidates(answer)[0]).sort()).toEqual(
      [port, port + 1].map((each) => `127.0.0.1:${each}`),
    );
    expect(third.response.status).toBe(503);
    await until('both to play', () => first.counts.frames > 5 && second.counts.frames > 5);
  });

  test('an announced address comes first', async () => {
    const port = await freePort();
    await using own = await serve({ cam: clip }, { webrtc: { port, announce: ['127.0.0.2'] } });
    await using viewer = await whepClient(own.whep('cam'), { connect: false });
    expect(candidates(viewer.answer).slice(0, 2)).toEqual([`127.0.0.2:${port}`, `127.0.0.1:${port}`]);
  });

  test("FFmpeg's WHIP muxer publishes picture and sound", async () => {
    const opus = await makeClip(folder.file('opus.mkv'), [
      ...dimPicture(),
      ...TONE,
      '-t',
      '2',
      ...QUICK_H264,
      '-c:a',
      'libopus',
      '-ac',
      '2',
    ]);
    await using own = await serve({ cam: 'whip' });
    using output = tap(own.streams.get('cam'));
    await using input = await openFile(opus);
    const muxer = new Muxer(`${own.url}/whip/cam`, 'whip');
    const tracks = input.streams.map((stream) => muxer.addCopy(stream));
    await muxer.start();
    for (let packet; (packet = await input.read()); await sleep(10)) {
      await muxer.write(packet, tracks[packet.streamIndex], input.streams[packet.streamIndex].timeBase);
    }
    await until('picture and sound', () => own.status('cam').frames > 0 && output.audio.length > 10);
    await muxer.finish();
    await muxer.close();
    await own.reaches('cam', 'no-publisher');
  });

  test.skipIf(!hasMediaMtx)("MediaMTX's WHEP client reads picture and sound", async () => {
    await using own = await serve({ cam: clip });
    await using mediamtx = await startMediaMtx({
      paths: { relay: { source: own.whep('cam').replace('http', 'whep') } },
    });
    const path = await until('the relay', async () => {
      const state = await mediamtx.api('paths/get/relay');
      return state.ready && state.bytesReceived > 20_000 && state;
    });
    expect(path.tracks.toSorted()).toEqual(['H264', 'Opus']);
  });
});
