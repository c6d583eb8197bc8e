/**
 * Checks the certificate behind each TLS connection that FFmpeg makes in this process.
 *
 * FFmpeg's own check will not do. It accepts any name when the host is an IP address, leaves HLS segments out, has no
 * roots in node-av's build, and gives no reason for a refusal. But it opens every TLS connection through the proxy in
 * `http_proxy`, so we run one there that does check.
 */
import type { Cause } from '../protocol.ts';
import { type NetworkSource, usesTls } from '../sources/source.ts';
import type { Terms } from './proxy.ts';

/** The environment belongs to the process, so there is one proxy. A process has one source or one target. */
let proxy: Promise<void> | undefined;
let terms: Terms;

/**
 * Runs `open`, in which FFmpeg connects to the address. Until the next call, `onFault` gets the reason for each TLS
 * connection that was not made, before FFmpeg fails without one.
 */
export async function throughGate<T>(
  address: NetworkSource,
  onFault: (cause: Cause) => void,
  open: () => Promise<T>,
): Promise<T> {
  if (!usesTls(address)) return open();
  const own = (terms = { fingerprint: address.fingerprint, onFault, used: false });
  await (proxy ??= startProxy());
  const opened = await open();
  if (!own.used) throw new Error('FFmpeg ignored http_proxy, so no certificate can be checked');
  return opened;
}

/** Most streams can do without the memory of TLS, HTTP and the certificate library. */
async function startProxy(): Promise<void> {
  process.env.http_proxy = await (await import('./proxy.ts')).listen(() => terms);
  delete process.env.no_proxy;
}
