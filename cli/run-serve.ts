import type { SourceOptions } from '../pipeline/live/protocol.ts';
import { ConfigFile } from '../server/config/config-file.ts';
import { startServer } from '../server/server.ts';
import { type ChainOptions, DEFAULT_CONFIG, givenChain } from './chain-options.ts';
import { nameSources } from './name-sources.ts';
import { serveLog } from './serve-log.ts';
import { type ServiceFlags, serviceSettings } from './service-options.ts';
import { stopSignal } from './stop-signal.ts';
import { type WebRtcFlags, webRtcOptions } from './webrtc-options.ts';
import { welcome } from './welcome.ts';

export interface ServeOptions extends Partial<ChainOptions>, ServiceFlags, WebRtcFlags, SourceOptions {
  readonly alwaysOn?: boolean;
  readonly publish?: string[];
}

export async function runServe(sources: string[], options: ServeOptions): Promise<void> {
  const { preset, set, record, publish, alwaysOn, rtspTransport, stallSeconds } = options;
  const chain = await givenChain(options);
  const config = await ConfigFile.open(options.config ?? DEFAULT_CONFIG, !options.config);
  const defaults = { preset, chain, set, record, publish, alwaysOn, rtspTransport, stallSeconds };
  const nothingToShow = sources.length === 0 && !options.config && Object.keys(config.initial.streams).length === 0;
  const named = [...nameSources(nothingToShow ? ['demo'] : sources)];
  const log = serveLog(options.logLevel ?? config.initial.logLevel);
  const stopped = stopSignal();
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
