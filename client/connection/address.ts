import { signal } from '@preact/signals';
import { remembered } from '../ui/remembered.ts';

const base = new URL(document.baseURI).pathname;

/** The stream of a `/watch/<name>` page. */
export const watched = /^watch\/(.+)/.exec(unescaped(location.pathname.slice(base.length)))?.[1];

/** Whether the page is open on the server's own machine. */
export const isLocal = /^(localhost|127\.[\d.]+|\[::1])$/.test(location.hostname);

/** This page by HTTPS, if it crossed the network in the clear and the server answers both. */
export function secureAddress(): string | undefined {
  if (isSecureContext || !document.querySelector('meta[name=offers-tls]')) return undefined;
  return `https://${location.hostname}:${location.port || 80}${location.pathname}`;
}

/** The name under which this browser keeps the studio's token. */
export const TOKEN_NAME = `token ${base}`;

/**
 * A link brings its token in the fragment, which no server or proxy sees. The studio keeps it and tidies the address.
 * A watch page leaves it there, so that the link can be passed on and does not displace the studio's token. A watch
 * page without one uses the studio's.
 */
export const token = watched && tokenIn(location.hash) ? signal('') : remembered<string>(TOKEN_NAME, '');

/** An address that was typed may have a `%` that escapes nothing. */
export function unescaped(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

export function tokenIn(link: string): string | undefined {
  const given = /#token=(.+)/.exec(link)?.[1];
  return given && unescaped(given);
}

/** Takes the token from the address, and says whether there was one. */
export function adoptToken(): boolean {
  const given = tokenIn(location.hash);
  if (!given) return false;
  token.value = given;
  if (!watched) history.replaceState(null, '', location.pathname);
  return true;
}

export function authorization(): Record<string, string> {
  // `fetch` would throw at a mistyped token, where the server can say that it is wrong.
  return token.peek() ? { authorization: `Bearer ${token.peek().replaceAll(/[^!-~]/g, '?')}` } : {};
}

/** For what cannot send a header: a socket, an image, a video or a download. */
export function signedUrl(path: string, query: Record<string, string> = {}): string {
  const url = new URL(path, document.baseURI);
  url.search = new URLSearchParams({ ...query, ...(token.peek() && { token: token.peek() }) }).toString();
  return url.href;
}

export function streamPath(name: string, rest = ''): string {
  return `api/streams/${encodeURIComponent(name)}${rest}`;
}
