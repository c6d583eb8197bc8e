import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { findTool, freePort, launch, temporaryFolder, untilListening } from './processes.ts';
import { until } from './wait.ts';

export const hasMediaMtx = findTool('mediamtx') !== undefined;

/** A real MediaMTX on loopback with every protocol on. `settings` are added to its configuration. */
export async function startMediaMtx(settings: Record<string, unknown> = {}) {
  const folder = temporaryFolder();
  const ports: Record<string, number> = {};
  for (const name of ['api', 'rtsp', 'rtsps', 'rtp', 'srtp', 'rtmp', 'srt', 'hls', 'webrtc', 'media'])
    ports[name] = await freePort();
  const at = (name: string, plus = 0) => `127.0.0.1:${ports[name] + plus}`;
  const [key, certificate] = [folder.file('key.pem'), folder.file('certificate.pem')];
  const subject = ['-subj', '/CN=localhost', '-addext', 'subjectAltName=DNS:localhost,IP:127.0.0.1'];
  const ellipticKey = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', key];
  execFileSync('openssl', ['req', '-x509', ...ellipticKey, ...subject, '-out', certificate], { stdio: 'ignore' });
  const addresses = Object.fromEntries(
    ['api', 'rtsp', 'rtsps', 'rtp', 'srtp', 'rtmp', 'srt', 'hls', 'webrtc'].map((name) => [`${name}Address`, at(name)]),
  );
  const configuration = {
    ...addresses,
    api: true,
    rtcpAddress: at('rtp', 1),
    srtcpAddress: at('srtp', 1),
    rtspTransports: ['tcp', 'udp'],
    rtspEncryption: 'optional',
    rtspServerKey: key,
    rtspServerCert: certificate,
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
    certificate,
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
