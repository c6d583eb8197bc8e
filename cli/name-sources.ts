import { existsSync } from 'node:fs';
import { parse } from 'node:path';
import { InputError } from '../pipeline/input-error.ts';
import { parseSource, type Source } from '../pipeline/live/sources/source.ts';

/** Reads `[name=]source` arguments. A stream without a name takes its file's stem, or else the kind of its source. */
export function nameSources(args: readonly string[]): Map<string, Source> {
  const parsed = args.map((arg) => {
    // A URL's or a path's own `=` comes after a `:` or a slash.
    const [, name, rest] = (existsSync(arg) ? undefined : /^([^=:/\\]+)=(.*)$/s.exec(arg)) ?? [];
    return { name: name as string | undefined, source: parseSource(rest ?? arg) };
  });
  const given = parsed.flatMap(({ name }) => name ?? []);
  const repeated = given.find((name, index) => given.indexOf(name) !== index);
  if (repeated) throw new InputError(`two streams are named "${repeated}"`);
  const named = new Map<string, Source>();
  for (const { name, source } of parsed) {
    let unique = name ?? defaultName(source);
    for (let copy = 2; !name && (named.has(unique) || given.includes(unique)); copy++)
      unique = `${defaultName(source)}-${copy}`;
    named.set(unique, source);
  }
  return named;
}

/** Nothing of a URL is used, because its path may be a secret. */
function defaultName(source: Source): string {
  if (source.kind === 'network' || source.kind === 'device') return 'camera';
  if (source.kind !== 'file') return source.kind;
  const stem = parse(source.path)
    .name.normalize()
    .replaceAll(/[^\p{L}\p{N}_.-]+/gu, '-');
  return [...stem.replaceAll(/^[.-]+|-+$/g, '')].slice(0, 60).join('') || 'file';
}
