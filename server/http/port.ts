import type { FastifyInstance } from 'fastify';
import type { Socket } from 'node:net';
import { createServer } from 'node:tls';
import { dispatchByFirstBytes, type Handler } from './first-bytes.ts';
import type { Certificate } from './tls.ts';

/** The first byte of a TLS handshake record. No method of HTTP starts with it. */
const TLS_HANDSHAKE = 0x16;
/** A handshake is two round trips, so this is ample on any link. */
const HANDSHAKE_MS = 20_000;

export interface PortOptions {
  /** With one, the port answers TLS. */
  readonly certificate?: Certificate;
  /** Whether it answers HTTP without TLS. */
  readonly plain: boolean;
  /** How long a connection may stay silent before its first request is in. */
  readonly waitMs: () => number;
}

/** Decides what the app's one TCP port speaks. Call it before the app listens. */
export function sharePort(app: FastifyInstance, { certificate, plain, waitMs }: PortOptions): void {
  const drop: Handler = (socket) => void socket.destroy();
  const tls = createServer({ ...certificate?.pair, ALPNProtocols: ['http/1.1'], handshakeTimeout: HANDSHAKE_MS });
  tls.on('tlsClientError', (_error, socket) => drop(socket));
  certificate?.on('renewal', () => tls.setSecureContext(certificate.pair));

  // The HTTP server closes a socket that times out, unless a request is under way to decide otherwise.
  const http: Handler = (socket) => ownHandler(socket.setTimeout(waitMs()));
  const ownHandler = dispatchByFirstBytes(app.server, waitMs, ([first]) => {
    if (first === TLS_HANDSHAKE) return certificate ? (socket) => tls.emit('connection', socket) : drop;
    return plain ? http : drop;
  });
  tls.on('secureConnection', http);

  // The HTTP server knows only the connections that were handed to it, and would wait for the others.
  const sockets = new Set<Socket>();
  app.server.on('connection', (socket) => sockets.add(socket.once('close', () => sockets.delete(socket))));
  app.addHook('preClose', async () => sockets.forEach(drop));
}
