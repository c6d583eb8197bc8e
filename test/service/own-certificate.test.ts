import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, statSync } from 'node:fs';
import { get } from 'node:https';
import { connect } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { pino } from 'pino';
import { afterEach, expect, test, vi } from 'vitest';
import { ownCertificate } from '../../server/http/own-certificate.ts';
import { StateFolder } from '../../server/state/state-folder.ts';
import { temporaryFolder } from '../support/processes.ts';
import { until } from '../support/wait.ts';
import { serveIn } from './service.ts';

const DAY_MS = 86_400_000;
const args = ['--config', 'imenhance.yaml'];
afterEach(() => void vi.useRealTimers());

test('off loopback one port answers HTTP and TLS, with the certificate whose fingerprint is printed', async () => {
  using folder = temporaryFolder();
  const config = { host: '0.0.0.0', webrtc: { announce: ['127.0.0.2'] }, limits: { stallSeconds: 2 } };
  await using server = await serveIn(folder, { config, args });
  const port = Number(new URL(server.url).port);
  expect(server.stdout).toContain(`  or https://127.0.0.2:${port}/#token=${server.token}\n`);
  expect(statSync(folder.file('imenhance.state/certificate.json')).mode & 0o777).toBe(0o600);
  const ca = readFileSync(folder.file('imenhance.state/certificate.pem'));
  const { fingerprint256 } = new X509Certificate(ca);
  expect(server.stdout).toContain(fingerprint256);
  for (const host of ['127.0.0.2', 'localhost']) {
    const [response] = await once(get(`https://${host}:${port}/metrics`, { ca, headers: server.headers }), 'response');
    expect(response.resume().statusCode).toBe(200);
  }
  expect(await server.status('GET', '/metrics')).toBe(200);

  // Silence, half a request, a broken handshake, and a caller that leaves at once.
  const closed = ['', 'GET /healthz HT', '\x16not TLS at all', undefined].map((bytes) => {
    const socket = connect(port, '127.0.0.1').on('error', () => {});
    if (bytes === undefined) socket.end();
    else socket.write(bytes);
    return new Promise((resolve) => socket.resume().on('close', resolve));
  });
  await Promise.all(closed);
  await server.stop('SIGKILL');

  await using again = await serveIn(folder, { args });
  expect(again.stdout).toContain(fingerprint256);
});

test('on loopback no certificate is made, and TLS is turned away', async () => {
  using folder = temporaryFolder();
  await using server = await serveIn(folder, { config: {}, args });
  expect(server.stdout).not.toMatch(/https|fingerprint/);
  await once(connectTls(Number(new URL(server.url).port), '127.0.0.1'), 'error');
  expect(await server.status('GET', '/metrics')).toBe(200);
});

test('the certificate is renewed only for a new address, its end or a clock that was wrong', async () => {
  using folder = temporaryFolder();
  const open = (...hosts: string[]) => ownCertificate(StateFolder.at(folder.path), hosts, pino({ enabled: false }));
  const at = async (...hosts: string[]) => {
    using certificate = await open(...hosts);
    return new X509Certificate(certificate.pair.cert);
  };
  const home = await at('192.0.2.1', 'Küche.example');
  expect(home.checkHost('xn--kche-0ra.example', { subject: 'never' })).toBeDefined();
  // Apple's systems refuse a certificate without this use, or one that lasts longer.
  expect(home.keyUsage).toEqual(['1.3.6.1.5.5.7.3.1']);
  expect(Number(home.validToDate) - Number(home.validFromDate)).toBeLessThanOrEqual(825 * DAY_MS);
  const office = await at('198.51.100.1', '2001:db8::1');
  expect(['192.0.2.1', '198.51.100.1', '2001:db8::1'].every((each) => office.checkIP(each))).toBe(true);
  expect((await at('192.0.2.1')).fingerprint256).toBe(office.fingerprint256);

  vi.useFakeTimers({ toFake: ['Date', 'setInterval', 'clearInterval'] });
  using running = await open('192.0.2.1');
  vi.setSystemTime(Number(office.validToDate) - 10 * DAY_MS);
  vi.advanceTimersToNextTimer();
  await until('a renewal', () => running.fingerprint !== office.fingerprint256);
  expect((await at()).fingerprint256).toBe(running.fingerprint);
  vi.useRealTimers();
  expect(Number((await at()).validFromDate)).toBeLessThan(Date.now());
});
