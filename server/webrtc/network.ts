import { lookup } from 'node:dns/promises';
import { isIPv4 } from 'node:net';
import { networkInterfaces } from 'node:os';
import { InputError } from '../../pipeline/input-error.ts';
import { isLoopback } from '../access/other-sites.ts';
import type { Settings } from '../config/schema.ts';
import { SharedPort } from './shared-port.ts';

export type WebRtcOptions = Settings['webrtc'];
export type IceServer = NonNullable<WebRtcOptions['iceServers']>[number];

/** This machine's addresses, without the link-local IPv6 ones, which mean nothing to a peer. */
export function localAddresses(): string[] {
  const entries = Object.values(networkInterfaces()).flatMap((each) => each ?? []);
  return entries.filter((entry) => !entry.scopeid).map((entry) => entry.address);
}

/** Where media is received, and the addresses at which peers are told to find it. */
export class MediaNetwork {
  /** The address that the HTTP server listens on. */
  readonly host: string;
  readonly options: WebRtcOptions;
  readonly sharedPort?: SharedPort;

  private constructor(host: string, options: WebRtcOptions, sharedPort?: SharedPort) {
    this.host = host;
    this.options = options;
    this.sharedPort = sharedPort;
  }

  static async open(host: string, options: WebRtcOptions & { readonly port: number }): Promise<MediaNetwork> {
    // Browsers send no media to ::1.
    const { address } = await resolve(host === '::1' ? '127.0.0.1' : host);
    await Promise.all(options.announce?.map(resolve) ?? []);
    if (options.portRange) return new MediaNetwork(address, options);
    return new MediaNetwork(address, options, await SharedPort.open(address, options.port));
  }

  /**
   * The addresses to offer for a socket bound to `bound`, best first: ffmpeg's WHIP muxer tries only the first.
   * `reachedAt` is the local address of the peer's HTTP connection, which is known to work for it.
   */
  async addresses(bound: string, reachedAt?: string): Promise<string[]> {
    // Looked up each time, for dynamic DNS. A failure leaves the other addresses to try.
    const lookups = await Promise.allSettled(this.options.announce?.map(resolve) ?? []);
    const announced = lookups.flatMap((each) => (each.status === 'fulfilled' ? [each.value.address] : []));
    if (bound !== '0.0.0.0' && bound !== '::') return [...new Set([...announced, bound])];
    const reached = reachedAt?.replace(/^::ffff:/, '');
    const local = localAddresses().filter((address) => bound === '::' || isIPv4(address));
    const others = local.filter((address) => !isLoopback(address));
    return [...new Set([...announced, ...local.filter((address) => address === reached), ...others])];
  }

  async close(): Promise<void> {
    await this.sharedPort?.close();
  }
}

function resolve(host: string): Promise<{ address: string }> {
  return lookup(host, { verbatim: false }).catch(() => {
    throw new InputError(`the host name ${host} does not resolve`);
  });
}
