import type { NetworkSource, Source } from '../../pipeline/live/sources/source.ts';

/** Text that `parseSource` reads as this very source. It holds the source's secrets. */
export function sourceText(source: Source): string {
  switch (source.kind) {
    case 'file':
      return source.path;
    case 'device':
      return `device:${source.device}`;
    case 'ffmpeg':
      return `ffmpeg:${source.args.map((arg) => `"${arg.replaceAll('"', `"'"'"`)}"`).join(' ')}`;
    case 'network':
      return urlText(source) + (source.fingerprint ? `#fingerprint=${source.fingerprint}` : '');
    default:
      return source.kind;
  }
}

/** Of two URLs the first is as it was typed. A single one has had its login escaped. */
function urlText({ urls }: NetworkSource): string {
  return urls.length > 1 ? urls[0] : urls[0].replace(/(?<=^\w+:\/\/)[^/?@]*(?=@)/, decodeURIComponent);
}
