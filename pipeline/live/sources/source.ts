import { resolve } from 'node:path';
import { InputError } from '../../input-error.ts';

/** Where a stream's pictures come from. It may hold a password: show it only through `describeSource`. */
export type Source =
  | { readonly kind: 'demo' }
  | { readonly kind: 'whip' }
  | { readonly kind: 'file'; readonly path: string }
  | { readonly kind: 'device'; readonly device: string }
  | { readonly kind: 'ffmpeg'; readonly args: readonly string[] }
  | NetworkSource;

export interface NetworkSource {
  readonly kind: 'network';
  readonly scheme: string;
  /** The URL with its password escaped. There are two when `%41` in a password could mean either itself or `A`. */
  readonly urls: readonly string[];
  /** The SHA-256 of the one certificate to accept, in lower-case hex. */
  readonly fingerprint?: string;
}

const SCHEMES = ['rtsp', 'rtsps', 'rtmp', 'rtmps', 'srt', 'http', 'https', 'tcp', 'udp'];
const TLS_SCHEMES = ['rtsps', 'rtmps', 'https'];
/** A fragment never goes to the host, so ours cannot clash with a camera's own options. */
export const FINGERPRINT = /\s*#fingerprint=([^@]*)$/i;
const HOST = String.raw`(?:[\p{L}\d._-]+|\[[\da-f:.]+\])(?::\d+)?(?=[/?]|$)`;
const STARTS_WITH_HOST = new RegExp(`^${HOST}`, 'iu');
/** With a dot or a port, a word is more likely a host than a piece of a password. */
const LIKELY_HOST = `(?=[^/?]*[.:])${HOST}`;
/** The last `@` before the path ends a login; failing that the password holds a `/`, and a later `@` ends it. */
const LOGINS = [LIKELY_HOST, HOST].flatMap((host) =>
  ['[^/]*', '.*?'].map((login) => new RegExp(`^(${login})@(${host}.*)$`, 'iu')),
);

/** ffmpeg's input options that take a password, a key or a token. */
const SECRET_OPTION =
  /^-(headers|cookies|passphrase|password|\w+-password|(crypto|(cenc_)?decryption_|audible_)?keys?|activation_bytes|srtp_in_params|(srt_)?streamid|rtmp_(conn|playpath))$/;
/** A login, or a secret by its name in a path or a query. */
const SECRET_URL = /:\/\/([^/:@]*:.*@|.*(pass(word|wd|phrase)?|pwd|key|token|secret|auth|sig(nature)?|streamid)=)/is;

/** Reads a source as people type it. Throws an `InputError` that does not repeat a password. */
export function parseSource(typed: string): Source {
  const text = typed.trim();
  if (text === '') throw new InputError('the source is empty');
  if (text === 'demo' || text === 'whip') return { kind: text };
  if (text.startsWith('ffmpeg:')) return { kind: 'ffmpeg', args: ffmpegArguments(text.slice('ffmpeg:'.length)) };
  if (text.startsWith('device:')) return { kind: 'device', device: text.slice('device:'.length) };
  if (/^\/dev\/(video\d|v4l\/)/.test(text)) return { kind: 'device', device: text };
  const [, scheme, rest] = /^([a-z][a-z\d+]+):\/\/(.*)$/is.exec(text) ?? [];
  if (!scheme) return { kind: 'file', path: resolve(typed) };
  const source = parseUrl(scheme.toLowerCase(), rest.replace(FINGERPRINT, ''));
  const fingerprint = FINGERPRINT.exec(rest)?.[1].replaceAll(/[:\s]/g, '').toLowerCase();
  if (fingerprint === undefined) return source;
  if (!usesTls(source)) throw new InputError('#fingerprint= goes only with rtsps://, rtmps:// and https://');
  if (!/^[\da-f]{64}$/.test(fingerprint))
    throw new InputError('#fingerprint= takes a SHA-256, which has 64 hex digits');
  return { ...source, fingerprint };
}

export function usesTls({ scheme }: NetworkSource): boolean {
  return TLS_SCHEMES.includes(scheme);
}

function parseUrl(scheme: string, rest: string): NetworkSource {
  if (!SCHEMES.includes(scheme)) {
    throw new InputError(`${scheme}:// sources are not supported; use ${SCHEMES.join(', ')} or an ffmpeg: source`);
  }
  // `udp://@:5000` and `srt://:9000` name a port to listen on.
  const listens = ['udp', 'tcp', 'srt'].includes(scheme) && /^@?:\d+(\?|$)/.test(rest);
  if (listens || STARTS_WITH_HOST.test(rest)) return { kind: 'network', scheme, urls: [`${scheme}://${rest}`] };
  const [, login, address] = LOGINS.map((pattern) => pattern.exec(rest)).find(Boolean) ?? [];
  if (!address) throw new InputError(`the ${scheme}:// URL has no valid host and port`);
  const [user, ...password] = login.split(':');
  const escaped = [user, ...(password.length > 0 ? [password.join(':')] : [])].map(encodeURIComponent).join(':');
  const looksEscaped = /^([\w.~!$&'()*+,;=:-]|%[\da-f]{2})*$/i.test(login) && login.includes('%');
  const logins = looksEscaped ? [login, escaped] : [escaped];
  return { kind: 'network', scheme, urls: logins.map((each) => `${scheme}://${each}@${address}`) };
}

/** Splits at spaces outside quotes. No shell is involved. */
function ffmpegArguments(line: string): string[] {
  const words = line.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
  const args = words.map((word) => word.replaceAll(/"([^"]*)"|'([^']*)'/g, '$1$2'));
  if (!args.slice(0, -1).includes('-i')) {
    throw new InputError('an ffmpeg: source needs an input, as in "ffmpeg:-f v4l2 -i /dev/video0"');
  }
  const secret = args.findIndex((arg) => SECRET_OPTION.test(arg) || SECRET_URL.test(arg));
  if (secret < 0) return args;
  const where = SECRET_OPTION.test(args[secret]) ? args[secret] : 'a URL';
  throw new InputError(
    `every user of this machine could read the secret of ${where} in ffmpeg's command line: ` +
      'make the URL itself the source, or put it and its options in an ffconcat file',
  );
}

/** The source without its secrets, for logs and status. */
export function describeSource(source: Source): string {
  switch (source.kind) {
    case 'file':
      return source.path;
    case 'device':
      return `device:${source.device}`;
    case 'network': {
      // Cameras and CDNs put passwords and keys in paths and queries too.
      const address = source.urls[0].slice(source.urls[0].lastIndexOf('@') + 1).replace(/^\w+:\/\//, '');
      const ambiguous = /\/\/.*[/?].*@/.test(source.urls[0]);
      return `${source.scheme}://${ambiguous ? '***' : address.split(/[/?]/)[0]}`;
    }
    default:
      return source.kind;
  }
}
