import { EventEmitter } from 'node:events';
import { dirname } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import PQueue from 'p-queue';
import type { Logger } from 'pino';
import { InputError } from '../../pipeline/input-error.ts';
import { Refusal, refuse } from '../refusal.ts';
import type { StateFolder } from '../state/state-folder.ts';
import type { StreamRegistry } from '../streams/registry.ts';
import { SOURCE_OPTIONS, type Specs, type StreamSpec } from '../streams/spec.ts';
import type { ConfigFile } from './config-file.ts';
import type { ConfigText } from './config-text.ts';
import type { Edit } from './edit-yaml.ts';
import { FieldError } from './field-error.ts';
import { differences, type FileLayer, type Flags, isTakenOver, own, resolve, runtimeLayer } from './resolve.ts';
import { streamEdits } from './save-stream.ts';
import type { Config } from './schema.ts';
import { Secrets } from './secrets.ts';

/** The settings that are read once, at the start. */
const FIXED = ['host', 'port', 'publicUrl', 'trustedProxies', 'tls', 'webrtc', 'engine', 'logLevel'] as const;

export interface LiveConfigOptions extends Flags {
  readonly log: Logger;
  readonly file?: ConfigFile;
  readonly state: StateFolder;
  /** Lays the command line's settings over the file's. */
  override(config: Config): Config;
}

/** Gives a stream's new fields, which for a new stream are all of them, or undefined to remove it. */
type Patch = () => Partial<StreamSpec> | undefined;

export interface ChangeOptions {
  /** Write the changed fields to the config file too. The stream's other unsaved fields stay unsaved. */
  readonly save?: boolean;
  readonly newName?: string;
  /** A new source is the same camera at another address. */
  readonly mends?: boolean;
}

interface StreamChange extends ChangeOptions {
  readonly name: string;
  readonly newName: string;
  readonly fields: ReturnType<Patch>;
}

/** The settings in force. Every change to them, from the file or the API, passes through its one queue. */
export class LiveConfig extends EventEmitter<{ change: [before: Config] }> {
  config: Config;
  /** The streams as the file and the command line have them, which is what a restart would give. */
  declared: Specs = new Map();
  readonly #queue = new PQueue({ concurrency: 1 });
  readonly #streams: StreamRegistry;
  readonly #secrets: Secrets;
  readonly #options: LiveConfigOptions;

  constructor(config: Config, streams: StreamRegistry, options: LiveConfigOptions) {
    super();
    this.config = config;
    this.#streams = streams;
    this.#secrets = new Secrets(options.state);
    this.#options = options;
  }

