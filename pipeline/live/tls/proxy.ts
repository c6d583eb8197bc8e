/** An HTTP proxy for FFmpeg. It ends FFmpeg's TLS on loopback, and makes the real connection itself. */
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, request, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { type Duplex, pipeline } from 'node:stream';
import { createSecureContext, type SecureContext, TLSSocket } from 'node:tls';
import { connectTrusted, explainConnecting } from './certificate.ts';
import type { Cause } from '../protocol.ts';
import { selfSigned } from './self-signed.ts';

/** The terms of the connections to one source or target. */
export interface Terms {
  readonly fingerprint?: string;
  onFault(cause: Cause): void;
  /** Set once a certificate has been accepted. */
  used: boolean;
}

const LOGIN = `ffmpeg:${randomUUID()}`;
const CHALLENGE = 'Basic realm="imenhance"';

/** Listens until the process ends. Resolves to the proxy's URL. */
export async function listen(terms: () => Terms): Promise<string> {
  const identity = createSecureContext(await selfSigned(['localhost']));
  const server = createServer(forward).unref();
  server.on('connect', (asked: IncomingMessage, socket: Duplex) => void tunnel(asked, socket, terms(), identity));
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
  terms: Terms,
  secureContext: SecureContext,
): Promise<void> {
  const gone = new AbortController();
  const leave = (): void => gone.abort();
  socket.on('error', leave).on('end', leave);
  if (!isOurs(asked)) return void socket.end(`HTTP/1.1 407 Login\r\nProxy-Authenticate: ${CHALLENGE}\r\n\r\n`);
  try {
    const far = await connectTrusted(new URL(`https://${asked.url}`), terms.fingerprint, gone.signal);
    terms.used = true;
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    const near = new TLSSocket(socket, { isServer: true, secureContext });
    near.pipe(far).pipe(near);
    // When the server hangs up, FFmpeg still gets all that it sent.
    far.on('error', leave).on('close', () => near.destroySoon());
    near.on('error', leave).on('close', () => far.destroy());
  } catch (error) {
    if (!gone.signal.aborted) terms.onFault(explainConnecting(error as Error));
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
