/**
 * Checks the certificate behind each TLS connection that FFmpeg makes in this process.
 *
 * FFmpeg's own check will not do. It accepts any name when the host is an IP address, leaves HLS segments out, has no
 * roots in node-av's build, and gives no reason for a refusal. But it opens every TLS connection through the proxy in
 * `http_proxy`. So this is that proxy: it makes the real connection, and ends FFmpeg's here on loopback.
 */
import { generateKeyPairSync, randomUUID, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, request, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { type Duplex, pipeline } from 'node:stream';
import { createSecureContext, type SecureContext, TLSSocket } from 'node:tls';
import { connectTrusted } from './certificate.ts';
import { type NetworkSource, usesTls } from './source.ts';

const LOGIN = `ffmpeg:${randomUUID()}`;
const CHALLENGE = 'Basic realm="imenhance"';

/** The environment belongs to the process, so there is one gate. A process has one source or one target. */
let gate: Promise<void> | undefined;
let passage: { readonly fingerprint?: string; onFault(error: Error): void };
let passed = 0;

/**
 * Runs `open`, in which FFmpeg connects to the address. Until the next call, `onFault` gets the reason for each TLS
 * connection that was not made, before FFmpeg fails without one.
 */
export async function throughGate<T>(
  address: NetworkSource,
  onFault: (error: Error) => void,
  open: () => Promise<T>,
): Promise<T> {
  if (!usesTls(address)) return open();
  passage = { fingerprint: address.fingerprint, onFault };
  await (gate ??= listen());
  const before = passed;
  const opened = await open();
  if (passed === before) throw new Error('FFmpeg ignored http_proxy, so no certificate can be checked');
  return opened;
}

async function listen(): Promise<void> {
  const secureContext = namelessIdentity();
  const server = createServer(forward).unref();
  server.on('connect', (asked: IncomingMessage, socket: Duplex) => void tunnel(asked, socket, secureContext));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  process.env.http_proxy = `http://${LOGIN}@127.0.0.1:${(server.address() as AddressInfo).port}`;
  delete process.env.no_proxy;
}

/** Other users of this machine can reach the port too. */
function isOurs({ headers }: IncomingMessage): boolean {
  return headers['proxy-authorization'] === `Basic ${btoa(LOGIN)}`;
}

async function tunnel(asked: IncomingMessage, socket: Duplex, secureContext: SecureContext): Promise<void> {
  const { fingerprint, onFault } = passage;
  const gone = new AbortController();
  const leave = (): void => gone.abort();
  socket.on('error', leave).on('end', leave);
  if (!isOurs(asked)) return void socket.end(`HTTP/1.1 407 Login\r\nProxy-Authenticate: ${CHALLENGE}\r\n\r\n`);
  try {
    const far = await connectTrusted(new URL(`https://${asked.url}`), fingerprint, gone.signal);
    passed++;
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    const near = new TLSSocket(socket, { isServer: true, secureContext });
    pipeline(near, far, near, () => {});
  } catch (error) {
    if (!gone.signal.aborted) onFault(error as Error);
    socket.destroy();
  }
}

/** A plain `http://` request, to which a trusted server has referred FFmpeg. */
function forward(asked: IncomingMessage, response: ServerResponse): void {
  if (!isOurs(asked)) return void response.writeHead(407, { 'proxy-authenticate': CHALLENGE }).end();
  if (URL.parse(asked.url!)?.protocol !== 'http:') return void response.destroy();
  const { 'proxy-authorization': _, ...headers } = asked.headers;
  const onward = request(asked.url!, { headers }, (reply) =>
    pipeline(reply, response.writeHead(reply.statusCode!, reply.headers), () => {}),
  );
  response.on('close', () => onward.destroy());
  onward.on('error', () => response.destroy()).end();
}

/** A new key, in the least that parses as a certificate (RFC 5280, 4.1). Node makes none, and FFmpeg does not look. */
function namelessIdentity(): SecureContext {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const sequence = (...parts: Buffer[]): Buffer => {
    const body = Buffer.concat(parts);
    return Buffer.concat([Buffer.of(0x30, ...(body.length > 127 ? [0x81] : []), body.length), body]);
  };
  const [serial, noSignature] = [Buffer.of(0x02, 1, 1), Buffer.of(0x03, 1, 0)];
  const ecdsaWithSha256 = sequence(Buffer.from('06082a8648ce3d040302', 'hex'));
  const [nobody, time] = [sequence(), Buffer.from('\x17\x0d700101000000Z')];
  const spki = publicKey.export({ type: 'spki', format: 'der' });
  const fields = sequence(serial, ecdsaWithSha256, nobody, sequence(time, time), nobody, spki);
  const cert = new X509Certificate(sequence(fields, ecdsaWithSha256, noSignature)).toString();
  return createSecureContext({ cert, key: privateKey.export({ type: 'pkcs8', format: 'pem' }) });
}
