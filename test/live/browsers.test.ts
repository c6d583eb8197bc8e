import { afterAll, beforeAll, expect, test } from 'vitest';
import { changedCells, launchChromium } from '../support/browser.ts';
import { dimPicture, makeClip, QUICK_H264, TONE } from '../support/clips.ts';
import { launchFirefox } from '../support/firefox.ts';
import { serve, streamOf } from '../support/in-process-server.ts';
import { openLink } from '../support/link.ts';
import { openPeers } from '../support/peers.ts';
import { freePort, launch, temporaryFolder, untilListening } from '../support/processes.ts';
import { until } from '../support/wait.ts';

const folder = temporaryFolder();
const COLOUR = [200, 60, 30];
let browser, server, chromium, mediaPort;

beforeAll(async () => {
  const clip = (name, ...args) => makeClip(folder.file(name), ['-t', '2', ...args, '-t', '2']);
  const hevc = ['-c:v', 'libx265', '-preset', 'ultrafast', '-x265-params', 'bframes=3:log-level=none', '-c:a', 'aac'];
  const flat = `color=0x${Buffer.from(COLOUR).toString('hex')}:size=321x181:rate=15,format=rgb24`;
  mediaPort = await freePort();
  server = await serve(
    {
      hevc: await clip('hevc.mp4', ...dimPicture(), ...TONE, ...hevc),
      mjpeg: await clip('mjpeg.avi', ...dimPicture(), ...TONE, '-c:v', 'mjpeg', '-c:a', 'pcm_alaw', '-ar', '8000'),
      colour: await clip('colour.mkv', '-f', 'lavfi', '-i', flat, '-c:v', 'png'),
      busy: await clip(
        'busy.mp4',
        '-f',
        'lavfi',
        '-i',
        'testsrc2=size=480x270:rate=15,noise=alls=30:allf=t',
        ...QUICK_H264,
      ),
      published: 'whip',
    },
    { webrtc: { port: mediaPort }, lingerSeconds: 0.5 },
  );
  browser = await launchChromium();
  chromium = await openPeers(await browser.newPage(), `${server.url}/healthz`);
});
afterAll(async () => {
  await browser.close();
  await server.close();
  folder.remove();
});

async function expectMoving(peers, id) {
  const first = await until('a picture', () => peers.pixels(id));
  await until('movement', async () => changedCells(first, (await peers.pixels(id)) ?? first) > 5);
}

async function expectSound(peers, id) {
  const energy = async () => (await peers.stats(id)).audio.totalAudioEnergy ?? 0;
  const before = await energy();
  await until('sound', async () => (await energy()) > before + 0.001);
}

test.each(['hevc', 'mjpeg'])('Chromium plays a %s source with its sound', async (name) => {
  await chromium.play(name, server.whep(name), { sound: true });
  await expectMoving(chromium, name);
  await expectSound(chromium, name);
  expect((await chromium.stats(name)).codec).toBe('video/H264');
  await chromium.close(name);
});

test.each(['H264', 'VP8'])('%s shows true colours', async (codec) => {
  await chromium.play('colour', server.whep('colour'), { codec });
  expect((await chromium.decodes('colour')).codec).toBe(`video/${codec}`);
  const { rgb } = await until('a picture', () => chromium.pixels('colour'));
  rgb.forEach((level, channel) => expect(Math.abs(level - COLOUR[channel])).toBeLessThan(5));
  await chromium.close('colour');
});

test('Firefox plays H.265 and MJPEG sources', async () => {
  await using firefox = await launchFirefox();
  const peers = await openPeers(firefox, `${server.url}/healthz`);
  for (const name of ['hevc', 'mjpeg']) {
    await peers.play(name, server.whep(name));
    await expectMoving(peers, name);
    await until('sound', async () => (await peers.stats(name)).audio.packetsReceived > 10);
    await peers.close(name);
  }
});

