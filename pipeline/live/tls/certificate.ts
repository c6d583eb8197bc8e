import { once } from 'node:events';
import { isIP } from 'node:net';
import { connect, type TLSSocket } from 'node:tls';
import { urlToHttpOptions } from 'node:url';
import type { Cause } from '../protocol.ts';

/** A server whose certificate is refused. The message gives the cause and the remedy, and holds no secret. */
class UntrustedError extends Error {
  override readonly name = 'UntrustedError';
}

const UNKNOWN_ISSUER = 'comes from an unknown authority';
/** By the codes of OpenSSL and Node. */
const FAULTS: Readonly<Record<string, string>> = {
  DEPTH_ZERO_SELF_SIGNED_CERT: 'is self-signed',
  SELF_SIGNED_CERT_IN_CHAIN: UNKNOWN_ISSUER,
  UNABLE_TO_GET_ISSUER_CERT_LOCALLY: UNKNOWN_ISSUER,
  UNABLE_TO_VERIFY_LEAF_SIGNATURE: UNKNOWN_ISSUER,
  CERT_HAS_EXPIRED: 'has expired',
  CERT_NOT_YET_VALID: 'is not valid yet',
  ERR_TLS_CERT_ALTNAME_INVALID: 'is for another name or address',
};

/**
 * Connects to the server of an `https:` URL, and sends nothing until its certificate is accepted: the one with this
 * fingerprint, or without a fingerprint any that Node trusts for the host.
 */
export async function connectTrusted(url: URL, fingerprint?: string, signal?: AbortSignal): Promise<TLSSocket> {
  const host = urlToHttpOptions(url).hostname!;
  const servername = isIP(host) ? undefined : host;
  // Node's own refusal would not tell the fingerprint.
  const socket = connect({ host, port: Number(url.port || 443), servername, rejectUnauthorized: false });
  try {
    await once(socket, 'secureConnect', { signal });
    const found = socket.getPeerCertificate().fingerprint256.replaceAll(':', '').toLowerCase();
    if (fingerprint ? found === fingerprint : socket.authorized) return socket.setNoDelay();
    const code = String(socket.authorizationError);
    const fault = fingerprint ? 'does not have the fingerprint in the URL' : (FAULTS[code] ?? `is not valid (${code})`);
    throw new UntrustedError(
      `the host's certificate ${fault}: if you trust it, end the URL with #fingerprint=${found}`,
    );
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

/** Why one of Node's connections failed, without Node's own message, which names the host. */
export function explainConnecting(error: NodeJS.ErrnoException): Cause {
  if (error instanceof UntrustedError) return { code: 'untrusted', message: error.message };
  if (error.code === 'ECONNREFUSED') return { code: 'refused', message: 'the connection was refused' };
  if (error.code?.startsWith('ERR_SSL_'))
    return { code: 'failed', message: `the host does not speak TLS 1.2 or later on that port (${error.code})` };
  return { code: 'unreachable', message: `the host cannot be reached (${error.code})` };
}
