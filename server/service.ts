import { EventEmitter } from 'node:events';
import { dirname } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { type Chain, chainFiles, parseChain } from '../pipeline/chain/chain.ts';
import { PRESETS } from '../pipeline/chain/presets.ts';
import type { EngineOptions } from '../pipeline/engines/engine.ts';
import { parseSource } from '../pipeline/live/sources/source.ts';
import type { ChainChoice } from '../pipeline/library/call.ts';
import { confinedTo } from './access/media-folder.ts';
import { ADMIN, type Rights } from './access/rights.ts';
import { Seats } from './access/seats.ts';
import { Tokens } from './access/tokens.ts';
import type { PresetInfo, Saved, StreamInfo } from './http/schemas.ts';
import type { ConfigFile } from './config/config-file.ts';
import { type Declarations, DeclaredStreams } from './config/declared-streams.ts';
import { atField, FieldError } from './config/field-error.ts';
import { literal, streamEdits } from './config/save-stream.ts';
import type { Config } from './config/schema.ts';
import {
  choosesChain,
  type Places,
  planChain,
  planSource,
  planStream,
  type StreamEntry,
  withFallback,
} from './config/stream-entry.ts';
import { Uploads } from './uploads/uploads.ts';
import { Publications } from './streams/restream/publications.ts';
import { Recorders } from './recordings/recorders.ts';
import { refuse } from './refusal.ts';
import { StreamRegistry } from './streams/registry.ts';
import type { Stream } from './streams/stream.ts';

/** The settings that are read once, at the start. */
const FIXED = ['host', 'port', 'publicUrl', 'tls', 'webrtc', 'engine', 'logLevel'] as const;
/** A stream has one publisher. The rest is room for offers that never connect. */
const PUBLISHERS_A_STREAM = 4;

export interface ServiceOptions extends Omit<Declarations, 'folder'> {
  readonly log: Logger;
  readonly engine: EngineOptions;
  readonly lingerSeconds?: number;
  readonly file?: ConfigFile;
  /** The admin token, if the config has none and one is needed. */
  readonly fallbackToken?: string;
  /** Lays the command line's settings over the file's. */
  override(config: Config): Config;
}

/** The running server without its HTTP: what the API and the control channel act on. */
export class Service extends EventEmitter<{ presets: [] }> {
  readonly streams: StreamRegistry;
  readonly recorders: Recorders;
  readonly publications: Publications;
  readonly uploads: Uploads;
  readonly seats: Seats;
  tokens: Tokens;
  readonly #declared: DeclaredStreams;
  /** Streams that the API is starting. They count against the limit. */
  readonly #adding = new Set<string>();
  /** The settings in force. */
  public config: Config;
  readonly options: ServiceOptions;

  constructor(config: Config, options: ServiceOptions) {
    super();
    this.config = config;
    this.options = options;
    this.setMaxListeners(0);
    const { log, engine, lingerSeconds, file, fallbackToken } = options;
    this.tokens = new Tokens(config.token ?? fallbackToken, config.tokens);
    this.streams = new StreamRegistry({ log, engine, lingerSeconds });
    this.recorders = new Recorders(this.streams, config.recording, log);
    this.publications = new Publications(log);
    this.uploads = new Uploads(() => this.config, engine, log);
    const live = new Set<string>();
    const note = (name: string, isLive: boolean): void => {
      live[isLive ? 'add' : 'delete'](name);
      this.uploads.giveWay(live.size > 0);
    };
    this.streams
      .on('status', ({ name, state }) => note(name, state === 'live'))
      .on('remove', ({ name }) => note(name, false));
    this.seats = new Seats((kind) => {
      const { limits } = this.config;
      return kind === 'publishers' ? limits.streams * PUBLISHERS_A_STREAM : limits[kind];
    });
    const declarations = { ...options, folder: file ? dirname(file.path) : '.' };
    this.#declared = new DeclaredStreams(declarations, this.streams, this.recorders, this.publications, log);
  }