test('a browser publishes over WHIP, the next publisher takes over, and a viewer sees it go offline', async () => {
  await server.reaches('published', 'no-publisher');
  await chromium.play('viewer', server.whep('published'), { sound: true });
  // The fake camera is green, and the offline card is grey.
  const green = async () => {
    const pixels = await chromium.pixels('viewer');
    return pixels && pixels.rgb[1] - pixels.rgb[0];
  };
  const card = () => until('the offline card', async () => Math.abs(await green()) < 3);
  await card();
  for (const codec of ['H264', 'VP8']) {
    await chromium.publish(codec, `${server.url}/whip/published`, { codec });
    await until(`${codec} to arrive`, () => server.status('published').input?.codec === codec.toLowerCase());
    await until('the camera', async () => (await green()) > 50);
    await chromium.decodes('viewer');
    await expectSound(chromium, 'viewer');
  }
  // The first is still sending, and does not come back.
  await chromium.close('VP8');
  await server.reaches('published', 'no-publisher');
  await card();
  await Promise.all(['H264', 'viewer'].map((id) => chromium.close(id)));
});

test('lost packets are sent again', async () => {
  using link = await openLink(mediaPort);
  await chromium.play('lossy', server.whep('busy'), { port: link.port });
  await chromium.decodes('lossy');
  Object.assign(link, { loss: 0.02, oneWayMs: 20 });
  await until('retransmissions', async () => (await chromium.stats('lossy')).video.retransmittedPacketsReceived >= 3);
  await chromium.decodes('lossy');
  await chromium.close('lossy');
});

test('a viewer whose link narrows gets a smaller picture, and later the whole one again', async () => {
  using link = await openLink(mediaPort);
  await chromium.play('poor', server.whep('busy'), { port: link.port });
  await chromium.play('good', server.whep('busy'));
  const width = async (id) => (await chromium.stats(id)).video.frameWidth;
  await until('both pictures', async () => (await width('poor')) === 480 && (await width('good')) === 480);
  link.bitsPerSecond = 200_000;
  await until('a smaller picture', async () => (await width('poor')) < 480);
  await chromium.decodes('poor');
  await until('the other viewer to have the whole picture', async () => (await width('good')) === 480);
  link.bitsPerSecond = Infinity;
  await until('the whole picture', async () => (await width('poor')) === 480);
  await Promise.all(['poor', 'good'].map((id) => chromium.close(id)));
});

test('media travels over TCP, and through the TURN server in the Link header', async () => {
  const port = await freePort();
  const options = `-n -L 127.0.0.1 -E 127.0.0.1 -p ${port} -a -r test -u me:secret --allow-loopback-peers --no-cli --no-tls --no-dtls`;
  const files = ['-l', 'stdout', '--pidfile', folder.file('turn.pid'), '--db', folder.file('turn.db')];
  await using _ = launch('turnserver', [...options.split(' '), ...files]);
  await untilListening(port);
  const turn = { urls: `turn:127.0.0.1:${port}?transport=tcp`, username: 'me', credential: 'secret' };
  const cam = streamOf(folder.file('mjpeg.avi'));
  await using own = await serve({ cam }, { webrtc: { tcp: true } });
  await using relayed = await serve({ cam }, { webrtc: { iceServers: [turn] } });

  const direct = await openPeers(await browser.newPage(), `${own.url}/healthz`);
  await direct.play('tcp', own.whep('cam'), { candidates: ' tcp ' });
  expect((await direct.decodes('tcp')).remote.protocol).toBe('tcp');

  const { headers } = await fetch(relayed.whep('cam'), { method: 'OPTIONS' });
  expect(headers.get('link')).toBe(
    `<${turn.urls}>; rel="ice-server"; username="me"; credential="secret"; credential-type="password"`,
  );
  const behindFirewall = await openPeers(await browser.newPage(), `${relayed.url}/healthz`);
  await behindFirewall.play('turn', relayed.whep('cam'), {
    configuration: { iceServers: [turn], iceTransportPolicy: 'relay' },
  });
  expect((await behindFirewall.decodes('turn')).local.relayProtocol).toBe('tcp');
});
