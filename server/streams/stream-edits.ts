import { type Chain, chainFiles } from '../../pipeline/chain/chain.ts';
import type { ChainChoice } from '../../pipeline/library/call.ts';
import { parseSource } from '../../pipeline/live/sources/source.ts';
import { confinedTo } from '../access/media-folder.ts';
import { applyEdits, editsBetween } from '../config/chain-edits.ts';
import { atField, FieldError } from '../config/field-error.ts';
import type { ChangeOptions, LiveConfig } from '../config/live-config.ts';
import { own } from '../config/resolve.ts';
import {
  chainOf,
  choosesChain,
  keepingMasks,
  type Places,
  sourceOf,
  specOf,
  type StreamEntry,
  targetsOf,
  withFallback,
} from '../config/stream-entry.ts';
import type { StreamInfo } from '../http/schemas.ts';
import { refuse } from '../refusal.ts';
import type { StreamRegistry } from './registry.ts';
import { isSecretReference, type RecordMode, type StreamSpec, type Tuning } from './spec.ts';

export interface TuneRequest extends ChainChoice {
  readonly source?: string;
  /** The preset that `chain` is an edit of. */
  readonly base?: string;
  /** The chain that the caller changed into `chain`. Only the difference is applied, to the chain that runs. */
  readonly from?: Chain;
}

/** What a caller over the network may do to the streams. With `save` a change outlasts a restart. */
export class StreamEdits {
  readonly #streams: StreamRegistry;
  readonly #settings: LiveConfig;

  constructor(streams: StreamRegistry, settings: LiveConfig) {
    this.#streams = streams;
    this.#settings = settings;
  }

  /** The chain that a caller's choice stands for. Throws an `InputError` if it names a file that the caller may not. */
  chooseChain(choice: ChainChoice, base?: string): Tuning {
    // A chain is not the preset that is sent along with it, and must not be saved or shown as that.
    const preset = choice.chain ? base : choice.preset;
    return chainOf({ ...choice, preset }, this.#settings.config.presets, this.#places());
  }

  /** Changes a stream's chain, its source or both. `set` alone changes the chain that it has. */
  tune(name: string, { source, base, from, ...choice }: TuneRequest, save?: boolean): Promise<StreamInfo> {
    const retune = ({ chain, preset }: StreamSpec): Tuning | undefined => {
      if (from && choice.chain)
        return this.chooseChain({ chain: applyEdits(chain, editsBetween(from, choice.chain)) }, preset);
      if (choice.chain) return this.chooseChain(choice, base);
      if (choice.preset)
        return this.chooseChain(keepingMasks(choice, chain, this.#settings.config.presets), choice.preset);
      return choosesChain(choice) ? this.chooseChain({ ...choice, chain }, preset) : undefined;
    };
    return this.#change(name, { save, mends: source !== undefined }, (spec) => {
      if (source === undefined) return retune(spec) ?? refuse(400, 'give a source, a preset, a chain or set');
      checkRemote({ source });
      return { ...retune(spec), ...sourceOf(source, this.#places()) };
    });
  }

  /** Adds or replaces a stream. Recording, restreams and masks go on unless the entry names them. */
  async put(name: string, entry: StreamEntry & { readonly source: string }, save?: boolean): Promise<StreamInfo> {
    checkRemote(entry);
    const patch = (): StreamSpec => {
      const { tuning, presets, limits } = this.#settings.config;
      const running = this.#streams.get(name)?.spec;
      const goesOn = running && { record: running.record, lastRecord: running.lastRecord, publish: running.publish };
      const chosen = entry.chain ? { ...entry, preset: undefined } : entry;
      const filled = withFallback(chosen, { ...own(tuning, name), ...goesOn });
      const spec = specOf(keepingMasks(filled, running?.chain ?? [], presets), presets, this.#places());
      const full = !running && this.#streams.list().length >= limits.streams;
      return full ? refuse(503, `the server is at its limit of ${limits.streams} streams`) : spec;
    };
    await this.#settings.change(name, patch, { save });
    return this.#streams.named(name).status;
  }

  restream(name: string, publish: StreamEntry['publish'], save?: boolean): Promise<StreamInfo> {
    checkRemote({ publish });
    return this.#change(name, { save }, () => ({ publish: targetsOf(publish) }));
  }

  /** `on` takes up the mode in which the stream last recorded. */
  record(name: string, mode: RecordMode | 'on', save?: boolean): Promise<StreamInfo> {
    return this.#change(name, { save }, ({ record, lastRecord }) => {
      const last = record === 'off' ? lastRecord : record;
      if (mode === 'off') return { record: mode, lastRecord: last === 'enhanced' ? undefined : last };
      return { record: mode === 'on' ? (last ?? 'enhanced') : mode, lastRecord: undefined };
    });
  }

  /** The recordings and links follow, so where there is a config file the new name is always saved. */
  rename(name: string, newName: string, save: boolean): Promise<StreamInfo> {
    return this.#change(name, { save, newName }, () => {
      const taken = newName !== name && (this.#streams.get(newName) ?? this.#settings.declared.get(newName));
      return taken ? refuse(409, `there is already a stream named ${newName}`) : {};
    });
  }

  /** Writes the whole stream to the config file. */
  async save(name: string): Promise<void> {
    await this.#change(name, { save: true }, (spec) => spec);
  }

  remove(name: string, save?: boolean): Promise<void> {
    const { declared, config } = this.#settings;
    const isKept = declared.has(name) || own(config.tuning, name) !== undefined;
    return this.#settings.change(name, () => void this.#streams.named(name), { save: save && isKept });
  }

  async #change(
    name: string,
    options: ChangeOptions,
    patch: (spec: StreamSpec) => Partial<StreamSpec>,
  ): Promise<StreamInfo> {
    await this.#settings.change(name, () => patch(this.#streams.named(name).spec), options);
    return this.#streams.named(options.newName ?? name).status;
  }

  #places(): Places {
    const { config, declared } = this.#settings;
    const inUse = [...Object.values(config.tuning), ...this.#streams.specs.values(), ...declared.values()];
    const chains = [...Object.values(config.presets), ...inUse.map(({ chain }) => chain ?? [])];
    return confinedTo(config.mediaFolder, chains.flatMap(chainFiles));
  }
}

/** Refuses what only the machine's own user may name. */
function checkRemote({ source, publish = [] }: Pick<StreamEntry, 'publish'> & { readonly source?: string }): void {
  if ([source ?? [], publish].flat().some(isSecretReference)) {
    throw new FieldError([], 'a secret: reference goes only in the config file; give the URL itself');
  }
  const kind = source !== undefined && atField(['source'], () => parseSource(source)).kind;
  if (kind === 'ffmpeg' || kind === 'device') {
    refuse(403, 'ffmpeg: sources and devices come only from the command line or the config file');
  }
}
