import { type Command, InvalidArgumentError, Option } from 'commander';
import { InputError } from '../pipeline/input-error.ts';
import type { RecordMode } from '../server/streams/spec.ts';
import type { Settings } from '../server/config/schema.ts';
import type { ServerOptions } from '../server/server.ts';
import { repeatable } from './repeatable.ts';
import { parsePort } from './webrtc-options.ts';

export interface ServiceFlags extends Partial<
  Pick<Settings, 'host' | 'port' | 'publicUrl' | 'mediaFolder' | 'logLevel'>
> {
  readonly token?: string | false;
  readonly origin?: string[];
  readonly trustedProxy?: string[];
  readonly state?: string;
  readonly cert?: string;
  readonly key?: string;
  readonly record?: RecordMode;
  readonly recordings?: string;
  readonly segmentSeconds?: number;
}

export function parseSeconds(text: string): number {
  if (!(Number(text) > 0)) throw new InvalidArgumentError('It must be a number above 0.');
  return Number(text);
}

/** The options for access, recording and logs. They have no defaults here, which would override the config file. */
export function addServiceOptions(command: Command): Command {
  const record = new Option('--record <what>', 'record the streams');
  const logLevel = new Option('--log-level <level>', 'how much to log on standard error (default: info)');
  return command
    .option('--host <address>', 'the address to listen on (default: 127.0.0.1)')
    .option('--port <number>', 'the HTTP port (default: 8080)', parsePort)
    .option('--token <token>', 'the admin token; or set IMENHANCE_TOKEN (default: see `imenhance token`)')
    .option('--no-token', 'make every user of this machine an admin; only on a loopback address')
    .option('--cert <path>', 'serve only HTTPS, with this PEM certificate (default: self-signed, off loopback)')
    .option('--key <path>', "the certificate's PEM key")
    .option('--public-url <url>', 'where a reverse proxy serves the page, with any path prefix')
    .option(
      '--trusted-proxy <address>',
      "believe this proxy, or range, about the caller's address; repeatable",
      repeatable,
    )
    .option('--origin <url>', 'let this website embed and call the server; repeatable', repeatable)
    .option('--state <path>', 'the folder for what the server keeps (default: imenhance.state, beside the config file)')
    .option('--media-folder <path>', 'let the API and the page use the files in this folder')
    .addOption(record.choices(['enhanced', 'original', 'both']))
    .option('--recordings <path>', 'the folder for recordings (default: recordings)')
    .option('--segment-seconds <seconds>', 'the length of each recorded file (default: 300)', parseSeconds)
    .addOption(logLevel.choices(['debug', 'info', 'warn', 'error', 'silent']));
}

export function tokenFromEnvironment(): string | undefined {
  return process.env.IMENHANCE_TOKEN?.trim() || undefined;
}

export function serviceSettings(flags: ServiceFlags): ServerOptions {
  const { host, port, publicUrl, mediaFolder, origin, cert, key, recordings, segmentSeconds } = flags;
  if (!cert !== !key) throw new InputError('--cert and --key go together');
  return {
    host,
    port,
    publicUrl,
    mediaFolder,
    token: flags.token ?? tokenFromEnvironment(),
    origins: origin,
    trustedProxies: flags.trustedProxy,
    tls: cert && key ? { cert, key } : undefined,
    recording: { folder: recordings, segmentSeconds },
  };
}
