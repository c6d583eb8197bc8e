import { EventEmitter } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import { InputError } from '../../pipeline/input-error.ts';
import { underField } from '../config/field-error.ts';
import type { StreamInfo } from '../http/schemas.ts';
import { refuse } from '../refusal.ts';
import { NAME_RULE, type Specs, STREAM_NAME, type StreamSpec } from './spec.ts';
import { type PendingChange, Stream, type StreamOptions } from './stream.ts';

interface Events {
  remove: [Stream];
  /** Comes before the old name's `remove`. */
  rename: [from: string, to: string];
  /** The user gave the same camera a new address or login. Comes just before the stream takes it. */
  mend: [name: string, source: StreamSpec['source']];
  /** Any stream's `status` event. A new stream is announced by its first. */
  status: [StreamInfo];
}

interface ApplyOptions {
  /** The last step that can fail. */
  decide(): Promise<void> | undefined;
  /** The stream that goes and the stream that comes are one camera. */
  readonly renamed?: readonly [from: string, to: string];
  /** This stream's new source is the same camera. */
  readonly mended?: string;
}

/** The running streams, by name. Only `LiveConfig` changes them. */
export class StreamRegistry extends EventEmitter<Events> {
  readonly #streams = new Map<string, Stream>();
  #closed = false;
  readonly #options: StreamOptions;

  constructor(options: StreamOptions) {
    super();
    this.#options = options;
  }

  get(name: string): Stream | undefined {
    return this.#streams.get(name);
  }

  /** Refuses with 404 if there is none. */
  named(name: string): Stream {
    return this.get(name) ?? refuse(404, 'there is no such stream');
  }

  /** Sorted by name. */
  list(): Stream[] {
    return [...this.#streams.values()].sort((a, b) => a.name.localeCompare(b.name, 'en', { numeric: true }));
  }

  get specs(): Specs {
    return new Map([...this.#streams].map(([name, { spec }]) => [name, spec]));
  }

  /**
   * Makes these the running streams, by a two-phase commit. Each stream that changes first takes the step that can
   * fail. If all succeed, and `decide` does too, all commit; otherwise all roll back, and no stream is removed.
   */
  async apply(specs: Specs, { decide, renamed, mended }: ApplyOptions): Promise<void> {
    if (this.#closed) throw new Error('the server is closing');
    const changed = [...specs].filter(([name, spec]) => !isDeepStrictEqual(spec, this.get(name)?.spec));
    const attempts = await Promise.allSettled(changed.map(([name, spec]) => this.#begin(name, spec)));
    const pending = attempts.flatMap((attempt) => (attempt.status === 'fulfilled' ? [attempt.value] : []));
    try {
      for (const [index, attempt] of attempts.entries()) {
        if (attempt.status === 'rejected') throw underField(['streams', changed[index][0]], attempt.reason);
      }
      await decide();
    } catch (error) {
      await Promise.all(pending.map(({ change }) => change.rollBack()));
      throw error;
    }
    const gone = this.list().filter(({ name }) => !specs.has(name));
    if (renamed) this.emit('rename', ...renamed);
    await Promise.all(gone.map((stream) => this.#remove(stream)));
    if (renamed) await this.#options.recordings.rename(...renamed);
    for (const { stream } of pending) this.#streams.set(stream.name, stream);
    if (mended) this.emit('mend', mended, specs.get(mended)!.source);
    await Promise.all(pending.map(({ change }) => change.commit()));
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all(this.list().map((stream) => this.#remove(stream)));
  }

  async #begin(name: string, spec: StreamSpec): Promise<{ stream: Stream; change: PendingChange }> {
    if (!STREAM_NAME.test(name)) throw new InputError(`the stream name ${JSON.stringify(name)} ${NAME_RULE}`);
    const stream =
      this.get(name) ?? new Stream(name, spec, this.#options).on('status', (status) => this.emit('status', status));
    return { stream, change: await stream.apply(spec) };
  }

  #remove(stream: Stream): Promise<void> {
    this.#streams.delete(stream.name);
    this.emit('remove', stream);
    return stream.close();
  }
}
