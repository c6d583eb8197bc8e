import { EventEmitter } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import { parseChain } from '../pipeline/chain/chain.ts';
import { PRESETS } from '../pipeline/chain/presets.ts';
import type { EngineOptions } from '../pipeline/engines/engine.ts';
import type { ChainChoice } from '../pipeline/library/call.ts';
import { type Rights, viewOf } from './access/rights.ts';
import { Connections } from './access/connections.ts';
import { Tokens } from './access/tokens.ts';
import type { PresetInfo, Saved, StreamInfo } from './http/schemas.ts';
import { LiveConfig, type LiveConfigOptions } from './config/live-config.ts';
import { literal } from './config/save-stream.ts';
import type { Config } from './config/schema.ts';
import { Uploads } from './uploads/uploads.ts';
import { Recordings } from './recordings/recordings.ts';
import { refuse } from './refusal.ts';
import type { StateFolder } from './state/state-folder.ts';
import { StreamRegistry } from './streams/registry.ts';
import { StreamEdits } from './streams/stream-edits.ts';
import type { Tuning } from './streams/spec.ts';
import type { Stream } from './streams/stream.ts';

/** A stream has one publisher, and the rest is room for offers that never connect. Snapshots wait for one frame. */
const FOR_EACH_STREAM = { publishers: 4, snapshots: 8 };

export interface ServiceOptions extends LiveConfigOptions {
  readonly engine: EngineOptions;
  readonly lingerSeconds?: number;
}

/** The running server without its HTTP: what the API and the control channel act on. */
export class Service extends EventEmitter<{ presets: [] }> {
  readonly streams: StreamRegistry;
  readonly settings: LiveConfig;
  readonly edits: StreamEdits;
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
    this.recordings = new Recordings(options.state, log);
    this.streams = new StreamRegistry({
      log,
      engine,
      lingerSeconds,
      recordings: this.recordings,
      unsaved: (name, spec) => this.settings.unsaved(name, spec),
    });
    this.settings = new LiveConfig(config, this.streams, options).on('change', (before) => this.#follow(before));
    this.edits = new StreamEdits(this.streams, this.settings);
    this.uploads = new Uploads(() => this.config, options);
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
      return kind === 'viewers' || kind === 'pages' ? limits[kind] : limits.streams * FOR_EACH_STREAM[kind];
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
    return this.streams.named(name);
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
  chooseChain(choice: ChainChoice): Tuning {
    return this.edits.chooseChain(choice);
  }

  async savePreset(name: string, choice: ChainChoice, overwrite: boolean): Promise<Saved> {
    const { chain } = this.chooseChain(choice);
    const file = await this.settings.save(() => {
      if (!overwrite && Object.hasOwn(this.config.presets, name))
        refuse(412, `there is already a preset named ${name}`);
      return [[['presets', name], literal(chain)]];
    });
    return { file };
  }

  async close(): Promise<void> {
    await Promise.all([this.settings.close(), this.uploads.close(), this.recordings.close()]);
  }

  #follow(before: Config): void {
    const { token, tokens, recording, presets } = this.config;
    if (!isDeepStrictEqual([token, tokens], [before.token, before.tokens])) this.tokens = new Tokens(token, tokens);
    this.recordings.configure(recording);
    if (!isDeepStrictEqual(presets, before.presets)) this.emit('presets');
  }
}
