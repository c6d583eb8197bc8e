import { writeFileSync } from 'node:fs';
import { findTool, freePort, launch, temporaryFolder, untilListening } from './processes.ts';
import { until } from './wait.ts';

export const hasMediaMtx = findTool('mediamtx') !== undefined;

const SERVICES = ['api', 'rtsp', 'rtsps', 'rtp', 'srtp', 'rtmp', 'rtmps', 'srt', 'hls', 'webrtc'];

/** A real MediaMTX on loopback with every protocol on. `settings` are added to its configuration. */
export async function startMediaMtx(settings: Record<string, unknown> = {}) {
  const folder = temporaryFolder();
  const ports: Record<string, number> = {};
  for (const name of [...SERVICES, 'media']) ports[name] = await freePort();
  const at = (name: string, plus = 0) => `127.0.0.1:${ports[name] + plus}`;
  const addresses = Object.fromEntries(SERVICES.map((name) => [`${name}Address`, at(name)]));
  const configuration = {
    ...addresses,
    api: true,
    rtcpAddress: at('rtp', 1),
    srtcpAddress: at('srtp', 1),
    rtspTransports: ['tcp', 'udp'],
    hlsVariant: 'mpegts',
    webrtcLocalUDPAddress: at('media'),
    webrtcIPsFromInterfaces: false,
    webrtcAdditionalHosts: ['127.0.0.1'],
    paths: { all_others: {} },
    ...settings,
  };
  writeFileSync(folder.file('mediamtx.yml'), JSON.stringify(configuration));
  const api = async (path: string) => (await fetch(`http://${at('api')}/v3/${path}`)).json();

  const mediamtx = {
    ports,
    api,
    process: undefined as unknown as ReturnType<typeof launch>,
    rtsp: (path: string) => `rtsp://${at('rtsp')}/${path}`,
    async start() {
      mediamtx.process = launch('mediamtx', [folder.file('mediamtx.yml')], { cwd: folder.path });
      await untilListening(ports.api);
    },
    stop: () => mediamtx.process.stop(),
    /** Plays a clip in a loop to a path, as a camera would, and resolves when it can be read. */
    async camera(path: string, clip: string) {
      const output = ['-c', 'copy', '-muxdelay', '0.01', '-f', 'rtsp', '-rtsp_transport', 'tcp', mediamtx.rtsp(path)];
      const ffmpeg = launch('ffmpeg', ['-v', 'error', '-re', '-stream_loop', '-1', '-i', clip, ...output]);
      await until(`the camera ${path}`, async () => (await api(`paths/get/${path}`)).ready);
      return ffmpeg;
    },
    async [Symbol.asyncDispose]() {
      await mediamtx.stop();
      folder.remove();
    },
  };
  await mediamtx.start();
  return mediamtx;
}
