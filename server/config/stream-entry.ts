import { DEFAULT_PRESET, resolveChain } from '../../pipeline/chain/presets.ts';
import { parseSource, type Source } from '../../pipeline/live/sources/source.ts';
import type { ChainChoice } from '../../pipeline/library/call.ts';
import { parseTarget } from '../streams/restream/target.ts';
import type { StreamSpec } from '../streams/spec.ts';
import { atField } from './field-error.ts';
import { mapChainFiles, place } from './paths.ts';
import type { Config } from './schema.ts';

/** A stream as the config file, the command line, the API or a program describes it. */
export interface StreamEntry extends Partial<Omit<StreamSpec, 'source' | 'publish'>>, ChainChoice {
  readonly source: string | Source;
  /** RTSP, RTMP, SRT or WHIP URLs to send the enhanced stream to. `{name}` is the stream's name. */
  readonly publish?: string | readonly string[];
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
export function chainOf(
  { preset, chain, set = [] }: ChainChoice,
  presets: Config['presets'],
  places: Places,
): Pick<StreamSpec, 'chain' | 'preset'> {
  const base = chain ?? atField(['preset'], () => resolveChain({ preset }, presets));
  const changed = atField(['set'], () => resolveChain({ preset: 'own', set }, { own: base }));
  return {
    chain: atField([chain ? 'chain' : 'set'], () => mapChainFiles(changed, places.chainFile)),
    preset: set.length > 0 ? undefined : (preset ?? (chain ? undefined : DEFAULT_PRESET)),
  };
}

export function specOf(entry: StreamEntry, presets: Config['presets'], places: Places): StreamSpec {
  const { record = 'off', alwaysOn, rtspTransport, stallSeconds } = entry;
  return {
    source: sourceOf(entry.source, places),
    ...chainOf(entry, presets, places),
    record,
    publish: targetsOf(entry.publish),
    alwaysOn,
    rtspTransport,
    stallSeconds,
  };
}

export function sourceOf(given: string | Source, places: Places): Source {
  if (typeof given !== 'string') return given;
  return atField(['source'], () => {
    const source = parseSource(given);
    return source.kind === 'file' ? { kind: 'file', path: places.source(given) } : source;
  });
}

export function targetsOf(given: StreamEntry['publish'] = []): string[] {
  const urls = [given].flat();
  atField(['publish'], () => urls.forEach((url) => parseTarget(url, 'name')));
  return urls;
}
