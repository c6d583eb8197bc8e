import { FINGERPRINT, type Source } from '../../pipeline/live/sources/source.ts';
import { SOURCE_OPTIONS, type StreamSpec } from '../streams/spec.ts';
import type { ConfigText } from './config-text.ts';
import type { Edit } from './edit-yaml.ts';
import { differences, type Flags } from './resolve.ts';
import type { Config } from './schema.ts';
import { choosesChain } from './stream-entry.ts';

/** A login, a query, a `password=` in the path, a long key, or RTMP, whose path is the key. */
const MAY_HOLD_SECRET = /[@?=]|\/.*[a-z\d]{16}|[\da-f]{8}-[\da-f]{4}-|^rtmp/i;

const isSafe = (url: string): boolean => !MAY_HOLD_SECRET.test(url.trim().replace('//', '').replace(FINGERPRINT, ''));

/** The source as text for the file, unless that could write a secret. */
function sourceText(source: Source): string | undefined {
  if (source.kind === 'demo' || source.kind === 'whip') return source.kind;
  if (source.kind === 'file') return source.path;
  if (source.kind !== 'network' || !isSafe(source.urls[0])) return undefined;
  return source.fingerprint ? `${source.urls[0]}#fingerprint=${source.fingerprint}` : source.urls[0];
}

interface File {
  readonly config: Config;
  readonly text: ConfigText;
}

/** The targets as text for the file, unless that could write a secret. Those that it has keep their variables. */
function targetTexts(name: string, urls: readonly string[], { config, text }: File): string[] | undefined {
  const [filled, written] = [config, text.document.toJS() as Partial<Config>].map(({ streams }) =>
    [streams?.[name]?.publish ?? []].flat(),
  );
  const texts = urls.map((url) => written[filled.indexOf(url)] ?? (isSafe(url) ? literal(url) : undefined));
  return texts.every((each) => each !== undefined) ? texts : undefined;
}

/** The edits that write a stream's runtime layer into the file, and a note on whatever they cannot keep. */
export function streamEdits(
  name: string,
  spec: StreamSpec,
  declared: StreamSpec | undefined,
  file: File,
  { streams: given = {}, defaults }: Flags,
): { edits: Edit[]; note?: string } {
  const { config } = file;
  const { chain, preset, source, record, publish } = spec;
  const changes = differences(declared ?? { publish: [] }, spec);
  const [inFile, onCommandLine] = [config.streams, given].map((streams) => Object.hasOwn(streams, name));
  const newSource = 'source' in changes;
  const text = newSource && !onCommandLine ? sourceText(source) : undefined;
  const section = inFile || text ? 'streams' : 'tuning';

  // Only what was changed while running is written, so the user's own spelling and variables stay.
  const fields: Record<string, unknown> = text ? { source: text } : {};
  const leavesTuning = section === 'streams' && Object.hasOwn(config.tuning, name);
  if (leavesTuning || 'chain' in changes) {
    Object.assign(fields, { preset, chain: preset ? undefined : chain, set: undefined });
  }
  if (leavesTuning || 'record' in changes) fields.record = record === 'off' && !defaults?.record ? undefined : record;
  for (const key of section === 'streams' ? SOURCE_OPTIONS : []) {
    if (key in changes) fields[key] = spec[key];
  }
  // A new entry would otherwise begin to restream to the command line's URLs.
  if (section === 'streams' && !declared && defaults?.publish) fields.publish = [];
  const edits = Object.entries(fields).map(([key, value]): Edit => [[section, name, key], literal(value)]);
  const newTargets = 'publish' in changes;
  const targets = section === 'streams' ? targetTexts(name, publish, file) : undefined;
  if (newTargets && targets) edits.push([[section, name, 'publish'], targets]);
  if (section === 'streams') edits.push([['tuning', name]]);

  const notes = [];
  if (newSource && onCommandLine) notes.push('The source was not saved, because it comes from the command line.');
  else if (newSource && !text) {
    notes.push(
      'The source was not saved, because it may hold a password. Write it under "streams" in the file, with the ' +
        'password as a ${VARIABLE}.',
    );
  }
  if (newTargets && !targets) {
    notes.push(
      section === 'streams'
        ? 'Where it publishes was not saved, because a URL may hold a key. Write it in the file, with the key as a ${VARIABLE}.'
        : 'Where it publishes was not saved, because the stream is not in the file.',
    );
  }
  if (onCommandLine && choosesChain(given[name]) && 'chain' in fields) {
    notes.push('Start without --preset and --set to get these settings: the command line overrides the file.');
  }
  return { edits, note: notes.join(' ') || undefined };
}

/** Escapes `${`, so that text from the API can never read the server's environment through the file. */
export function literal<T>(value: T): T {
  if (value === undefined) return value;
  return JSON.parse(JSON.stringify(value).replaceAll('${', () => '$${'));
}
