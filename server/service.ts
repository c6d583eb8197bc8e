import { EventEmitter } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import { chainFiles, parseChain } from '../pipeline/chain/chain.ts';
import { PRESETS } from '../pipeline/chain/presets.ts';
import type { EngineOptions } from '../pipeline/engines/engine.ts';
import { parseSource } from '../pipeline/live/sources/source.ts';
import type { ChainChoice } from '../pipeline/library/call.ts';
import { confinedTo } from './access/media-folder.ts';
import { type Rights, viewOf } from './access/rights.ts';
import { Connections } from './access/connections.ts';
import { Tokens } from './access/tokens.ts';
import type { PresetInfo, Saved, StreamInfo } from './http/schemas.ts';
import { atField } from './config/field-error.ts';
import { LiveConfig, type LiveConfigOptions } from './config/live-config.ts';
import { literal, streamEdits } from './config/save-stream.ts';
import type { Config } from './config/schema.ts';
import {
  chainOf,
  choosesChain,
  type Places,
  sourceOf,
  specOf,
  type StreamEntry,
  targetsOf,
  withFallback,
} from './config/stream-entry.ts';
import { Uploads } from './uploads/uploads.ts';
import { Recordings } from './recordings/recordings.ts';
import { refuse } from './refusal.ts';
import type { StateFolder } from './state/state-folder.ts';
import { StreamRegistry } from './streams/registry.ts';
import type { RecordMode, StreamSpec } from './streams/spec.ts';
import type { Stream } from './streams/stream.ts';

/** A stream has one publisher. The rest is room for offers that never connect. */
const PUBLISHERS_A_STREAM = 4;

export interface ServiceOptions extends LiveConfigOptions {
  readonly engine: EngineOptions;
  readonly lingerSeconds?: number;
}

/** The running server without its HTTP: what the API and the control channel act on. */
export class Service extends EventEmitter<{ presets: [] }> {
  readonly streams: StreamRegistry;
  readonly settings: LiveConfig;
  readonly state: StateFolder;
  readonly recordings: Recordings;
  readonly uploads: Uploads;
  readonly connections: Connections;
  tokens: Tokens;
  readonly options: ServiceOptions;

