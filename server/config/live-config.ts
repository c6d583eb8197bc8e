import { EventEmitter } from 'node:events';
import { dirname } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import PQueue from 'p-queue';
import type { Logger } from 'pino';
import { refuse } from '../refusal.ts';
import type { StateFolder } from '../state/state-folder.ts';
import type { StreamRegistry } from '../streams/registry.ts';
import type { Specs, StreamSpec } from '../streams/spec.ts';
import type { ConfigFile, Edits } from './config-file.ts';
import { FieldError } from './field-error.ts';
import { type FileLayer, type Flags, resolve, runtimeLayer } from './resolve.ts';
import type { Config } from './schema.ts';

/** The settings that are read once, at the start. */
const FIXED = ['host', 'port', 'publicUrl', 'tls', 'webrtc', 'engine', 'logLevel'] as const;

export interface LiveConfigOptions extends Flags {
  readonly log: Logger;
  readonly file?: ConfigFile;
  readonly state: StateFolder;
  /** Lays the command line's settings over the file's. */
  override(config: Config): Config;
}

/** The settings in force. Every change to them, from the file or the API, passes through its one queue. */
export class LiveConfig extends EventEmitter<{ change: [before: Config] }> {
  config: Config;
  /** The streams as the file and the command line have them. */
  declared: Specs = new Map();
  readonly #queue = new PQueue({ concurrency: 1 });
  readonly #streams: StreamRegistry;
  readonly #options: LiveConfigOptions;

  constructor(config: Config, streams: StreamRegistry, options: LiveConfigOptions) {
    super();
    this.config = config;
    this.#streams = streams;
    this.#options = options;
  }

  /** Starts the declared streams, and follows the config file. */
  start(): Promise<void> {
    const { file, log } = this.#options;
    file?.watch(() => void this.#queue.add(() => file.reload(this.#adopt, log)));
    return this.#queue.add(() => (file ? file.load(this.#adopt) : this.#adopt(this.config)));
  }

  /** Adds, changes or removes a stream until the server stops. `wanted` is called once the earlier changes are done. */
  change(name: string, wanted: () => StreamSpec | undefined): Promise<void> {
    return this.#queue.add(async () => {
      const running = new Map(this.#streams.specs);
      const spec = wanted();
      if (spec) running.set(name, spec);
      else running.delete(name);
      try {
        const runtime = runtimeLayer(this.declared, running);
        await this.#streams.apply(resolve(this.#fileLayer(this.config), this.#options, runtime));
      } catch (error) {
        throw error instanceof FieldError ? new FieldError(error.path.slice(2), error.reason) : error;
      }
    });
  }

  /** Edits the config file, and puts it into effect. Resolves to its path. */
  async save(edits: Edits): Promise<string> {
    const file = this.#options.file ?? refuse(409, 'the server has no config file to save to');
    await this.#queue.add(() => file.save(edits, this.#adopt));
    return file.path;
  }

  /** Ends every stream, after the changes that are waiting. */
  close(): Promise<void> {
    this.#options.file?.close();
    return this.#queue.add(() => this.#streams.close());
  }

  #fileLayer(config: Config): FileLayer {
    return { ...config, folder: dirname(this.#options.file?.path ?? '.') };
  }

  readonly #adopt = async (written: Config, write?: () => Promise<void>): Promise<void> => {
    const before = this.config;
    const next = this.#options.override(written);
    // A token that is taken out of the file lasts until the next start, so that no slip opens the server.
    const token = next.token ?? before.token;
    if (next.tokens.length > 0 && !token)
      throw new FieldError(['tokens'], 'these need an admin token: start without --no-token');
    try {
      const file = this.#fileLayer(next);
      const declared = resolve(file, this.#options);
      const specs = resolve(file, this.#options, runtimeLayer(this.declared, this.#streams.specs, declared));
      await this.#streams.apply(specs, async () => {
        await write?.();
        const waiting = FIXED.filter((key) => !isDeepStrictEqual(before[key], next[key]));
        if (waiting.length > 0)
          this.#options.log.warn(`restart the server to apply the change to ${waiting.join(', ')}`);
        this.config = { ...next, token, ...Object.fromEntries(FIXED.map((key) => [key, before[key]])) };
        this.declared = declared;
        this.emit('change', before);
      });
    } catch (error) {
      // A fault of a stream that is not in the file has no line there.
      const elsewhere =
        error instanceof FieldError && error.path[0] === 'streams' && !next.streams[String(error.path[1])];
      throw elsewhere ? new FieldError([], error.reason) : error;
    }
  };
}
