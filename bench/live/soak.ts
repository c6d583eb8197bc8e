/** Viewers come and go and the camera is cut every minute, while one viewer stays and reads the delay. */
import { QUICK_H264 } from '../../test/support/clips.ts';
import { startMediaMtx } from '../../test/support/mediamtx.ts';
import { launch } from '../../test/support/processes.ts';
import { whepClient } from '../../test/support/whep-client.ts';
import { clockCamera, readClock } from './clock-camera.ts';
import { descriptors, imenhance, openBrowser, quantile, sleep, udpPorts } from './rig.ts';
import { megabytes, withDescendants } from './usage.ts';

const MINUTES = Number(process.env.MINUTES ?? 30);

export async function soak() {
  using camera = await clockCamera({ width: 320, height: 180 });
  await using mediamtx = await startMediaMtx({ hls: false });
  await using relay = await imenhance(mediamtx.rtsp('cam'));
  await using browser = await openBrowser(relay);
  // With sound, the browser would choose the delay.
  await browser.play('viewer', relay.whep, { kinds: ['video'] });
  await browser.page.evaluate(readClock('viewer'));
  console.log('minute  delay ms  server MB  pipeline MB  descriptors  UDP ports  viewers served');
  let served = 0;
  for (let minute = 1; minute <= MINUTES; minute++) {
    const end = sleep(56.5);
    const sound = ['-f', 'lavfi', '-i', 'sine', '-shortest', '-c:a', 'aac', '-muxdelay', '0.01'];
    const output = [...QUICK_H264, '-g', '30', '-f', 'rtsp', '-rtsp_transport', 'tcp', mediamtx.rtsp('cam')];
    const feeder = launch('ffmpeg', ['-v', 'error', '-i', camera.url, ...sound, ...output]);
    // Of every three viewers, one leaves politely, one vanishes and one never connects.
    for (let visit = 0; visit < 15; visit++) {
      const viewer = await whepClient(relay.whep, { connect: visit % 3 !== 2 });
      await sleep(2);
      if (viewer.counts.frames > 0) served++;
      if (visit % 3 === 1) await viewer.connection.iceTransports[0].connection.close();
      await (visit % 3 === 0 ? viewer[Symbol.asyncDispose]() : viewer.connection.close());
    }
    await browser.frames('viewer');
    await end;
    const delay = quantile(
      (await browser.frames('viewer')).map((frame) => frame.delay!),
      0.5,
    );
    const pids = withDescendants(relay.pids);
    const row = [
      minute,
      delay,
      megabytes(relay.pids),
      megabytes(pids.slice(1)),
      descriptors(pids),
      udpPorts(pids),
      served,
    ];
    console.log(row.map((cell, i) => String(cell).padStart([6, 10, 11, 13, 13, 11, 16][i])).join(''));
    await feeder.stop();
    await sleep(3);
  }
}
