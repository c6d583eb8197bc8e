import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer as createPlainServer } from 'node:http';
import { createServer } from 'node:https';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { folderWithClip, readConfig, serveIn } from '../service/service.ts';
import { issueCertificate } from '../support/certificates.ts';
import { makeClip } from '../support/clips.ts';
import { hasMediaMtx, startMediaMtx } from '../support/mediamtx.ts';
import { freePort } from '../support/processes.ts';
import { until } from '../support/wait.ts';

/** `trusted` has a certificate for localhost from a known authority. `camera` signs its own, which names no host. */
let folder, certificates, trusted, camera, server;
const running = [];

function startSecure({ key, cert }) {
  const settings = ['rtsp', 'rtmp', 'hls', 'webrtc'].flatMap((name) => [
    [`${name}Encryption`, name.startsWith('rt') ? 'optional' : true],
    [`${name}ServerKey`, key],
    [`${name}ServerCert`, cert],
  ]);
  return startMediaMtx({ ...Object.fromEntries(settings), hlsAlwaysRemux: true });
}

let count = 0;
/** The stream's status once it plays or has failed. */
async function tryOut(source, name = `s${count++}`) {
  await server.json('PUT', `/api/streams/${name}`, { source, preset: 'none', alwaysOn: true });
  const status = await server.waitFor(`/api/streams/${name}`, ({ frames, cause }) => frames > 0 || cause);
  await server.call('DELETE', `/api/streams/${name}`);
  return status;
}
const refusal = (words) => ({ frames: 0, cause: { code: 'untrusted', message: expect.stringContaining(words) } });
const remedyIn = (message) => /#fingerprint=\w+$/.exec(message)[0];

describe.skipIf(!hasMediaMtx).concurrent('certificates', () => {
  beforeAll(async () => {
    folder = await folderWithClip();
    const issuer = issueCertificate(folder.file('authority'));
    certificates = {
      trusted: issueCertificate(folder.file('server'), { names: 'DNS:localhost', issuer }),
      camera: issueCertificate(folder.file('camera')),
    };
    trusted = await startSecure(certificates.trusted);
    camera = await startSecure(certificates.camera);
    // The user's own proxy settings must not switch the check off.
    server = await serveIn(folder, {
      config: {},
      args: ['whip'],
      env: { NODE_EXTRA_CA_CERTS: issuer.cert, no_proxy: '*' },
    });
    running.push(server, trusted, camera);
    for (const each of [trusted, camera]) running.push(await each.camera('cam', folder.file('clip.mp4')));
  });
  afterAll(async () => {
    await Promise.all(running.map((each) => each[Symbol.asyncDispose]()));
    folder.remove();
  });

  test.each([
    ['rtsps', 'rtsps', 'cam'],
    ['rtmps', 'rtmps', 'cam'],
    ['https', 'hls', 'cam/index.m3u8'],
  ])("a self-signed %s camera is refused, and plays with the error's remedy", async (scheme, port, path) => {
    const url = `${scheme}://127.0.0.1:${camera.ports[port]}/${path}`;
    const refused = await tryOut(url);
    expect(refused).toMatchObject(refusal('is self-signed'));
    expect((await tryOut(url + remedyIn(refused.cause.message))).state).toBe('live');
  });

  test('a trusted certificate is good for its own name alone, and not in place of a fingerprint', async () => {
    const at = (host) => `rtsps://${host}:${trusted.ports.rtsps}/cam`;
    expect((await tryOut(at('localhost'))).state).toBe('live');
    expect(await tryOut(at('127.0.0.1'))).toMatchObject(refusal('for another name or address'));
    const pinned = `${at('localhost')}#fingerprint=${certificates.camera.fingerprint}`;
    expect(await tryOut(pinned)).toMatchObject(refusal('does not have the fingerprint'));
  });

  test('a port that is closed, or speaks no TLS, is named as that', async () => {
    expect((await tryOut(`rtsps://127.0.0.1:${await freePort()}/cam`)).cause.code).toBe('refused');
    expect((await tryOut(`https://127.0.0.1:${camera.ports.api}/`)).cause.message).toContain('does not speak TLS');
  });

  test("a trusted playlist's segments are checked too, and may be plain HTTP", async () => {
    const segment = readFileSync(await makeClip(folder.file('segment.ts')));
    const serveWith = ({ key, cert }, handler) =>
      createServer({ key: readFileSync(key), cert: readFileSync(cert) }, handler);
    const playlist = (url) => `#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n${url}/a.ts\n#EXT-X-ENDLIST\n`;
    const hosts = [
      serveWith(certificates.trusted, ({ url }, response) =>
        response.end(playlist(url === '/plain.m3u8' ? `http://${plain}` : `https://${untrusted}`)),
      ),
      serveWith(certificates.camera, (_, response) => response.end(segment)),
      createPlainServer((_, response) => response.end(segment)),
    ];
    await Promise.all(hosts.map((host) => once(host.listen(0, '127.0.0.1'), 'listening')));
    const [lists, untrusted, plain] = hosts.map((host) => `localhost:${host.address().port}`);
    expect(await tryOut(`https://${lists}/secure.m3u8`)).toMatchObject(refusal('is self-signed'));
    expect((await tryOut(`https://${lists}/plain.m3u8`)).frames).toBeGreaterThan(0);
    for (const host of hosts) host.close();
  });

  test('targets are checked in the same way, and fingerprints are saved', async () => {
    const urls = ({ ports }, host) => [
      `rtsps://${host}:${ports.rtsps}/rtsp`,
      `rtmps://${host}:${ports.rtmps}/rtmp`,
      `https://${host}:${ports.webrtc}/whip/whip`,
    ];
    const arrive = (mediamtx) =>
      Promise.all(
        ['rtsp', 'rtmp', 'whip'].map((path) =>
          until(path, async () => (await mediamtx.api(`paths/get/${path}`)).bytesReceived > 30_000),
        ),
      );
    const pin = `#fingerprint=${certificates.camera.fingerprint.replaceAll(':', '').toLowerCase()}`;
    const source = `rtsps://127.0.0.1:${camera.ports.rtsps}/cam${pin}`;
    const publish = [...urls(camera, '127.0.0.1'), ...urls(trusted, 'localhost')];
    await server.json('PUT', '/api/streams/out', { source, preset: 'none', publish });
    await arrive(trusted);
    const { publishing } = await server.waitFor('/api/streams/out', (info) =>
      info.publishing.slice(0, 3).every(({ error }) => error),
    );
    expect(publishing.slice(0, 3).map(({ error }) => remedyIn(error))).toEqual([pin, pin, pin]);
    await server.json('PUT', '/api/streams/out/publishing', { publish: publish.slice(0, 3).map((url) => url + pin) });
    await arrive(camera);
    await server.json('POST', '/api/streams/out/save');
    expect(readConfig(folder)).toContain(source);
  });
});
