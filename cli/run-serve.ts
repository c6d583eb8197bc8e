import type { SourceOptions } from '../pipeline/live/protocol.ts';
import { isLoopback } from '../server/access/other-sites.ts';
import { ConfigFile } from '../server/config/config-file.ts';
import { type Server, startServer } from '../server/server.ts';
import { localAddresses } from '../server/webrtc/network.ts';
import { type ChainOptions, DEFAULT_CONFIG } from './chain-options.ts';
import { nameSources } from './name-sources.ts';
import { serveLog } from './serve-log.ts';
import { type ServiceFlags, serviceSettings } from './service-options.ts';
import { type WebRtcFlags, webRtcOptions } from './webrtc-options.ts';

export interface ServeOptions extends Partial<ChainOptions>, ServiceFlags, WebRtcFlags, SourceOptions {
  readonly alwaysOn?: boolean;
  readonly publish?: string[];
}

export async function runServe(sources: string[], options: ServeOptions): Promise<void> {
  const { preset, set, record, publish, alwaysOn, rtspTransport, stallSeconds } = options;
  const config = await ConfigFile.open(options.config ?? DEFAULT_CONFIG, !options.config);
  const defaults = { preset, set, record, publish, alwaysOn, rtspTransport, stallSeconds };
  const nothingToShow = sources.length === 0 && !options.config && Object.keys(config.initial.streams).length === 0;
  const named = [...nameSources(nothingToShow ? ['demo'] : sources)];
  const log = serveLog(options.logLevel ?? config.initial.logLevel);
  // The listeners stay, because under `npm start` one Ctrl-C can come twice: from the terminal and from npm.
  const stopped = new Promise((stop) => process.on('SIGINT', stop).on('SIGTERM', stop));
  await using server = await startServer({
    ...serviceSettings(options),
    config,
    state: options.state,
    streams: Object.fromEntries(named.map(([name, source]) => [name, { source, ...defaults }])),
    defaults,
    engine: { engine: options.engine, adapter: options.adapter },
    webrtc: webRtcOptions(options),
    log,
  });
  console.log(welcome(server).join('\n'));
  log.info({ url: server.url }, 'listening');
  log.info({ signal: await stopped }, 'stopping');
}

/** A token is shown only if it was generated, because then nobody has another way to learn it. */
function welcome({ url, generatedToken, streams, service }: Server): string[] {
  const { host, publicUrl } = service.config;
  const page = (base: string): string =>
    `${base.replace(/\/+$/, '')}/${generatedToken ? `#token=${generatedToken}` : ''}`;
  const lan = ['0.0.0.0', '::'].includes(host)
    ? localAddresses().filter((each) => each.includes('.') && !isLoopback(each))
    : [];
  const others = publicUrl ? [publicUrl] : lan.map((address) => url.replace('localhost', address));
  return [
    ...streams
      .list()
      .slice(0, 1)
      .map(({ status }) => `engine: ${status.engine}`),
    ...streams.list().map(({ name, spec }) => {
      const whip = spec.source.kind === 'whip' ? `, WHIP at ${url}/whip/${name}` : '';
      return `stream ${name}: WHEP at ${url}/whep/${name}${whip}`;
    }),
    `open ${page(url)}`,
    ...others.map((other) => `  or ${page(other)}`),
    ...(generatedToken ? ['This token lasts until the server stops. To keep one, set IMENHANCE_TOKEN.'] : []),
  ];
}