  constructor(config: Config, options: ServiceOptions) {
    super();
    this.options = options;
    this.state = options.state;
    const { log, engine, lingerSeconds } = options;
    this.tokens = new Tokens(config.token, config.tokens);
    this.recordings = new Recordings(log);
    this.streams = new StreamRegistry({ log, engine, lingerSeconds, recordings: this.recordings });
    this.settings = new LiveConfig(config, this.streams, options).on('change', (before) => this.#follow(before));
    this.uploads = new Uploads(() => this.config, engine, log);
    const live = new Set<string>();
    const note = (name: string, isLive: boolean): void => {
      live[isLive ? 'add' : 'delete'](name);
      this.uploads.giveWay(live.size > 0);
    };
    this.streams
      .on('status', ({ name, state }) => note(name, state === 'live'))
      .on('remove', ({ name }) => note(name, false));
    this.connections = new Connections((kind) => {
      const { limits } = this.config;
      return kind === 'publishers' ? limits.streams * PUBLISHERS_A_STREAM : limits[kind];
    });
  }

  get config(): Config {
    return this.settings.config;
  }

  /** The other sites that may use the server. */
  get origins(): string[] {
    const { origins, publicUrl } = this.config;
    return [...origins, ...(publicUrl ? [publicUrl] : [])].map((url) => new URL(url).origin);
  }

  stream(name: string): Stream {
    return this.streams.get(name) ?? refuse(404, 'there is no such stream');
  }

  /** The streams that these rights may view, as they may see them. */
  visible(rights: Rights): StreamInfo[] {
    return this.streams.list().flatMap(({ status }) => viewOf(status, rights) ?? []);
  }

  presets(): PresetInfo[] {
    const own = Object.entries(this.config.presets).map(([name, chain]) => ({ name, builtIn: false, chain }));
    const builtIn = Object.entries(PRESETS).map(([name, preset]) => ({ ...preset, name, builtIn: true }));
    return [...builtIn, ...own].map((preset) => ({ ...preset, chain: parseChain(preset.chain) }));
  }

  /** The chain for a choice that came over the network. Throws an `InputError` if it names a file that it may not. */
  chooseChain(choice: ChainChoice): Pick<StreamSpec, 'chain' | 'preset'> {
    return chainOf(unambiguous(choice), this.config.presets, this.#places());
  }

  /** Changes a stream's chain, its source or both, for a caller over the network. `set` alone changes the chain it has. */
  tune(name: string, { source, ...choice }: ChainChoice & { readonly source?: string }): Promise<StreamInfo> {
    return this.#change(name, ({ chain }) => {
      const base = (choice.preset ?? choice.chain) ? {} : { chain };
      const chosen = choosesChain(choice) ? this.chooseChain({ ...choice, ...base }) : undefined;
      if (source === undefined) return chosen ?? refuse(400, 'give a source, a preset, a chain or set');
      checkRemoteSource(source);
      return { ...chosen, source: sourceOf(source, this.#places()) };
    });
  }

  /** Adds or replaces a stream for a caller over the network. Recording and restreams go on unless it names them. */
  async put(name: string, entry: StreamEntry & { readonly source: string }): Promise<StreamInfo> {
    checkRemoteSource(entry.source);
    await this.settings.change(name, () => {
      const { tuning, presets, limits } = this.config;
      const running = this.streams.get(name)?.spec;
      const saved = Object.hasOwn(tuning, name) ? tuning[name] : undefined;
      const fallback = running ? { ...saved, record: running.record, publish: running.publish } : saved;
      const spec = specOf(withFallback(unambiguous(entry), fallback), presets, this.#places());
      const full = !running && this.streams.list().length >= limits.streams;
      return full ? refuse(503, `the server is at its limit of ${limits.streams} streams`) : spec;
    });
    return this.stream(name).status;
  }

  restream(name: string, urls: StreamEntry['publish']): Promise<StreamInfo> {
    return this.#change(name, () => ({ publish: targetsOf(urls) }));
  }

  record(name: string, record: RecordMode): Promise<StreamInfo> {
    return this.#change(name, () => ({ record }));
  }

  async saveStream(name: string): Promise<Saved> {
    let note: string | undefined;
    const file = await this.settings.save((config, text) => {
      const declared = this.settings.declared.get(name);
      const result = streamEdits(name, this.stream(name).spec, declared, { config, text }, this.options);
      note = result.note;
      return result.edits;
    });
    return { file, note };
  }

  async savePreset(name: string, choice: ChainChoice): Promise<Saved> {
    const { chain } = this.chooseChain(choice);
    return { file: await this.settings.save(() => [[['presets', name], literal(chain)]]) };
  }

  async close(): Promise<void> {
    await Promise.all([this.settings.close(), this.uploads.close(), this.recordings.close()]);
  }

  async #change(name: string, changes: (spec: StreamSpec) => Partial<StreamSpec>): Promise<StreamInfo> {
    await this.settings.change(name, () => ({ ...this.stream(name).spec, ...changes(this.stream(name).spec) }));
    return this.stream(name).status;
  }

  #places(): Places {
    const { presets, tuning, mediaFolder } = this.config;
    const inUse = [...Object.values(tuning), ...this.streams.specs.values(), ...this.settings.declared.values()];
    const chains = [...Object.values(presets), ...inUse.map(({ chain }) => chain ?? [])];
    return confinedTo(mediaFolder, chains.flatMap(chainFiles));
  }

  #follow(before: Config): void {
    const { token, tokens, recording, presets } = this.config;
    if (!isDeepStrictEqual([token, tokens], [before.token, before.tokens])) this.tokens = new Tokens(token, tokens);
    this.recordings.configure(recording);
    if (!isDeepStrictEqual(presets, before.presets)) this.emit('presets');
  }
}

function checkRemoteSource(source: string): void {
  const { kind } = atField(['source'], () => parseSource(source));
  if (kind === 'ffmpeg' || kind === 'device')
    refuse(403, 'ffmpeg: sources and devices come only from the command line or the config file');
}

/** A chain is not the preset that is sent along with it, and must not be saved or shown as that. */
function unambiguous<Choice extends ChainChoice>(choice: Choice): Choice {
  return choice.chain ? { ...choice, preset: undefined } : choice;
}
