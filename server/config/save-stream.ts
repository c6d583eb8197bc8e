/**
 * The edits of the config file that make a stream come back as it is. Only what differs is written, so the user's own
 * spelling, variables and comments stay.
 *
 * A stream of the command line has no entry. Its chain and recording mode go under `tuning`, which applies where the
 * command line is silent. For any other change the file takes the stream over: it gets an entry like any other, and
 * a note under `commandLine` makes the next start pass over the command line's own.
 */
import { SOURCE_OPTIONS, type StreamSpec } from '../streams/spec.ts';
import type { ConfigText } from './config-text.ts';
import { type Edit, renameStream } from './edit-yaml.ts';
import { differences, type FileLayer, type Flags, givenSource, isTakenOver, own } from './resolve.ts';
import type { Secrets } from './secrets.ts';
import { sourceText } from './source-text.ts';
import { choosesChain, placesIn, specOf, type StreamEntry, withFallback } from './stream-entry.ts';

export interface SaveContext {
  /** With its secrets revealed. */
  readonly file: FileLayer;
  readonly text: ConfigText;
  readonly flags: Flags;
  readonly secrets: Pick<Secrets, 'hide'>;
  /** The stream as a restart would give it now. */
  readonly declared?: StreamSpec;
}

/** Without a spec they remove the stream. */
export function streamEdits(name: string, newName: string, spec: StreamSpec | undefined, context: SaveContext): Edit[] {
  const { file, flags, declared, secrets } = context;
  const given = own(flags.streams, name);
  if (spec && given && name === newName && !isTakenOver(name, file, flags)) {
    const changes = differences(declared, spec);
    if (fitsTuning(changes, given)) return fieldEdits(['tuning', name], fieldsOf(changes, {}));
  }
  const edits: Edit[] = [[['tuning', name]], [['tuning', newName]]];
  if (given) {
    const { preset, chain, set, record } = given;
    edits.push([
      ['commandLine', name],
      literal({ source: secrets.hide(name, givenSource(given)), preset, chain, set, record }),
    ]);
  }
  if (!spec) return [...edits, [['streams', name]]];
  if (name !== newName) edits.push(renameStream(name, newName, own(file.streams, name) !== undefined));
  return [...edits, ...entryEdits(name, newName, spec, context)];
}

function fitsTuning(changes: Partial<StreamSpec>, given: StreamEntry): boolean {
  const free = [
    ...(choosesChain(given) ? [] : ['chain', 'preset', 'edits']),
    ...(given.record ? [] : ['record', 'lastRecord']),
  ];
  return Object.keys(changes).every((key) => free.includes(key));
}

function entryEdits(name: string, newName: string, spec: StreamSpec, context: SaveContext): Edit[] {
  const { file, flags, secrets, text } = context;
  const entry = own(file.streams, name);
  const asWritten = specOf(
    withFallback(entry ?? { source: 'whip' }, flags.defaults),
    file.presets,
    placesIn(file.folder),
  );
  const changes = differences(asWritten, spec);
  const newSource = !entry || 'source' in changes || 'missingSecret' in changes;
  const source = newSource && { source: spec.missingSecret ?? secrets.hide(newName, sourceText(spec.source)) };
  // A new entry names its preset, so that it is plain to see and no later --preset replaces it.
  const chain = !entry && { chain: spec.chain, preset: spec.preset, edits: spec.edits };
  const path = ['streams', newName];
  const edits = fieldEdits(path, { ...source, ...fieldsOf({ ...chain, ...changes }, flags.defaults) });
  if (!changes.publish) return edits;

  // A target that the file has already keeps its text, with its variables.
  const known = [entry?.publish ?? []].flat();
  const written = [own<StreamEntry>(text.document.toJS().streams, name)?.publish ?? []].flat();
  const targets = spec.publish.map((url) => written[known.indexOf(url)] ?? literal(secrets.hide(newName, url)));
  return [...edits, [[...path, 'publish'], targets]];
}

/** The fields of an entry that stand for these changes, but for the source and the targets. Undefined removes one. */
function fieldsOf(changes: Partial<StreamSpec>, defaults: Flags['defaults']): Record<string, unknown> {
  const { preset, chain, edits: { set, without, order } = {}, record } = changes;
  const plain = (['lastRecord', ...SOURCE_OPTIONS] as const).filter((key) => key in changes);
  return {
    ...(chain && { preset, chain: preset ? undefined : chain, set, without, order }),
    ...(record && { record: record === 'off' && !defaults?.record ? undefined : record }),
    ...Object.fromEntries(plain.map((key) => [key, changes[key]])),
  };
}

function fieldEdits(path: readonly string[], fields: Record<string, unknown>): Edit[] {
  return Object.entries(fields).map(([key, value]) => [[...path, key], literal(value)]);
}

/** Escapes `${`, so that text from the API can never read the server's environment through the file. */
export function literal<T>(value: T): T {
  if (value === undefined) return value;
  return JSON.parse(JSON.stringify(value).replaceAll('${', () => '$${'));
}
