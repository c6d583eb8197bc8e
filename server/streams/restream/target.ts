import { InputError } from '../../../pipeline/input-error.ts';
import { describeSource, type NetworkSource, parseSource } from '../../../pipeline/live/sources/source.ts';
import { FieldError } from '../../config/field-error.ts';

/** Where a stream is restreamed. Its address may hold a password or a stream key: show only its `label`. */
export interface Target {
  readonly protocol: 'rtsp' | 'rtmp' | 'srt' | 'whip';
  readonly address: NetworkSource;
  readonly label: string;
}

const PROTOCOLS = { rtsp: 'rtsp', rtsps: 'rtsp', rtmp: 'rtmp', rtmps: 'rtmp', srt: 'srt', http: 'whip', https: 'whip' };

/** Reads a URL as people type it, with `{name}` for the stream's name. Its `InputError` repeats none of it. */
export function parseTarget(typed: string, name: string): Target {
  const text = typed.trim().replaceAll('{name}', encodeURIComponent(name));
  const scheme = /^(\w+):\/\//.exec(text)?.[1].toLowerCase() ?? '';
  if (!Object.hasOwn(PROTOCOLS, scheme)) {
    throw new InputError('a URL to publish to starts with rtsp(s)://, rtmp(s)://, srt://, or http(s):// for WHIP');
  }
  const address = parseSource(text) as NetworkSource;
  if (!URL.parse(address.urls[0])?.hostname) throw new InputError(`the ${scheme}:// URL has no valid host and port`);
  const protocol = PROTOCOLS[scheme as keyof typeof PROTOCOLS] as Target['protocol'];
  return { protocol, address, label: describeSource(address) };
}

/** Refuses two restreams to one URL, each of which would keep throwing the other off. */
export function checkDistinct(urlsByStream: Iterable<readonly [name: string, urls: readonly string[]]>): void {
  const owners = new Map<string, string>();
  for (const [name, urls] of urlsByStream) {
    const field = ['streams', name, 'publish'];
    for (const url of urls.map((each) => parseTarget(each, name).address.urls[0])) {
      const owner = owners.get(url);
      if (owner === name) throw new FieldError(field, `"${name}" has the same URL to publish to twice`);
      if (owner)
        throw new FieldError(field, `"${owner}" and "${name}" would publish to the same URL: put {name} in it`);
      owners.set(url, name);
    }
  }
}
