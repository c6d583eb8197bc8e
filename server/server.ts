import serveStatic from '@fastify/static';
import type { FastifyInstance } from 'fastify';
import { type AddressInfo, isIPv6 } from 'node:net';
import type { Server as TlsServer } from 'node:tls';
import { type Logger, pino } from 'pino';
import type { EngineOptions } from '../pipeline/engines/engine.ts';
import { InputError } from '../pipeline/input-error.ts';
import { grant, guard } from './access/guard.ts';
import { isLoopback } from './access/other-sites.ts';
import { generateToken } from './access/tokens.ts';
import { createApp } from './http/app.ts';
import { apiRoutes, describeRoutes } from './http/routes.ts';
import { ConfigFile } from './config/config-file.ts';
import { overrideConfig } from './config/override.ts';
import type { SettingsInput } from './config/schema.ts';
import type { StreamEntry } from './config/stream-entry.ts';
import { controlChannel } from './http/control/channel.ts';
import { metricsRoutes } from './http/metrics-routes.ts';
import { PAGE_FOLDER, pageRoutes } from './http/page.ts';
import { Service } from './service.ts';
import type { StreamRegistry } from './streams/registry.ts';
import { followRenewals, readCertificate } from './http/tls.ts';
import { MediaNetwork } from './webrtc/network.ts';
import { webRtcRoutes } from './webrtc/routes.ts';

/** The config file's settings, under the same names. Those that are given here override the file's. */
export interface ServerOptions extends Omit<SettingsInput, 'engine' | 'logLevel'> {
  /** A config file to follow and to save to. */
  readonly config?: string | ConfigFile;
  /** Streams beside the config file's. */
  readonly streams?: Readonly<Record<string, StreamEntry>>;
  /** What the config file's streams have unless they say otherwise. */
  readonly defaults?: Partial<StreamEntry>;
  readonly engine?: EngineOptions;
  /** Seconds that a stream goes on encoding after its last viewer has left. Default: 5. */
  readonly lingerSeconds?: number;
  /** Default: silent. */
  readonly log?: Logger;
}

export interface Server extends AsyncDisposable {
  /** The page's address on this machine, without a closing slash. */
  readonly url: string;
  /** The admin token, if one was needed and none was given. */
  readonly generatedToken?: string;
  readonly streams: StreamRegistry;
  readonly service: Service;
  close(): Promise<void>;
}

/** Resolves when every stream's process runs and the server listens. Users' faults reject with an `InputError`. */
export async function startServer(options: ServerOptions = {}): Promise<Server> {
  const {
    config: given,
    streams = {},
    defaults,
    engine = {},
    lingerSeconds,
    log = pino({ enabled: false }),
    ...rest
  } = options;
  const file = typeof given === 'string' ? await ConfigFile.open(given) : given;
  const overrides = { ...rest, engine: engine.engine };
  const config = overrideConfig(file?.initial, overrides);
  const { host, port, tls, publicUrl, webrtc } = config;
  const prefix = publicUrl ? new URL(publicUrl).pathname.replace(/\/+$/, '') : '';
  const app = createApp({ log, prefix, https: tls && (await readCertificate(tls)) });
  let network: MediaNetwork | undefined;
  let service: Service | undefined;
  let closing: Promise<void> | undefined;
  const close = (): Promise<void> =>
    (closing ??= (async () => {
      service?.seats[Symbol.dispose]();
      await app.close();
      await Promise.all([service?.close(), network?.close()]);
    })());

  try {
    network = await MediaNetwork.open(host, { ...webrtc, port: webrtc.port ?? port });
    const reachable = !isLoopback(network.host) || publicUrl !== undefined || config.tokens.length > 0;
    const generatedToken = reachable && !config.token ? generateToken() : undefined;
    service = new Service(config, {
      log,
      file,
      streams,
      defaults,
      lingerSeconds,
      engine: { ...engine, engine: config.engine },
      fallbackToken: generatedToken,
      override: (next) => overrideConfig(next, overrides),
    });
    await addRoutes(app, service, network, prefix);
    await service.start();
    await app.listen({ host: network.host, port });
    if (tls) followRenewals(app.server as unknown as TlsServer, tls, log);
    const shown = ['0.0.0.0', '::'].includes(host) ? 'localhost' : isIPv6(host) ? `[${host}]` : host;
    const url = `${tls ? 'https' : 'http'}://${shown}:${(app.server.address() as AddressInfo).port}`;
    return { url, generatedToken, streams: service.streams, service, close, [Symbol.asyncDispose]: close };
  } catch (error) {
    await close();
    throw explainListening(error as Error);
  }
}

/** A route is for admins alone unless it says otherwise. */
async function addRoutes(app: FastifyInstance, service: Service, network: MediaNetwork, prefix: string): Promise<void> {
  const { streams } = service;
  await guard(app, service);
  await describeRoutes(app, prefix);
  await app.register(serveStatic, { root: PAGE_FOLDER, serve: false });
  metricsRoutes(app, service);
  app.get(
    '/healthz',
    { config: { access: 'open' }, schema: { summary: 'Answers while the server runs', security: [] } },
    () => 'ok',
  );
  pageRoutes(app, service, prefix);
  app.register(apiRoutes, { service });

  app.register(async (scope) => {
    grant(scope, (url) => (url.endsWith(':session') ? 'open' : url.startsWith('/whep') ? 'view' : 'publish'));
    await scope.register(webRtcRoutes, {
      streams,
      network,
      admit: (request, protocol, end) => request.takeSeat(protocol === 'whep' ? 'viewers' : 'publishers', end),
    });
  });

  app.register(async (scope) => {
    scope.addHook('preHandler', async (request) => {
      const { socket } = request;
      if (request.ws && !socket.destroyed)
        socket.once(
          'close',
          request.takeSeat('pages', () => socket.destroy()),
        );
    });
    await scope.register(controlChannel, { service });
  });
}

function explainListening(error: Error & { code?: string; address?: string; port?: number }): Error {
  const reasons: Record<string, string> = {
    EADDRINUSE: `port ${error.port} is already in use on ${error.address}`,
    EADDRNOTAVAIL: `${error.address} is not an address of this machine`,
    EACCES: `this user may not listen on port ${error.port}`,
  };
  return error.address && error.code && error.code in reasons ? new InputError(reasons[error.code]) : error;
}
