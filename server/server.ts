import type { FastifyInstance } from 'fastify';
import type { AddressInfo } from 'node:net';
import { type Logger, pino } from 'pino';
import type { EngineOptions } from '../pipeline/engines/engine.ts';
import { InputError } from '../pipeline/input-error.ts';
import { ownToken } from './access/admin-token.ts';
import { guard } from './access/guard.ts';
import { Links } from './access/links.ts';
import { isLoopback } from './access/other-sites.ts';
import { isWildcard, networkHosts, urlOf } from './http/addresses.ts';
import { createApp } from './http/app.ts';
import { apiRoutes, describeRoutes } from './http/routes.ts';
import { ConfigFile } from './config/config-file.ts';
import { overrideConfig } from './config/override.ts';
import type { Config, SettingsInput } from './config/schema.ts';
import type { Flags } from './config/resolve.ts';
import { controlChannel } from './http/control/channel.ts';
import { metricsRoutes } from './http/metrics-routes.ts';
import { linkRoutes } from './http/link-routes.ts';
import { ownCertificate } from './http/own-certificate.ts';
import { type PageOptions, pageRoutes } from './http/page.ts';
import { sharePort } from './http/port.ts';
import { closeStalled } from './http/stalls.ts';
import { Service } from './service.ts';
import { StateFolder } from './state/state-folder.ts';
import type { StreamRegistry } from './streams/registry.ts';
import { givenCertificate } from './http/tls.ts';
import { MediaNetwork } from './webrtc/network.ts';
import { webRtcRoutes } from './webrtc/routes.ts';

const SILENT = pino({ enabled: false });

/** The config file's settings, under the same names. Those that are given here override the file's. */
export interface ServerOptions extends Omit<SettingsInput, 'engine' | 'logLevel' | 'token'>, Flags {
  /** The admin token. Default: one that the server makes. `false` asks for none, which only a loopback host allows. */
  readonly token?: string | false;
  /** A config file to follow and to save to. */
  readonly config?: string | ConfigFile;
  /** The folder for what the server keeps. Default: beside the config file, or else a temporary one. */
  readonly state?: string;
  readonly engine?: EngineOptions;
  /** Seconds that a stream goes on encoding after its last viewer has left. Default: 5. */
  readonly lingerSeconds?: number;
  /** Default: silent. */
  readonly log?: Logger;
}

export interface Server extends AsyncDisposable {
  /** The page's address on this machine, without a closing slash. */
  readonly url: string;
  /** The admin token, unless the server was started without one. */
  readonly token: string | undefined;
  /** The same, if the server made it. */
  readonly generatedToken?: string;
  /** Whether that one is in the state folder. */
  readonly tokenIsKept: boolean;
  /** The certificate that it started with, if it answers HTTPS. The fingerprint is its SHA-256. */
  readonly certificate?: { readonly selfSigned: boolean; readonly fingerprint: string };
  readonly streams: StreamRegistry;
  readonly service: Service;
  close(): Promise<void>;
}

/** Resolves when every stream's process runs and the server listens. Users' faults reject with an `InputError`. */
export async function startServer(options: ServerOptions = {}): Promise<Server> {
  const {
    config: given,
    state: statePath,
    streams,
    defaults,
    engine = {},
    lingerSeconds,
    log = SILENT,
    token,
    ...rest
  } = options;
  const file = typeof given === 'string' ? await ConfigFile.open(given) : given;
  const overrides = { ...rest, engine: engine.engine, token: token === false ? undefined : token };
  const override = (written?: Config): Config => ({
    ...overrideConfig(written, overrides),
    ...(token === false && { token: undefined }),
  });
  const config = override(file?.initial);
  const { host, port, tls, publicUrl, trustedProxies, webrtc } = config;
  const prefix = publicUrl ? new URL(publicUrl).pathname.replace(/\/+$/, '') : '';
  const app = createApp({ log, prefix, trustedProxies });

  // What has been opened is closed in reverse order: here if a later step fails, and otherwise by `close`.
  await using opened = new AsyncDisposableStack();
  const usualState = file ? StateFolder.beside(file.path) : StateFolder.temporary();
  const state = opened.use(statePath ? StateFolder.at(statePath) : usualState);
  const network = await MediaNetwork.open(host, { ...webrtc, port: webrtc.port ?? port }).catch(explainListening);
  opened.defer(() => network.close());
  const isLocal = isLoopback(network.host);
  if (token === false && (!isLocal || publicUrl || trustedProxies.length > 0))
    throw new InputError('--no-token is only for a server on a loopback address, with no proxy in front of it');
  const own = token === false || config.token ? undefined : await ownToken(state, log);
  const selfSigned = !tls && !isLocal;
  const certificate = opened.use(
    selfSigned ? await ownCertificate(state, networkHosts(config), log) : tls && (await givenCertificate(tls, log)),
  );
  const service = new Service(
    { ...config, token: config.token ?? own?.token },
    { log, file, state, streams, defaults, lingerSeconds, override, engine: { ...engine, engine: config.engine } },
  );
  opened.defer(() => service.close());
  const links = opened.use(await Links.open(service));
  opened.defer(() => app.close());
  opened.use(service.connections);
  const stallMs = (): number => service.config.limits.stallSeconds * 1000;
  sharePort(app, { certificate, plain: !tls, waitMs: stallMs });
  closeStalled(app, stallMs);
  await addRoutes(app, { service, network, links, prefix, offersTls: selfSigned && !publicUrl });
  await service.settings.start();
  await links.follow({ adopt: config.token !== undefined });
  await service.uploads.restore();
  await app.listen({ host: network.host, port }).catch(explainListening);

  const bound = (app.server.address() as AddressInfo).port;
  const url = urlOf(tls ? 'https' : 'http', isWildcard(host) ? 'localhost' : host, bound);
  const running = opened.move();
  let closing: Promise<void> | undefined;
  const close = (): Promise<void> => (closing ??= running.disposeAsync());
  return {
    url,
    get token() {
      return service.config.token;
    },
    generatedToken: own?.token,
    tokenIsKept: own?.kept ?? false,
    certificate: certificate && { selfSigned, fingerprint: certificate.fingerprint },
    streams: service.streams,
    service,
    close,
    [Symbol.asyncDispose]: close,
  };
}

interface Parts extends PageOptions {
  readonly service: Service;
  readonly network: MediaNetwork;
  readonly links: Links;
}

/** A route is for admins alone unless it says otherwise. */
async function addRoutes(app: FastifyInstance, { service, network, links, ...page }: Parts): Promise<void> {
  await guard(app, service, links);
  await describeRoutes(app, page.prefix);
  metricsRoutes(app, service);
  app.get(
    '/healthz',
    { config: { access: 'open' }, schema: { summary: 'Answers while the server runs', security: [] } },
    () => 'ok',
  );
  await pageRoutes(app, service, page);
  app.register(apiRoutes, { service });
  app.register(linkRoutes, { service, links });
  app.register(webRtcRoutes, { streams: service.streams, network });
  app.register(controlChannel, { service });
}

function explainListening(error: Error & { code?: string; address?: string; port?: number }): never {
  const reasons: Record<string, string> = {
    EADDRINUSE: `port ${error.port} is already in use on ${error.address}`,
    EADDRNOTAVAIL: `${error.address} is not an address of this machine`,
    EACCES: `this user may not listen on port ${error.port}`,
  };
  throw error.address && error.code && error.code in reasons ? new InputError(reasons[error.code]) : error;
}
