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
import { PRESETS, resolveChain } from '../../pipeline/chain/presets.ts';
import { checkDistinct } from '../streams/restream/target.ts';
import type { Specs, StreamSpec } from '../streams/spec.ts';
import { atField, FieldError } from './field-error.ts';
import type { Config } from './schema.ts';
import { choosesChain, placesIn, specOf, type StreamEntry, withFallback } from './stream-entry.ts';

export interface FileLayer extends Pick<Config, 'streams' | 'tuning' | 'presets'> {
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
    if (changes) specs.set(name, { ...specs.get(name)!, ...changes, ...followPreset(changes, file.presets) });
    else specs.delete(name);
  }
  checkDistinct([...specs].map(([name, { publish }]) => [name, publish]));
  return specs;
}

function declare({ streams, tuning, presets, folder }: FileLayer, flags: Flags): Map<string, StreamSpec> {
  const specs = new Map<string, StreamSpec>();
  const saved = new Map(Object.entries(tuning));
  const add = (name: string, entry: StreamEntry, places = placesIn(folder)): void => {
    if (specs.has(name)) throw new FieldError(['streams', name], 'the command line has this name too');
    const spec = atField(['streams', name], () => specOf(withFallback(entry, saved.get(name)), presets, places));
    specs.set(name, spec);
  };
  for (const [name, entry] of saved) {
    atField(['tuning', name], () => specOf({ ...entry, source: 'whip' }, presets, placesIn(folder)));
  }
  for (const [name, entry] of Object.entries(flags.streams ?? {})) {
    add(name, entry, { ...placesIn(choosesChain(entry) ? '.' : folder), source: placesIn('.').source });
  }
  for (const [name, entry] of Object.entries(streams)) add(name, withFallback(entry, flags.defaults));
  return specs;
}

/** A stream that was given a preset follows its edits, and keeps the chain if the preset goes. */
function followPreset({ preset }: Partial<StreamSpec>, presets: Config['presets']): Partial<StreamSpec> {
  if (preset === undefined) return {};
  const exists = Object.hasOwn({ ...PRESETS, ...presets }, preset);
  return exists ? { chain: resolveChain({ preset }, presets) } : { preset: undefined };
}

/** The fields of `after` that differ from `before`. A chain and its preset's name go together. */
export function differences(before: Partial<StreamSpec> = {}, after: StreamSpec): Partial<StreamSpec> {
  const keys = Object.keys({ ...before, ...after }) as (keyof StreamSpec)[];
  const changed = keys.filter((key) => !(key in before) || !isDeepStrictEqual(before[key], after[key]));
  if (changed.includes('chain') || changed.includes('preset')) changed.push('chain', 'preset');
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
    // A new entry that names no target leaves the stream's restreams running.
    const edits = after && differences(declared.get(name) ?? { publish: [] }, after);
    runtime.set(name, differences(after, { ...spec, ...edits }));
  }
  for (const [name, before] of declared) {
    // An edit to its entry brings a removed stream back. An edit to its preset changes only the chain, and must not.
    const sameEntry = isDeepStrictEqual(before, { ...edited.get(name), chain: before.chain });
    if (sameEntry && !running.has(name)) runtime.set(name, null);
  }
  return runtime;
}
