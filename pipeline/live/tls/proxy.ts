/** An HTTP proxy for FFmpeg. It ends FFmpeg's TLS on loopback, and makes the real connection itself. */
import { generateKeyPairSync, randomUUID, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, request, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { type Duplex, pipeline } from 'node:stream';
import { createSecureContext, type SecureContext, TLSSocket } from 'node:tls';
import { connectTrusted, explainConnecting } from './certificate.ts';
import type { Cause } from '../protocol.ts';

/** The terms of the connections to one source or target. */
export interface Passage {
  readonly fingerprint?: string;
  onFault(cause: Cause): void;
  /** Set once a certificate has been accepted. */
  used: boolean;
}

const LOGIN = `ffmpeg:${randomUUID()}`;
const CHALLENGE = 'Basic realm="imenhance"';

/** Listens until the process ends. Resolves to the proxy's URL. */
export async function listen(passage: () => Passage): Promise<string> {
  const identity = namelessIdentity();
  const server = createServer(forward).unref();
  server.on('connect', (asked: IncomingMessage, socket: Duplex) => void tunnel(asked, socket, passage(), identity));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `http://${LOGIN}@127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** Other users of this machine can reach the port too. */
function isOurs({ headers }: IncomingMessage): boolean {
  return headers['proxy-authorization'] === `Basic ${btoa(LOGIN)}`;
}

async function tunnel(
  asked: IncomingMessage,
  socket: Duplex,
  passage: Passage,
  secureContext: SecureContext,
): Promise<void> {
  const gone = new AbortController();
  const leave = (): void => gone.abort();
  socket.on('error', leave).on('end', leave);
  if (!isOurs(asked)) return void socket.end(`HTTP/1.1 407 Login\r\nProxy-Authenticate: ${CHALLENGE}\r\n\r\n`);
  try {
    const far = await connectTrusted(new URL(`https://${asked.url}`), passage.fingerprint, gone.signal);
    passage.used = true;
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    const near = new TLSSocket(socket, { isServer: true, secureContext });
    near.pipe(far).pipe(near);
    // When the server hangs up, FFmpeg still gets all that it sent.
    far.on('error', leave).on('close', () => near.destroySoon());
    near.on('error', leave).on('close', () => far.destroy());
  } catch (error) {
    if (!gone.signal.aborted) passage.onFault(explainConnecting(error as Error));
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
