import { type Command, Option } from 'commander';
import { addChainOptions } from './chain-options.ts';
import { repeatable } from './repeatable.ts';
import type { ServeOptions } from './run-serve.ts';
import { addServiceOptions, parseSeconds } from './service-options.ts';
import { addWebRtcOptions } from './webrtc-options.ts';

export function registerServe(program: Command): void {
  const command = program
    .command('serve')
    .description('enhance cameras or looping files, and stream them to browsers')
    .argument('[[name=]source...]', 'a file, a camera URL, device:NAME, whip, "ffmpeg:OPTIONS" or demo (the default)');
  addChainOptions(command)
    .option(
      '--publish <url>',
      "also send each stream to this RTSP, RTMP, SRT or WHIP URL, where {name} is the stream's name; repeatable",
      repeatable,
    )
    .option('--always-on', 'keep enhancing while nobody watches')
    .addOption(
      new Option('--rtsp-transport <transport>', 'how RTSP media travels (default: tcp)').choices(['tcp', 'udp']),
    )
    .option('--stall-seconds <seconds>', 'reconnect after this long without video (default: 4)', parseSeconds);
  addServiceOptions(command);
  addWebRtcOptions(command).action(async (sources: string[], options: ServeOptions) => {
    // Any user can read a command line, and this one may hold a token or a camera's password. The title replaces it.
    process.title = 'imenhance serve';
    const engine = command.getOptionValueSource('engine') === 'default' ? undefined : options.engine;
    await (await import('./run-serve.ts')).runServe(sources, { ...options, engine });
  });
}
