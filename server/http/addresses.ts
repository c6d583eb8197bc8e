import { isIPv4, isIPv6 } from 'node:net';
import { isLoopback } from '../access/other-sites.ts';
import type { Config } from '../config/schema.ts';
import { localAddresses } from '../webrtc/network.ts';

export function isWildcard(host: string): boolean {
  return host === '0.0.0.0' || host === '::';
}

/** Where other machines reach a server that is not on loopback. IPv6 addresses are left out: they change by the day. */
export function networkHosts({ host, webrtc }: Config): string[] {
  const own = isWildcard(host) ? localAddresses().filter((each) => isIPv4(each) && !isLoopback(each)) : [host];
  return [...new Set([...own, ...(webrtc.announce ?? [])])];
}

export function urlOf(scheme: 'http' | 'https', host: string, port: number): string {
  return `${scheme}://${isIPv6(host) ? `[${host}]` : host}:${port}`;
}
