/** The two relays under test, the camera that feeds them, and ways to measure them. */
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import type { StunProtocol } from 'werift';
import { rendition } from '../../dist/pipeline/live/outputs/renditions.js';
import { launchChromium } from '../../test/support/browser.ts';
import { startMediaMtx } from '../../test/support/mediamtx.ts';
import { openPeers } from '../../test/support/peers.ts';
import { freePort, launch, temporaryFolder } from '../../test/support/processes.ts';
import { serveCli } from '../../test/support/server.ts';
import { until } from '../../test/support/wait.ts';
import { whepClient } from '../../test/support/whep-client.ts';

export const HD = { width: 1280, height: 720 };
export const FULL_HD = { width: 1920, height: 1080 };
type Size = typeof HD;

export const sleep = (seconds: number) => setTimeout(seconds * 1000);
export const mean = (values: number[]) => values.reduce((sum, value) => sum + value, 0) / values.length;
export const quantile = (values: number[], share: number) =>
  values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1];

export interface Relay extends AsyncDisposable {
  whep: string;
  /** A page on the endpoint's origin. */
  blank: string;
  mediaPort: number;
  pids: number[];
  /** The process that talks to viewers. */
  sender: number;
  /** The longest that a new viewer can be made to wait for a keyframe. */
  keyframeSeconds: number;
}

export async function imenhance(source: string, _size?: Size, ...args: string[]): Promise<Relay> {
  const mediaPort = await freePort();
  const server = await serveCli([
    `cam=${source}`,
    '--preset',
    'classic',
    '--always-on',
    '--udp-port',
    `${mediaPort}`,
    ...args,
  ]);
  const stop = server[Symbol.asyncDispose];
  return {
    whep: `${server.url}/whep/cam`,
    blank: `${server.url}/healthz`,
    mediaPort,
    pids: [server.pid],
    sender: server.pid,
    keyframeSeconds: 0.2,
    [Symbol.asyncDispose]: stop,
  };
}

/** ffmpeg's nearest filters and our encoder settings, with every low-delay option, into MediaMTX. */
export async function ffmpegAndMediaMtx(source: string, size: Size): Promise<Relay> {
  const mediamtx = await startMediaMtx({ hls: false });
  const { bitrate } = rendition(size, 0);
  const input = `-v error -fflags nobuffer -flags low_delay -analyzeduration 500000 -fpsprobesize 0 -thread_type slice`;
  const transport = source.startsWith('rtsp') ? '-rtsp_transport tcp ' : '';
  const filters = '-vf normalize=independence=0,unsharp,gblur -pix_fmt yuv420p -vsync passthrough';
  const encoder = `-c:v libx264 -preset ultrafast -tune zerolatency -g 60 -crf 21 -maxrate ${bitrate} -bufsize ${Math.round(bitrate * 0.3)}`;
  const line = `${input} ${transport}-i ${source} ${filters} ${encoder} -c:a libopus -f rtsp -rtsp_transport tcp ${mediamtx.rtsp('cam')}`;
  const ffmpeg = launch('ffmpeg', line.split(' '));
  await until('ffmpeg to publish', async () => (await mediamtx.api('paths/get/cam')).ready);
  const origin = `http://127.0.0.1:${mediamtx.ports.webrtc}`;
  return {
    whep: `${origin}/cam/whep`,
    blank: `${origin}/cam/reader.js`,
    mediaPort: mediamtx.ports.media,
    pids: [ffmpeg.pid, mediamtx.process.pid],
    sender: mediamtx.process.pid,
    keyframeSeconds: 2,
    [Symbol.asyncDispose]: async () => void (await Promise.all([ffmpeg.stop(), mediamtx[Symbol.asyncDispose]()])),
  };
}

/** An RTSP camera: MediaMTX, fed a clip in a loop. */
export async function rtspCamera(writeClip: (path: string) => Promise<string>) {
  const folder = temporaryFolder();
  const clip = await writeClip(folder.file('clip.mp4'));
  const mediamtx = await startMediaMtx({ hls: false });
  let feeder = await mediamtx.camera('cam', clip);
  const cut = () => Promise.all([feeder.stop(), mediamtx.stop()]);
  return {
    url: mediamtx.rtsp('cam'),
    cut,
    async restore() {
      await mediamtx.start();
      feeder = await mediamtx.camera('cam', clip);
    },
    async [Symbol.asyncDispose]() {
      await cut();
      await mediamtx[Symbol.asyncDispose]();
      folder.remove();
    },
  };
}

export async function openBrowser(relay: Relay) {
  const browser = await launchChromium();
  const page = await browser.newPage();
  return { ...(await openPeers(page, relay.blank)), page, [Symbol.asyncDispose]: () => browser.close() };
}

/** Viewers that cost the machine little: WHEP clients inside one MediaMTX. */
export async function crowdOf(count: number, relay: Relay) {
  const paths = Array.from({ length: count }, (_, i) => [`viewer${i}`, { source: relay.whep.replace('http', 'whep') }]);
  const mediamtx = await startMediaMtx({ hls: false, paths: Object.fromEntries(paths) });
  const bytes = async (): Promise<number[]> =>
    (await mediamtx.api('paths/list')).items.map((path) => path.bytesReceived);
  await until('every viewer', async () => (await bytes()).every((received) => received > 0));
  return { bytes, [Symbol.asyncDispose]: mediamtx[Symbol.asyncDispose] };
}

/** Viewers that cost still less: once connected they count their packets' bytes, and neither decrypt nor give feedback. */
export async function lightCrowdOf(count: number, relay: Relay) {
  const viewers: Awaited<ReturnType<typeof whepClient>>[] = [];
  const received = Array.from({ length: count }, () => 0);
  for (let index = 0; index < count; index++) {
    const viewer = await whepClient(relay.whep);
    viewers.push(viewer);
    await until('a viewer to connect', () => viewer.connection.connectionState === 'connected');
    const { transport } = viewer.connection.iceTransports[0].connection.nominated!.protocol as StunProtocol;
    const { onData } = transport;
    transport.socket.setRecvBufferSize(1 << 20);
    transport.onData = (data, from) => (data[0] >= 128 ? void (received[index] += data.length) : onData(data, from));
  }
  return {
    bytes: async () => [...received],
    [Symbol.asyncDispose]: async () => void (await Promise.all(viewers.map((viewer) => viewer[Symbol.asyncDispose]()))),
  };
}

export function descriptors(pids: number[]) {
  return pids.reduce((sum, pid) => sum + readdirSync(`/proc/${pid}/fd`).length, 0);
}

/** Every UDP socket of these processes. */
export function udpPorts(pids: number[]) {
  const inodes = ['udp', 'udp6']
    .flatMap((table) => readFileSync(`/proc/net/${table}`, 'utf8').split('\n'))
    .map((line) => line.trim().split(/\s+/)[9]);
  const links = pids.flatMap((pid) =>
    readdirSync(`/proc/${pid}/fdinfo`).map((fd) => readFileSync(`/proc/${pid}/fdinfo/${fd}`, 'utf8')),
  );
  return links.filter((info) => inodes.includes(/^ino:\s*(\d+)/m.exec(info)?.[1] ?? '-')).length;
}
