import { isDeepStrictEqual } from 'node:util';
import { type Chain, mapChainFiles } from '../../pipeline/chain/chain.ts';
import { DEFAULT_PRESET, PRESETS, resolveChain } from '../../pipeline/chain/presets.ts';
import { parseSource, type Source } from '../../pipeline/live/sources/source.ts';
import type { ChainChoice } from '../../pipeline/library/call.ts';
import { STAGES } from '../../pipeline/stages/index.ts';
import { parseTarget } from '../streams/restream/target.ts';
import { type ChainEdits, isSecretReference, type StreamSpec, type Tuning } from '../streams/spec.ts';
import { applyEdits, editsBetween } from './chain-edits.ts';
import { atField } from './field-error.ts';
import { place } from './paths.ts';
import type { Config } from './schema.ts';

/** A stream as the config file, the command line, the API or a program describes it. */
export interface StreamEntry
  extends Partial<Omit<StreamSpec, 'source' | 'publish' | 'edits' | 'missingSecret'>>, ChainEdits {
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

export function choosesChain({ preset, chain, set, without, order }: ChainChoice & ChainEdits): boolean {
  return (preset ?? chain ?? set ?? without ?? order) !== undefined;
}

/** Fills an entry's gaps from `fallback`. Preset, chain and changes come together from one or the other. */
export function withFallback<Entry extends Partial<StreamEntry>>(
  entry: Entry,
  fallback: Partial<StreamEntry> = {},
): Entry {
  const { preset, chain, set, without, order } = choosesChain(entry) ? entry : fallback;
  const given = Object.entries(entry).filter(([, value]) => value !== undefined);
  return { ...fallback, ...(Object.fromEntries(given) as Entry), preset, chain, set, without, order };
}

/** The chain that a choice stands for, and how it differs from its preset. With both, `chain` is an edit of `preset`. */
export function chainOf(choice: ChainChoice & ChainEdits, presets: Config['presets'], places: Places): Tuning {
  const preset = choice.preset ?? (choice.chain ? undefined : DEFAULT_PRESET);
  const exists = !choice.chain || hasPreset(preset, presets);
  const base = exists ? atField(['preset'], () => resolveChain({ preset }, presets)) : undefined;
  const edited = atField(['set'], () => applyEdits(choice.chain ?? base!, choice));
  const chain = atField([choice.chain ? 'chain' : 'set'], () => mapChainFiles(edited, places.chainFile));
  return base ? { chain, preset, edits: editsBetween(base, chain) } : { chain, preset: undefined, edits: undefined };
}

/** A choice of preset that keeps the masks of the chain that it replaces. Only a chain that is written out drops them. */
export function keepingMasks<Choice extends ChainChoice>(
  choice: Choice,
  old: Chain,
  presets: Config['presets'],
): Choice {
  if (choice.chain) return choice;
  const { preset = DEFAULT_PRESET } = choice;
  const base = atField(['preset'], () => resolveChain({ preset }, presets));
  const masks = old.filter(
    (step) => STAGES.get(step.stage)!.hides && !base.some((own) => isDeepStrictEqual(own, step)),
  );
  return masks.length > 0 ? { ...choice, preset, chain: [...masks, ...base] } : choice;
}

export function hasPreset(name: string | undefined, presets: Config['presets']): boolean {
  return name !== undefined && (Object.hasOwn(PRESETS, name) || Object.hasOwn(presets, name));
}

export function specOf(entry: StreamEntry, presets: Config['presets'], places: Places): StreamSpec {
  const { record = 'off', lastRecord, alwaysOn, rtspTransport, stallSeconds } = entry;
  return {
    ...sourceOf(entry.source, places),
    ...chainOf(entry, presets, places),
    record,
    lastRecord: record === 'off' ? lastRecord : undefined,
    publish: targetsOf(entry.publish),
    alwaysOn,
    rtspTransport,
    stallSeconds,
  };
}

export function sourceOf(given: string | Source, places: Places): Pick<StreamSpec, 'source' | 'missingSecret'> {
  if (typeof given !== 'string') return { source: given, missingSecret: undefined };
  if (isSecretReference(given)) return { source: { kind: 'whip' }, missingSecret: given };
  return atField(['source'], () => {
    const source = parseSource(given);
    return {
      source: source.kind === 'file' ? { ...source, path: places.source(given) } : source,
      missingSecret: undefined,
    };
  });
}

export function targetsOf(given: StreamEntry['publish'] = []): string[] {
  const urls = [given].flat();
  atField(['publish'], () => urls.forEach((url) => isSecretReference(url) || parseTarget(url, 'name')));
  return urls;
}
