/** Each scenario gives a line of figures for imenhance, and one for ffmpeg with MediaMTX where that can be compared. */
import { makeClip, QUICK_H264 } from '../../test/support/clips.ts';
import { openLink } from '../../test/support/link.ts';
import { startMediaMtx } from '../../test/support/mediamtx.ts';
import { launch } from '../../test/support/processes.ts';
import { until } from '../../test/support/wait.ts';
import { whepClient } from '../../test/support/whep-client.ts';
import { clockCamera, readClock } from './clock-camera.ts';
import { demoClip } from './demo-clip.ts';
import {
  crowdOf,
  ffmpegAndMediaMtx,
  FULL_HD,
  HD,
  imenhance,
  lightCrowdOf,
  mean,
  openBrowser,
  quantile,
  type Relay,
  rtspCamera,
  sleep,
} from './rig.ts';
import { cpuSeconds, megabytes, withDescendants } from './usage.ts';

const RELAYS = { imenhance, 'ffmpeg + MediaMTX': ffmpegAndMediaMtx };

async function compare(title: string, source: string, size: typeof HD, measure: (relay: Relay) => Promise<string>) {
  console.log(title);
  for (const [name, start] of Object.entries(RELAYS)) {
    if (process.env.ONLY && !name.startsWith(process.env.ONLY)) continue;
    await using relay = await start(source, size);
    console.log(`  ${name.padEnd(18)} ${await measure(relay)}`);
  }
}

const demoCamera = (size: typeof HD) => rtspCamera(() => demoClip(size));
const milliseconds = (values: number[]) =>
  `mean ${mean(values).toFixed(0)} ms, p95 ${quantile(values, 0.95).toFixed(0)} ms`;
const longestGap = (times: number[]) => Math.max(...times.slice(1).map((time, i) => time - times[i]));

export async function join() {
  await using camera = await demoCamera(HD);
  await compare('First picture, 720p30, 16 joins', camera.url, HD, async (relay) => {
    await using browser = await openBrowser(relay);
    const times = [];
    for (let round = 0; round <= 16; round++) {
      await browser.play('viewer', relay.whep);
      times.push(await until('a picture', async () => (await browser.stats('viewer')).firstPicture));
      await browser.close('viewer');
      // The last join ended on a keyframe. This spreads the joins evenly over the wait for the next.
      await sleep(((round * 0.618) % 1) * relay.keyframeSeconds);
    }
    return milliseconds(times.slice(1));
  });
}

export async function delay() {
  using camera = await clockCamera(HD);
  const measure = async (relay: Relay) => {
    await using browser = await openBrowser(relay);
    await browser.play('viewer', relay.whep);
    await browser.page.evaluate(readClock('viewer'));
    await browser.decodes('viewer', 90);
    await browser.frames('viewer');
    await sleep(6);
    const delays = (await browser.frames('viewer')).map((frame) => frame.delay!);
    return `median ${quantile(delays, 0.5)} ms, p95 ${quantile(delays, 0.95)} ms, ${delays.length} frames`;
  };
  await compare('Glass to glass, 720p30, raw video over TCP', camera.url, HD, measure);
  await using mediamtx = await startMediaMtx({ hls: false });
  const output = [...QUICK_H264, '-g', '30', '-f', 'rtsp', '-rtsp_transport', 'tcp', mediamtx.rtsp('cam')];
  await using _ = launch('ffmpeg', ['-v', 'error', '-i', camera.url, ...output]);
  await until('the camera', async () => (await mediamtx.api('paths/get/cam')).ready);
  await compare(
    "Glass to glass, 720p30, H.264 over RTSP, with the camera's own encode",
    mediamtx.rtsp('cam'),
    HD,
    measure,
  );
}

async function load(size: typeof HD, viewers: number, gather = crowdOf) {
  await using camera = await demoCamera(size);
  await compare(`${size.height}p30 to ${viewers} viewers`, camera.url, size, async (relay) => {
    await using crowd = await gather(viewers - 1, relay);
    await using counter = await whepClient(relay.whep);
    await until('frames', () => counter.counts.frames > 150);
    const pids = withDescendants(relay.pids);
    const sample = async () => ({
      at: performance.now() / 1000,
      cpu: cpuSeconds(pids),
      sending: cpuSeconds([relay.sender]),
      ...counter.counts,
      each: await crowd.bytes(),
    });
    const before = await sample();
    await sleep(10);
    const after = await sample();
    const rate = (key: 'cpu' | 'sending' | 'frames' | 'bytes') => (after[key] - before[key]) / (after.at - before.at);
    const received = after.each.map((bytes, i) => bytes - before.each[i]);
    return [
      `${(100 * rate('cpu')).toFixed(0)}% of a core (${(100 * rate('sending')).toFixed(0)}% in the WebRTC process)`,
      `${rate('frames').toFixed(1)} fps`,
      `${((1000 * rate('cpu')) / rate('frames')).toFixed(1)} ms of CPU a frame`,
      `${((8 * rate('bytes')) / 1e6).toFixed(1)} Mbit/s`,
      `the worst viewer got ${((100 * Math.min(...received)) / Math.max(...received)).toFixed(0)}% of the best's bytes`,
      `${megabytes(pids)} MB`,
    ].join(', ');
  });
}

export const cpu = () => load(FULL_HD, 10);
export const crowd = () => load(HD, 50, lightCrowdOf);

