import type { Blockage } from './call.ts';

export interface Fix {
  readonly text: string;
  /** For `imenhance serve`. */
  readonly option?: string;
}

const IP_ADDRESS = /^[\d.]+$|:/;
const PRIVATE = /^(10\.|127\.|192\.168\.|169\.254\.|172\.(1[6-9]|2\d|3[01])\.|::1$|f[cde])/i;

/** What may let media through, likeliest first. `hostname` is the one at which this page reached the server. */
export function adviseOn({ candidates, hasRelay }: Blockage, hostname: string): Fix[] {
  const host = hostname === 'localhost' ? '127.0.0.1' : hostname.replaceAll(/[[\]]/g, '');
  const addresses = [...new Set(candidates.map(({ address }) => address))];
  const announce = {
    text: `The server offered ${addresses.join(', ') || 'no address'}, but you reached it at ${host}. Behind NAT or in a container it must announce that address:`,
    option: `--announce ${host}`,
  };
  const port = {
    text: `Open or forward UDP port ${candidates[0]?.port ?? ''} to the server, or give it a port range that is open:`,
    option: '--udp-ports FIRST-LAST',
  };
  const relay = hasRelay
    ? { text: "Check that this network reaches the TURN server, and that the server's login is right." }
    : { text: 'If this network blocks UDP, use a TURN server:', option: '--ice-server turn:USER:PASSWORD@HOST:PORT' };
  if (addresses.includes(host)) return [port, relay];
  // A page cannot resolve a name, so a public address may well be the one that it stands for.
  const surely = IP_ADDRESS.test(host) || addresses.every((address) => PRIVATE.test(address));
  return surely ? [announce, port, relay] : [port, announce, relay];
}
