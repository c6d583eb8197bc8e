/** Keeps other websites that are open in the user's browser from reaching the server through it. */
import type { IncomingHttpHeaders } from 'node:http';
import { BlockList, isIP } from 'node:net';
import { refuse } from '../refusal.ts';

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('::1', 'ipv6');

export function isLoopback(address: string): boolean {
  return isIP(address) > 0 && LOOPBACK.check(address, isIP(address) === 6 ? 'ipv6' : 'ipv4');
}

/** Refuses a request from a page of another origin. `ownHost` is the forwarded one behind a trusted proxy. */
export function checkOrigin({ origin, host }: IncomingHttpHeaders, ownHost: string, allowed: readonly string[]): void {
  if (origin === undefined || allowed.includes(origin)) return;
  if (URL.canParse(origin) && [host, ownHost].includes(new URL(origin).host)) return;
  refuse(403, 'this origin may not use the server: allow it with --origin, or behind a proxy set --public-url');
}

/** Without a token, only this machine may call. A foreign Host is a rebound DNS name, and a proxy brings strangers. */
export function checkLocal(headers: IncomingHttpHeaders): void {
  const name = URL.parse(`http://${headers.host}`)?.hostname.replaceAll(/[[\]]/g, '') ?? '';
  const proxied = Object.keys(headers).some((header) => /^(forwarded|x-forwarded-.*|x-real-ip)$/.test(header));
  if (proxied || !(name === 'localhost' || isLoopback(name))) {
    refuse(403, 'without a token the server answers only to localhost: start it without --no-token');
  }
}

/** Images, videos and frames send no Origin, but say where they are from. Following a link reveals nothing. */
export function checkEmbedding(headers: IncomingHttpHeaders, allowed: readonly string[]): void {
  const { 'sec-fetch-site': site = 'none', 'sec-fetch-dest': destination, referer = '', origin } = headers;
  if (origin !== undefined || site === 'none' || site === 'same-origin' || destination === 'document') return;
  if (!allowed.includes(URL.parse(referer)?.origin ?? '')) {
    refuse(403, 'this site may not embed the server: allow it with --origin');
  }
}
