import serveStatic from '@fastify/static';
import fastify, { type FastifyBaseLogger } from 'fastify';
import { createRequire } from 'node:module';
import { type AddressInfo, isIPv6 } from 'node:net';
import { dirname } from 'node:path';
import { type Logger, pino } from 'pino';
import type { EngineOptions } from '../pipeline/engines/engine.ts';
import { InputError } from '../pipeline/input-error.ts';
import { controlChannel } from './control/channel.ts';
import { StreamRegistry } from './streams/registry.ts';
import type { StreamSettings } from './streams/stream.ts';
import { MediaNetwork, type WebRtcOptions } from './webrtc/network.ts';
import { webRtcRoutes } from './webrtc/routes.ts';

export interface ServerOptions {
  /** Default: 127.0.0.1. */
  readonly host?: string;
  /** Default: 8080. 0 takes any free port. */
  readonly port?: number;
  readonly streams?: Readonly<Record<string, StreamSettings>>;
  readonly engine?: EngineOptions;
  readonly webrtc?: WebRtcOptions;
  /** Seconds that a stream goes on encoding after its last viewer has left. Default: 5. */
  readonly lingerSeconds?: number;
  /** Default: silent. */
  readonly log?: Logger;
}

export interface Server extends AsyncDisposable {
  /** The page's address, without a closing slash. */
  readonly url: string;
  readonly streams: StreamRegistry;
  close(): Promise<void>;
}

/** Resolves when every stream's process runs and the server listens. Users' faults reject with an `InputError`. */
export async function startServer(options: ServerOptions = {}): Promise<Server> {
  const { host = '127.0.0.1', port = 8080, engine = {}, lingerSeconds, log = pino({ enabled: false }) } = options;
  const streams = new StreamRegistry({ log, engine, lingerSeconds });
  const loggerInstance: FastifyBaseLogger = log.child({}, { level: log.level === 'silent' ? 'silent' : 'error' });
  const app = fastify({ loggerInstance, forceCloseConnections: true });
  let network: MediaNetwork | undefined;
  let closing: Promise<void> | undefined;
  const close = (): Promise<void> =>
    (closing ??= (async () => {
      await app.close();
      await Promise.all([streams.close(), network?.close()]);
    })());

  try {
    network = await MediaNetwork.open(host, { ...options.webrtc, port: options.webrtc?.port ?? port });
    await Promise.all(Object.entries(options.streams ?? {}).map(([name, settings]) => streams.set(name, settings)));
    app.get('/healthz', () => 'ok');
    app.register(webRtcRoutes, { streams, network });
    app.register(controlChannel, { streams });
    app.register(serveStatic, { root: dirname(createRequire(import.meta.url).resolve('#dist/client/index.html')) });
    await app.listen({ host, port });
  } catch (error) {
    await close();
    throw explainListening(error as Error);
  }
  const shown = ['0.0.0.0', '::'].includes(host) ? 'localhost' : isIPv6(host) ? `[${host}]` : host;
  const url = `http://${shown}:${(app.server.address() as AddressInfo).port}`;
  return { url, streams, close, [Symbol.asyncDispose]: close };
}

function explainListening(error: Error & { code?: string; address?: string; port?: number }): Error {
  const reasons: Record<string, string> = {
    EADDRINUSE: `port ${error.port} is already in use on ${error.address}`,
    EADDRNOTAVAIL: `${error.address} is not an address of this machine`,
    EACCES: `this user may not listen on port ${error.port}`,
  };
  return error.address && error.code && error.code in reasons ? new InputError(reasons[error.code]) : error;
}