  /** Starts the declared streams, and follows the config file. */
  async start(): Promise<void> {
    const { file, log, streams = {} } = this.#options;
    file?.watch(() => void this.#queue.add(() => file.reload(this.#adopt, log)));
    await this.#queue.add(() => (file ? file.load(this.#adopt) : this.#adopt(this.config)));
    for (const stream of Object.keys(streams).filter((name) => isTakenOver(name, this.config, this.#options))) {
      const undo = `to undo that, take "${stream}" out of "commandLine" and "streams" in ${file?.path}`;
      log.info({ stream }, `this stream of the command line was changed or removed on the page: ${undo}`);
    }
  }

  /** The fields of a running stream that a restart would not bring back. */
  unsaved(name: string, spec: StreamSpec): string[] {
    const changes = differences(this.declared.get(name), spec);
    return ['source', 'chain', 'record', 'publish', ...SOURCE_OPTIONS].filter((key) => key in changes);
  }

  /** Adds, changes, renames or removes a stream, whole or not at all. `patch` is called once earlier changes are done. */
  async change(name: string, patch: Patch, { newName = name, ...options }: ChangeOptions = {}): Promise<void> {
    let change: StreamChange;
    const decide = (): StreamChange => (change = { ...options, name, newName, fields: asRequest(patch) });
    if (!options.save) {
      return this.#queue.add(() => this.#apply(this.config, decide()).catch((error) => blameRequest(newName, error)));
    }
    const edits = (text: ConfigText): Edit[] => {
      const { fields } = decide();
      const declared = this.declared.get(name);
      const spec = fields && { ...(declared ?? this.#streams.get(name)?.spec)!, ...fields };
      const context = { file: this.#fileLayer(this.config), flags: this.#options, secrets: this.#secrets };
      return streamEdits(name, newName, spec, { ...context, text, declared });
    };
    await this.#save(edits, () => change);
  }

  /** Edits the config file and puts it into effect, whole or not at all. Resolves to its path. */
  save(edits: () => readonly Edit[]): Promise<string> {
    return this.#save(edits);
  }

  /** Ends every stream, after the changes that are waiting. */
  close(): Promise<void> {
    this.#options.file?.close();
    return this.#queue.add(() => this.#streams.close());
  }

  async #save(edits: (text: ConfigText) => readonly Edit[], change?: () => StreamChange): Promise<string> {
    const { log, file = refuse(409, 'the server has no config file to save to') } = this.#options;
    const adopt = (config: Config, write: () => Promise<void>): Promise<void> =>
      this.#adopt(config, () => this.#secrets.write().then(write), change?.());
    await this.#queue.add(async () => {
      try {
        await file.save(this.#adopt, edits, adopt);
      } finally {
        await this.#secrets.prune(file.text).catch((error: Error) => log.warn(error.message));
      }
    });
    return file.path;
  }

  #fileLayer(config: Config): FileLayer {
    return { ...config, folder: dirname(this.#options.file?.path ?? '.') };
  }

  /** Puts a config, as the file has it, into effect. */
  readonly #adopt = async (written: Config, write?: () => Promise<void>, change?: StreamChange): Promise<void> => {
    const before = this.config;
    const next = await this.#secrets.reveal(this.#options.override(written));
    // A token that is taken out of the file lasts until the next start, so that no slip opens the server.
    const token = next.token ?? before.token;
    if (next.tokens.length > 0 && !token)
      throw new FieldError(['tokens'], 'these need an admin token: start without --no-token');
    try {
      await this.#apply(next, change, async (declared) => {
        await write?.();
        const waiting = FIXED.filter((key) => !isDeepStrictEqual(before[key], next[key]));
        if (waiting.length > 0)
          this.#options.log.warn(`restart the server to apply the change to ${waiting.join(', ')}`);
        this.config = { ...next, token, ...Object.fromEntries(FIXED.map((key) => [key, before[key]])) };
        this.declared = declared;
        this.emit('change', before);
      });
    } catch (error) {
      if (change) blameRequest(change.newName, error);
      if (!(error instanceof FieldError) || error.path[0] !== 'streams') throw error;
      // A fault of a stream that is not in the file has no line there.
      throw own(next.streams, String(error.path[1])) ? error : new FieldError([], error.reason);
    }
    for (const { status } of this.#streams.list()) this.#streams.emit('status', status);
  };

  /** Runs the streams that this config, the runtime layer and the change give together. */
  async #apply(config: Config, change?: StreamChange, decide?: (declared: Specs) => Promise<void>): Promise<void> {
    const file = this.#fileLayer(config);
    const declared = config === this.config ? this.declared : resolve(file, this.#options);
    const runtime = change
      ? runtimeLayer(declared, withChange(this.#streams.specs, change, declared))
      : runtimeLayer(this.declared, this.#streams.specs, declared);
    await this.#streams.apply(resolve(file, this.#options, runtime), {
      decide: () => decide?.(declared),
      renamed: change && change.name !== change.newName ? [change.name, change.newName] : undefined,
      mended: change?.mends ? change.name : undefined,
    });
  }
}

/** Saved fields are taken back from the file, so that what runs is what a restart would give. */
function withChange(running: Specs, { name, newName, fields, save }: StreamChange, declared: Specs): Specs {
  const specs = new Map(running);
  specs.delete(name);
  if (!fields) return specs;
  const saved = save ? Object.entries(declared.get(newName)!).filter(([key]) => key in fields) : [];
  return specs.set(newName, { ...running.get(name)!, ...fields, ...Object.fromEntries(saved) });
}

/** A fault in what was asked for is the request's, and not the config file's. */
function asRequest<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof InputError ? new Refusal(400, error.message) : error;
  }
}

/** So is a fault in the stream that the request changes. */
function blameRequest(name: string, error: unknown): never {
  const isOwn = error instanceof FieldError && error.path[0] === 'streams';
  if (!isOwn) throw error;
  const path = error.path[1] === name ? error.path.slice(2) : error.path;
  return refuse(400, new FieldError(path, error.reason).message);
}
