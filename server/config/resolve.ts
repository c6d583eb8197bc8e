/**
 * What each stream is to do, worked out from layers. A higher layer wins, field by field:
 *
 *   runtime   what the API has changed, added or removed since the start
 *   entry     the stream's own entry, in the file or on the command line
 *   defaults  the command line's options, for the file's streams
 *   tuning    the file's saved settings for that name
 *
 * The streams that the three lower layers give are the "declared" ones. Nothing here reads a file or changes anything.
 */
import { isDeepStrictEqual } from 'node:util';
import type { Chain } from '../../pipeline/chain/chain.ts';
import { checkDistinct } from '../streams/restream/target.ts';
import { isSecretReference, type Specs, type StreamSpec } from '../streams/spec.ts';
import { atField, FieldError } from './field-error.ts';
import type { Config } from './schema.ts';
import { sourceText } from './source-text.ts';
import {
  chainOf,
  choosesChain,
  hasPreset,
  keepingMasks,
  placesIn,
  sourceOf,
  specOf,
  type StreamEntry,
  withFallback,
} from './stream-entry.ts';

const TUNING = ['chain', 'preset', 'edits'] as const;

export interface FileLayer extends Pick<Config, 'streams' | 'tuning' | 'presets' | 'commandLine'> {
  /** Where relative paths start. */
  readonly folder: string;
}

/** What the command line or the calling program asks for. */
export interface Flags {
  /** Streams beside the config file's. */
  readonly streams?: Readonly<Record<string, StreamEntry>>;
  /** What the config file's streams have unless they say otherwise. */
  readonly defaults?: Partial<StreamEntry>;
}

/** By name: the fields that differ from the declared stream, all those of an added one, or null for a removed one. */
export type Runtime = ReadonlyMap<string, Partial<StreamSpec> | null>;

/** Throws a `FieldError` for the first fault. */
export function resolve(file: FileLayer, flags: Flags, runtime: Runtime = new Map()): Specs {
  const specs = declare(file, flags);
  for (const [name, changes] of runtime) {
    if (changes) specs.set(name, { ...specs.get(name)!, ...changes, ...followPreset(changes, file) });
    else specs.delete(name);
  }
  checkDistinct([...specs].map(([name, { publish }]) => [name, publish.filter((url) => !isSecretReference(url))]));
  return specs;
}

/** A field of a record whose keys are users' names, which may be `constructor`. */
export function own<Value>(record: Readonly<Record<string, Value>> | undefined, name: string): Value | undefined {
  return record && Object.hasOwn(record, name) ? record[name] : undefined;
}

export function givenSource({ source }: StreamEntry): string {
  return sourceText(sourceOf(source, placesIn('.')).source);
}

/** Whether the file has taken over a stream of the command line. That ends if the command line gives another source. */
export function isTakenOver(name: string, file: Pick<FileLayer, 'commandLine'>, flags: Flags): boolean {
  const [given, noted] = [own(flags.streams, name), own(file.commandLine, name)];
  return given !== undefined && noted !== undefined && noted.source === givenSource(given);
}

function declare(file: FileLayer, flags: Flags): Map<string, StreamSpec> {
  const { streams, tuning, presets, commandLine, folder } = file;
  const specs = new Map<string, StreamSpec>();
  const add = (name: string, entry: StreamEntry, places = placesIn(folder)): void => {
    const spec = atField(['streams', name], () => specOf(withFallback(entry, own(tuning, name)), presets, places));
    specs.set(name, spec);
  };
  for (const [name, entry] of Object.entries(tuning)) {
    atField(['tuning', name], () => specOf({ ...entry, source: 'whip' }, presets, placesIn(folder)));
  }
  for (const [name, entry] of Object.entries(flags.streams ?? {})) {
    if (isTakenOver(name, file, flags)) continue;
    add(name, entry, { ...placesIn(choosesChain(entry) ? '.' : folder), source: placesIn('.').source });
  }
  for (const [name, entry] of Object.entries(streams)) {
    const [given, noted] = [own(flags.streams, name), own(commandLine, name)];
    if (given && !noted) throw new FieldError(['streams', name], 'the command line has this name too');
    if (specs.has(name)) continue;
    const newest = given && noted ? withFallback({ ...flagsSince(noted, given), source: entry.source }, entry) : entry;
    // Another preset on the command line must not uncover what was masked and saved.
    const saved = (): Chain => chainOf(entry, presets, placesIn(folder)).chain;
    const retuned = newest.preset !== entry.preset || newest.set !== entry.set || newest.chain !== entry.chain;
    const filled = withFallback(newest, flags.defaults);
    add(name, retuned ? atField(['streams', name], () => keepingMasks(filled, saved(), presets)) : filled);
  }
  return specs;
}

/** The options that the user has changed on the command line since the file took its stream over. They win again. */
function flagsSince(noted: Partial<StreamEntry>, { preset, chain, set, record }: StreamEntry): Partial<StreamEntry> {
  return {
    ...(!isDeepStrictEqual([preset, chain, set], [noted.preset, noted.chain, noted.set]) && { preset, chain, set }),
    ...(record !== noted.record && { record }),
  };
}

/** A stream that was given a preset follows it, edits and all, and keeps the chain if the preset goes. */
function followPreset({ preset, edits }: Partial<StreamSpec>, { presets, folder }: FileLayer): Partial<StreamSpec> {
  if (preset === undefined) return {};
  if (!hasPreset(preset, presets)) return { preset: undefined, edits: undefined };
  return chainOf({ preset, ...edits }, presets, placesIn(folder));
}

/** The fields of `after` that differ from `before`. Those of the tuning go together. */
export function differences(before: Partial<StreamSpec> = {}, after: StreamSpec): Partial<StreamSpec> {
  const keys = Object.keys({ ...before, ...after }) as (keyof StreamSpec)[];
  const changed = keys.filter((key) => !(key in before) || !isDeepStrictEqual(before[key], after[key]));
  if (TUNING.some((key) => changed.includes(key))) changed.push(...TUNING);
  return Object.fromEntries(changed.map((key) => [key, after[key]]));
}

/**
 * The runtime layer that turns the `declared` streams into the `running` ones. If the file is being edited, so that it
 * declares `edited`, this is a three-way merge: what the API changed stays, unless the edit is to that very field.
 */
export function runtimeLayer(declared: Specs, running: Specs, edited = declared): Runtime {
  const runtime = new Map<string, Partial<StreamSpec> | null>();
  for (const [name, spec] of running) {
    const after = edited.get(name);
    if (!after && declared.has(name)) continue;
    const before = declared.get(name);
    // A new entry that names no target leaves the stream's restreams running.
    const touched = after && differences(before ?? { publish: [] }, after);
    // Unsaved tuning outlasts an edit to the preset under it.
    const { chain, preset, edits } = spec;
    const onlyPreset =
      before?.preset && isDeepStrictEqual([before.preset, before.edits], [after?.preset, after?.edits]);
    const tuned = onlyPreset && 'chain' in differences(before, spec);
    runtime.set(name, differences(after, { ...spec, ...touched, ...(tuned && { chain, preset, edits }) }));
  }
  for (const [name, before] of declared) {
    // An edit to its entry brings a removed stream back. An edit to its preset changes only the chain, and must not.
    const sameEntry = isDeepStrictEqual(before, { ...edited.get(name), chain: before.chain });
    if (sameEntry && !running.has(name)) runtime.set(name, null);
  }
  return runtime;
}
