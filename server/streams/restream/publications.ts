import type { Logger } from 'pino';
import type { PublicationStatus } from '../../http/schemas.ts';
import type { Stream } from '../stream.ts';
import { Publication } from './publication.ts';
import { RelaySender } from './relay-sender.ts';
import type { Sender } from './sender.ts';
import { checkDistinct, parseTarget } from './target.ts';
import { WhipSender } from './whip-sender.ts';

/** What every stream publishes to, by the URLs as they were typed. */
export class Publications {
  readonly #streams = new Map<Stream, Map<string, Publication>>();
  readonly #closing = new Set<Promise<void>>();
  readonly #log: Logger;

  constructor(log: Logger) {
    this.#log = log;
  }

  /** These may hold secrets. */
  urls(stream: Stream): string[] {
    return [...(this.#streams.get(stream)?.keys() ?? [])];
  }

  status(stream: Stream): PublicationStatus[] {
    return [...(this.#streams.get(stream)?.values() ?? [])].map(({ status }) => status);
  }

  /** Throws an `InputError` if a URL is bad, or another stream's. */
  check(name: string, urls: readonly string[]): void {
    const others = [...this.#streams.keys()].filter((stream) => stream.name !== name);
    checkDistinct([...others.map((stream) => [stream.name, this.urls(stream)] as const), [name, urls]]);
  }

  /** A target that stays in the list keeps its connection. */
  set(stream: Stream, urls: readonly string[]): void {
    const before = this.#streams.get(stream);
    if (!before) {
      stream.once('close', () => {
        this.set(stream, []);
        this.#streams.delete(stream);
      });
    }
    for (const [url, publication] of before ?? []) {
      if (urls.includes(url)) continue;
      const closing = publication.close().finally(() => this.#closing.delete(closing));
      this.#closing.add(closing);
    }
    this.#streams.set(stream, new Map(urls.map((url) => [url, before?.get(url) ?? this.#start(stream, url)])));
  }

  /** Resolves when those that were ended have hung up. */
  async settled(): Promise<void> {
    await Promise.all(this.#closing);
  }

  #start(stream: Stream, typed: string): Publication {
    const { protocol, address, label } = parseTarget(typed, stream.name);
    const createSender = (requestKeyframe: () => void): Sender =>
      protocol === 'whip' ? new WhipSender(address, requestKeyframe) : new RelaySender(protocol, address);
    return new Publication(stream, label, createSender, this.#log.child({ stream: stream.name }));
  }
}
