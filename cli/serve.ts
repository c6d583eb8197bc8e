import { type Command, InvalidArgumentError, Option } from 'commander';
import { once } from 'node:events';
import { resolveChain, DEFAULT_PRESET } from '../pipeline/chain/presets.ts';
import type { SourceOptions } from '../pipeline/live/protocol.ts';
import { addChainOptions, type ChainOptions } from './chain-options.ts';
import { nameSources } from './name-sources.ts';
import { addWebRtcOptions, parsePort, webRtcOptions, type WebRtcFlags } from './webrtc-options.ts';

interface ServeOptions extends ChainOptions, WebRtcFlags, SourceOptions {
  readonly host: string;
  readonly port: number;
  readonly alwaysOn?: boolean;
}

export function registerServe(program: Command): void {
  const command = program
    .command('serve')
    .description('enhance cameras or looping files, and stream them to browsers')
    .argument('[[name=]source...]', 'a file, a camera URL, device:NAME, whip, "ffmpeg:OPTIONS" or demo (the default)')
    .option('--host <address>', 'the address to listen on', '127.0.0.1')
    .option('--port <number>', 'the HTTP port', parsePort, 8080);
  addChainOptions(command)
    .option('--always-on', 'keep enhancing while nobody watches')
    .addOption(
      new Option('--rtsp-transport <transport>', 'how RTSP media travels (default: tcp)').choices(['tcp', 'udp']),
    )
    .option('--ca-file <path>', 'accept only TLS sources whose certificate chains to this PEM file')
    .option('--stall-seconds <seconds>', 'reconnect after this long without video (default: 4)', parseSeconds);
  addWebRtcOptions(command).action(serve);
}

function parseSeconds(text: string): number {
  if (!(Number(text) > 0)) throw new InvalidArgumentError('It must be a number above 0.');
  return Number(text);
}

async function serve(sources: string[], options: ServeOptions): Promise<void> {
  const { host, port, engine, alwaysOn, rtspTransport, caFile, stallSeconds } = options;
  const preset = options.set ? undefined : (options.preset ?? DEFAULT_PRESET);
  const shared = { chain: resolveChain(options), preset, alwaysOn, rtspTransport, caFile, stallSeconds };
  const named = [...nameSources(sources.length > 0 ? sources : ['demo'])];
  const streams = Object.fromEntries(named.map(([name, source]) => [name, { source, ...shared }]));
  const [{ startServer }, { pino }] = await Promise.all([import('../server/server.ts'), import('pino')]);
  const log = pino({ level: 'warn', base: undefined }, process.stderr);
  await using server = await startServer({
    host,
    port,
    streams,
    engine: { engine },
    webrtc: webRtcOptions(options),
    log,
  });

  console.log(`engine: ${server.streams.list()[0].status.engine}`);
  for (const { name, settings } of server.streams.list()) {
    const whip = settings.source.kind === 'whip' ? `, publish to ${server.url}/whip/${name}` : '';
    console.log(`stream ${name}: ${server.url}/whep/${name}${whip}`);
  }
  console.log(`open ${server.url}/`);
  await Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
}
