import { EventEmitter } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import { InputError } from '../../pipeline/input-error.ts';
import { Stream, type StreamOptions, type StreamSettings, type StreamStatus } from './stream.ts';

/** Safe in a URL, a file name and markup. */
export const STREAM_NAME = /^[\p{L}\p{N}_][\p{L}\p{N}_.-]{0,63}$/u;
export const NAME_RULE = 'must be 1 to 64 letters, digits, "_", "-" or ".", and start with no "-" or "."';

interface Events {
  add: [Stream];
  remove: [Stream];
  /** Any stream's `status` event. */
  status: [StreamStatus];
}

/** The server's streams, by name. Changes to one name take effect in the order in which they were asked for. */
export class StreamRegistry extends EventEmitter<Events> {
  readonly #streams = new Map<string, Stream>();
  /** The last unfinished change to each name. */
  readonly #changes = new Map<string, Promise<unknown>>();
  #closed = false;
  readonly #options: StreamOptions;

  constructor(options: StreamOptions) {
    super();
    this.#options = options;
    this.setMaxListeners(0);
  }

  get(name: string): Stream | undefined {
    return this.#streams.get(name);
  }

  /** Sorted by name. */
  list(): Stream[] {
    return [...this.#streams.values()].sort((a, b) => a.name.localeCompare(b.name, 'en', { numeric: true }));
  }

  /**
   * Adds a stream, or changes one, disturbing it as little as possible: viewers stay connected, and a new chain alone
   * restarts nothing. Rejects with an `InputError`, and changes nothing, for a bad name, file, chain or engine. A
   * camera that is off is no error. Give settings that build on the stream's own as a function, which is called once
   * the earlier changes are done.
   */
  set(name: string, given: StreamSettings | (() => StreamSettings | Promise<StreamSettings>)): Promise<Stream> {
    return this.#inTurn(name, async () => {
      const settings = typeof given === 'function' ? await given() : given;
      if (this.#closed) throw new Error('the server is closing');
      if (!STREAM_NAME.test(name)) throw new InputError(`the stream name ${JSON.stringify(name)} ${NAME_RULE}`);
      const existing = this.#streams.get(name);
      if (!existing) return this.#add(name, settings);
      if (sameButForChain(existing.settings, settings)) await existing.setChain(settings.chain, settings.preset);
      else await existing.start(settings);
      return existing;
    });
  }

  /** Ends the stream and its viewers. Resolves to whether there was one. */
  remove(name: string): Promise<boolean> {
    return this.#inTurn(name, async () => {
      const stream = this.#streams.get(name);
      if (!stream) return false;
      this.#streams.delete(name);
      this.emit('remove', stream);
      await stream.close();
      return true;
    });
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#streams.keys(), ...this.#changes.keys()].map((name) => this.remove(name)));
  }

  async #add(name: string, settings: StreamSettings): Promise<Stream> {
    const stream = new Stream(name, settings, this.#options);
    await stream.start(settings);
    stream.on('status', (status) => this.emit('status', status));
    this.#streams.set(name, stream);
    this.emit('add', stream);
    return stream;
  }

  #inTurn<T>(name: string, change: () => Promise<T>): Promise<T> {
    const result = (this.#changes.get(name) ?? Promise.resolve()).then(change, change);
    const forget = (): unknown => this.#changes.get(name) === result && this.#changes.delete(name);
    this.#changes.set(name, result);
    result.then(forget, forget);
    return result;
  }
}

function sameButForChain(a: StreamSettings, b: StreamSettings): boolean {
  const keys = Object.keys({ ...a, ...b }) as (keyof StreamSettings)[];
  return keys.every((key) => key === 'chain' || key === 'preset' || isDeepStrictEqual(a[key], b[key]));
}