export async function loss() {
  await using camera = await demoCamera(HD);
  await compare('2% loss each way at 40 ms round trip, 720p30, 20 s', camera.url, HD, async (relay) => {
    await using browser = await openBrowser(relay);
    using link = Object.assign(await openLink(relay.mediaPort), { loss: 0.02, oneWayMs: 20 });
    await browser.play('viewer', relay.whep, { port: link.port, candidates: ' udp ' });
    const before = (await browser.decodes('viewer', 60)).video;
    await browser.frames('viewer');
    await sleep(20);
    const [after, frames] = [(await browser.stats('viewer')).video, await browser.frames('viewer')];
    const rise = (key: string) => after[key] - before[key];
    const gap = longestGap(frames.map(({ at }) => at));
    return `${rise('freezeCount')} freezes, longest gap ${gap} ms, ${(rise('framesDecoded') / 20).toFixed(1)} fps, ${after['frameWidth']} wide`;
  });
}

export async function narrow() {
  await using camera = await demoCamera(HD);
  await compare('A link falls from 10 to 1 Mbit/s for 12 s, 720p30', camera.url, HD, async (relay) => {
    await using browser = await openBrowser(relay);
    using link = Object.assign(await openLink(relay.mediaPort), { bitsPerSecond: 10e6, oneWayMs: 10 });
    await browser.play('poor', relay.whep, { port: link.port, candidates: ' udp ' });
    await browser.play('good', relay.whep);
    await browser.decodes('poor', 90);
    await Promise.all(['poor', 'good'].map(browser.frames));
    const fell = Date.now();
    link.bitsPerSecond = 1e6;
    await sleep(12);
    const poor = await browser.frames('poor');
    const rose = Date.now();
    link.bitsPerSecond = 10e6;
    // Moving means no gap over 250 ms from then on.
    const times = [fell, ...poor.map(({ at }) => at), rose];
    const moving = times.findLast((time, i) => i === 0 || time - times[i - 1] > 250)! - fell;
    const whole = await until('the whole picture', async () =>
      (await browser.frames('poor')).find(({ width }) => width === HD.width),
    );
    const good = await browser.frames('good');
    return [
      `moving again after ${(moving / 1000).toFixed(1)} s (${(poor.length / 12).toFixed(0)} fps, ${poor.at(-1)?.width} wide)`,
      `whole ${((whole.at - rose) / 1000).toFixed(1)} s after the link returns`,
      `the other viewer: at least ${Math.min(...good.map(({ width }) => width))} wide, longest gap ${longestGap(good.map(({ at }) => at))} ms`,
    ].join(', ');
  });
}

export async function outage() {
  await using camera = await demoCamera(HD);
  await using relay = await imenhance(camera.url);
  await using browser = await openBrowser(relay);
  await browser.play('viewer', relay.whep);
  await browser.decodes('viewer');
  // The scene is blue, and the offline card is grey.
  const blue = async () => browser.pixels('viewer').then((pixels) => pixels!.rgb[2] - pixels!.rgb[1] > 10);
  const times = [];
  for (const seconds of [1, 2, 3, 5, 8]) {
    await camera.cut();
    await Promise.all([until('the offline card', async () => !(await blue())), sleep(seconds)]);
    const restored = performance.now();
    await camera.restore();
    await until('the scene', blue);
    times.push(((performance.now() - restored) / 1000).toFixed(1));
  }
  console.log(`From the restart of an RTSP camera with a 2 s GOP to its picture: ${times.join(', ')} s`);
}

export async function sync() {
  const flash = "color=black:size=640x360:rate=30,drawbox=c=white:t=fill:enable='lt(mod(t+0.001,1),0.2)'";
  const beep = "aevalsrc='lt(mod(t,1),0.2)*sin(6283*t)/2':s=48000";
  const inputs = [flash, beep].flatMap((graph) => ['-f', 'lavfi', '-i', graph]);
  await using camera = await rtspCamera((path) =>
    makeClip(path, [...inputs, '-t', '60', ...QUICK_H264, '-g', '30', '-c:a', 'aac']),
  );
  await using relay = await imenhance(camera.url);
  await using browser = await openBrowser(relay);
  await browser.play('viewer', relay.whep, { sound: true });
  await browser.page.evaluate(readClock('viewer'));
  await browser.decodes('viewer');
  await browser.page.evaluate(`{
    const context = new AudioContext({ latencyHint: 0 });
    const analyser = new AnalyserNode(context, { fftSize: 128 });
    context.createMediaStreamSource(peers.all.viewer.video.srcObject).connect(analyser);
    const samples = new Float32Array(128);
    let loudAt = 0;
    globalThis.beeps = [];
    setInterval(() => {
      analyser.getFloatTimeDomainData(samples);
      if (!samples.some((sample) => sample > 0.1)) return;
      if (Date.now() - loudAt > 500) beeps.push(Date.now());
      loudAt = Date.now();
    }, 2);
  }`);
  await sleep(16);
  const frames = (await browser.frames('viewer')) as { at: number; green?: number }[];
  const flashes = frames
    .filter(({ green }, i) => green! > 128 && i > 0 && frames[i - 1].green! < 128)
    .map(({ at }) => at);
  const lags = (await browser.page.evaluate<number[]>('beeps')).flatMap((at) =>
    flashes.map((flashAt) => at - flashAt).filter((lag) => Math.abs(lag) < 500),
  );
  console.log(`Sound after picture in Chromium, AAC over RTSP, each second: ${lags.join(' ')} ms`);
}
