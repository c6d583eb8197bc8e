import type { Logger } from 'pino';
import type { RestreamStatus } from '../../http/schemas.ts';
import { isSecretReference, MISSING_SECRET } from '../spec.ts';
import type { OutputSource } from '../subscriptions.ts';
import { FfmpegSender } from './ffmpeg-sender.ts';
import { Restream } from './restream.ts';
import type { Sender } from './sender.ts';
import { parseTarget } from './target.ts';
import { WhipSender } from './whip-sender.ts';

/** One stream's restreams, by the URLs as they were typed. */
export class Restreams {
  #byUrl = new Map<string, Pick<Restream, 'status' | 'close'>>();
  readonly #stream: OutputSource;
  readonly #log: Logger;

  constructor(stream: OutputSource, log: Logger) {
    this.#stream = stream;
    this.#log = log;
  }

  get status(): RestreamStatus[] {
    return [...this.#byUrl.values()].map(({ status }) => status);
  }

  /** A target that stays in the list keeps its connection. Resolves when the others have hung up. */
  async set(urls: readonly string[]): Promise<void> {
    const ended = [...this.#byUrl].filter(([url]) => !urls.includes(url));
    this.#byUrl = new Map(urls.map((url) => [url, this.#byUrl.get(url) ?? this.#start(url)]));
    await Promise.all(ended.map(([, restream]) => restream.close()));
  }

  #start(typed: string): Pick<Restream, 'status' | 'close'> {
    if (isSecretReference(typed)) {
      return { status: { target: typed, state: 'failed', error: MISSING_SECRET, drops: 0 }, async close() {} };
    }
    const { protocol, address, label } = parseTarget(typed, this.#stream.name);
    const createSender = (requestKeyframe: () => void): Sender =>
      protocol === 'whip' ? new WhipSender(address, requestKeyframe) : new FfmpegSender(protocol, address);
    return new Restream(this.#stream, label, createSender, this.#log);
  }
}