  /** Starts the declared streams, and follows the config file. */
  async start(): Promise<void> {
    const { file, log, override } = this.options;
    if (file) await file.follow((config) => this.#prepare(override(config)), log);
    else await (await this.#prepare(this.config))();
  }

  /** The other sites that may use the server. */
  get origins(): string[] {
    const { origins, publicUrl } = this.config;
    return [...origins, ...(publicUrl ? [publicUrl] : [])].map((url) => new URL(url).origin);
  }

  stream(name: string): Stream {
    return this.streams.get(name) ?? refuse(404, 'there is no such stream');
  }

  describe(stream: Stream, rights: Rights = ADMIN): StreamInfo {
    const { status } = stream;
    return {
      ...status,
      source: rights.role === 'admin' ? status.source : '',
      recording: this.recorders.of(stream).status,
      publishing: rights.role === 'admin' ? this.publications.status(stream) : [],
    };
  }

  presets(): PresetInfo[] {
    return [
      ...Object.entries(PRESETS).map(([name, { summary, chain }]) => ({
        name,
        summary,
        builtIn: true,
        chain: parseChain(chain),
      })),
      ...Object.entries(this.config.presets).map(([name, chain]) => ({ name, builtIn: false, chain })),
    ];
  }

  /** The chain for a choice that came over the network. Throws an `InputError` if it names a file that it may not. */
  chooseChain(choice: ChainChoice): Promise<{ chain: Chain; preset?: string }> {
    return planChain(unambiguous(choice), this.config.presets, this.#places());
  }

  /** Changes a stream's chain, its source or both, for a caller over the network. `set` alone changes the chain it has. */
  tune(name: string, { source, ...choice }: ChainChoice & { readonly source?: string }): Promise<Stream> {
    return this.streams.set(name, async () => {
      const { settings } = this.stream(name);
      const base = (choice.preset ?? choice.chain) ? {} : { chain: settings.chain };
      const chosen = choosesChain(choice) ? await this.chooseChain({ ...choice, ...base }) : undefined;
      if (source === undefined)
        return { ...settings, ...(chosen ?? refuse(400, 'give a source, a preset, a chain or set')) };
      await checkRemoteSource(source);
      return { ...settings, ...chosen, source: await atField(['source'], () => planSource(source, this.#places())) };
    });
  }

  /** Adds or replaces a stream for a caller over the network. Recording and publishing go on unless it names them. */
  async put(name: string, entry: StreamEntry & { readonly source: string }): Promise<Stream> {
    await checkRemoteSource(entry.source);
    const { tuning, presets, limits } = this.config;
    const full = withFallback(unambiguous(entry), Object.hasOwn(tuning, name) ? tuning[name] : undefined);
    const { settings, publish } = await planStream(full, presets, this.#places());
    await atField(['publish'], () => this.publications.check(name, publish));
    if (
      !this.streams.get(name) &&
      new Set([...this.streams.list().map((each) => each.name), ...this.#adding, name]).size > limits.streams
    ) {
      refuse(503, `the server is at its limit of ${limits.streams} streams`);
    }
    const { record } = this.streams.get(name) ? entry : full;
    this.#adding.add(name);
    const stream = await this.streams.set(name, settings).finally(() => this.#adding.delete(name));
    if (record) this.recorders.of(stream).setMode(record);
    if (full.publish) this.publications.set(stream, publish);
    return stream;
  }

  /** Replaces the URLs that a stream publishes to. */
  async publish(name: string, urls: readonly string[]): Promise<Stream> {
    await atField(['publish'], () => this.publications.check(name, urls));
    const stream = this.stream(name);
    this.publications.set(stream, urls);
    return stream;
  }

  async saveStream(name: string): Promise<Saved> {
    const stream = this.stream(name);
    let note: string | undefined;
    const saved = await this.save((config, text) => {
      const running = {
        settings: stream.settings,
        record: this.recorders.of(stream).status.mode,
        publish: this.publications.urls(stream),
      };
      const result = streamEdits(
        name,
        running,
        this.#declared.plan(name),
        { config, text },
        this.#declared.declarations,
      );
      note = result.note;
      return result.edits;
    });
    return { ...saved, note };
  }

  async savePreset(name: string, choice: ChainChoice): Promise<Saved> {
    const { chain } = await this.chooseChain(choice);
    return this.save(() => [[['presets', name], literal(chain)]]);
  }

  async save(edits: Parameters<ConfigFile['save']>[0]): Promise<Saved> {
    const file = this.options.file ?? refuse(409, 'the server has no config file to save to');
    await file.save(edits);
    return { file: file.path };
  }

  async close(): Promise<void> {
    this.seats[Symbol.dispose]();
    await this.options.file?.close();
    await Promise.all([this.streams.close(), this.uploads.close(), this.recorders.close()]);
    await this.publications.settled();
  }

  #places(): Places {
    const { presets, tuning, mediaFolder } = this.config;
    const inUse = this.streams
      .list()
      .flatMap(({ name, settings }) => [settings.chain, this.#declared.plan(name)?.settings.chain]);
    const chains = [...Object.values(presets), ...Object.values(tuning).map(({ chain }) => chain), ...inUse];
    return confinedTo(
      mediaFolder,
      chains.flatMap((chain) => chainFiles(chain ?? [])),
    );
  }

  async #prepare(next: Config): Promise<() => Promise<void>> {
    // A token that is taken out of the file lasts until the next start, so that no slip opens the server.
    const admin = next.token ?? this.tokens.admin;
    if (next.tokens.length > 0 && !admin)
      throw new FieldError(['tokens'], 'these need an admin token: set "token" too');
    const applyStreams = await this.#declared.prepare(next);
    return async () => {
      const before = this.config;
      const waiting = FIXED.filter((key) => !isDeepStrictEqual(before[key], next[key]));
      if (waiting.length > 0) this.options.log.warn(`restart the server to apply the change to ${waiting.join(', ')}`);
      this.config = { ...next, ...Object.fromEntries(FIXED.map((key) => [key, before[key]])) };
      if (admin !== this.tokens.admin || !isDeepStrictEqual(before.tokens, next.tokens)) {
        this.tokens = new Tokens(admin, next.tokens);
      }
      this.recorders.configure(next.recording);
      await applyStreams();
      if (!isDeepStrictEqual(before.presets, next.presets)) await this.#followPresets();
    };
  }

  /** A stream that was given a preset through the API follows its edits, and keeps the chain if the preset goes. */
  async #followPresets(): Promise<void> {
    const presets = this.presets();
    for (const stream of this.streams.list()) {
      const { chain, preset: name } = stream.settings;
      const preset = presets.find((each) => each.name === name);
      if (name === undefined || isDeepStrictEqual(preset?.chain, chain)) continue;
      await stream.setChain(preset?.chain ?? chain, preset?.name).catch(() => stream.setChain(chain));
    }
    this.emit('presets');
  }
}

async function checkRemoteSource(source: string): Promise<void> {
  const { kind } = await atField(['source'], () => parseSource(source));
  if (kind === 'ffmpeg' || kind === 'device')
    refuse(403, 'ffmpeg: sources and devices come only from the command line or the config file');
}

/** A chain is not the preset that is sent along with it, and must not be saved or shown as that. */
function unambiguous<Choice extends ChainChoice>(choice: Choice): Choice {
  return choice.chain ? { ...choice, preset: undefined } : choice;
}
