import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { connectTrusted } from '../../../pipeline/live/tls/certificate.ts';
import { SDP } from '../../webrtc/offer.ts';

const MAX_REDIRECTS = 5;

export interface RequestOptions {
  readonly method: 'POST' | 'DELETE';
  /** The login and the fingerprint are for this origin, and go to no other. */
  readonly origin: string;
  readonly authorization?: string;
  readonly fingerprint?: string;
  readonly sdp?: string;
  readonly signal: AbortSignal;
}

/** A request that follows 307 and 308, as WHIP asks. `fetch` cannot accept a certificate by its fingerprint. */
export async function httpRequest(
  url: URL,
  options: RequestOptions,
  redirects = 0,
): Promise<{ response: IncomingMessage; location?: URL }> {
  const { method, sdp, signal } = options;
  const { authorization, fingerprint } = url.origin === options.origin ? options : ({} as Partial<RequestOptions>);
  const headers = { host: url.host, ...(authorization && { authorization }), ...(sdp && { 'content-type': SDP }) };
  const socket = url.protocol === 'https:' ? await connectTrusted(url, fingerprint, signal) : undefined;
  const connection = socket ? { createConnection: () => socket, protocol: 'http:' } : { agent: false };
  const sent = request(url, { method, headers, signal, ...connection }).end(sdp);
  const [response] = (await once(sent, 'response')) as [IncomingMessage];
  // From here on a fault shows in reading the response.
  sent.on('error', () => {});
  const {
    statusCode,
    headers: { location: where },
  } = response;
  const location = (where && URL.parse(where, url.href)) || undefined;
  if (!location || (statusCode !== 307 && statusCode !== 308) || redirects === MAX_REDIRECTS)
    return { response, location };
  response.destroy();
  return httpRequest(location, options, redirects + 1);
}
