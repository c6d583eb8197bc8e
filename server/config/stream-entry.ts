import { existsSync } from 'node:fs';
import type { Chain } from '../../pipeline/chain/chain.ts';
import { DEFAULT_PRESET, resolveChain } from '../../pipeline/chain/presets.ts';
import { InputError } from '../../pipeline/input-error.ts';
import { parseSource, type Source } from '../../pipeline/live/sources/source.ts';
import type { ChainChoice } from '../../pipeline/library/call.ts';
import type { RecordMode } from '../http/schemas.ts';
import { parseTarget } from '../streams/restream/target.ts';
import type { StreamSettings } from '../streams/stream.ts';
import { atField } from './field-error.ts';
import { mapChainFiles, place } from './paths.ts';
import type { Config } from './schema.ts';

/** A stream as the config file, the command line, the API or a program describes it. */
export interface StreamEntry extends Omit<StreamSettings, 'source' | 'chain'>, ChainChoice {
  readonly source: string | Source;
  readonly record?: RecordMode;
  /** RTSP, RTMP, SRT or WHIP URLs to send the enhanced stream to. `{name}` is the stream's name. */
  readonly publish?: string | readonly string[];
}

export interface StreamPlan {
  readonly settings: StreamSettings;
  readonly record: RecordMode;
  readonly publish: readonly string[];
}

/** How an entry's paths become absolute. Either may refuse one with an `InputError`. */
export interface Places {
  source(path: string): string;
  chainFile(path: string): string;
}

export function placesIn(folder: string): Places {
  return { source: (path) => place(path, folder), chainFile: (path) => place(path, folder) };
}

export function choosesChain({ preset, chain, set }: ChainChoice): boolean {
  return (preset ?? chain ?? set) !== undefined;
}

/** Fills an entry's gaps from `fallback`. Preset, chain and changes come together from one or the other. */
export function withFallback<Entry extends Partial<StreamEntry>>(
  entry: Entry,
  fallback: Partial<StreamEntry> = {},
): Entry {
  const { preset, chain, set } = choosesChain(entry) ? entry : fallback;
  const given = Object.entries(entry).filter(([, value]) => value !== undefined);
  return { ...fallback, ...(Object.fromEntries(given) as Entry), preset, chain, set };
}

/** The chain that a choice stands for, and the preset's name if that still describes it. */
export async function planChain(
  { preset, chain, set = [] }: ChainChoice,
  presets: Config['presets'],
  places: Places,
): Promise<{ chain: Chain; preset?: string }> {
  const base = chain ?? (await atField(['preset'], () => resolveChain({ preset }, presets)));
  const changed = await atField(['set'], () => resolveChain({ preset: 'own', set }, { own: base }));
  return {
    chain: await atField([chain ? 'chain' : 'set'], () => mapChainFiles(changed, places.chainFile)),
    preset: set.length > 0 ? undefined : (preset ?? (chain ? undefined : DEFAULT_PRESET)),
  };
}

export async function planStream(entry: StreamEntry, presets: Config['presets'], places: Places): Promise<StreamPlan> {
  const { record = 'off', publish: urls = [], set: _, ...rest } = entry;
  const source = await atField(['source'], () => planSource(entry.source, places));
  const chain = await planChain(entry, presets, places);
  const publish = [urls].flat();
  await atField(['publish'], () => publish.forEach((url) => parseTarget(url, 'name')));
  return { record, publish, settings: { ...rest, ...chain, source } };
}

export function planSource(given: string | Source, places: Places): Source {
  let source = typeof given === 'string' ? parseSource(given) : given;
  if (source.kind === 'file' && typeof given === 'string') source = { kind: 'file', path: places.source(given) };
  // The error for a missing file would repeat the password of a mistyped URL.
  if (source.kind === 'file' && /:.*@|\?.*=/.test(source.path.slice(2)) && !existsSync(source.path)) {
    throw new InputError('it is neither a file nor a URL such as rtsp://user:password@host/path');
  }
  return source;
}
