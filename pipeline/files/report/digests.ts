import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { finished, type Readable, Writable } from 'node:stream';

export interface Digest {
  /** `-` for a pipe. */
  readonly path: string;
  readonly bytes: number;
  readonly sha256: string;
}

/** Hashes bytes as they pass. */
export class Tally {
  readonly #hash = createHash('sha256');
  #bytes = 0;

  add(chunk: Buffer): void {
    this.#hash.update(chunk);
    this.#bytes += chunk.length;
  }

  digest(path: string): Digest {
    return { path, bytes: this.#bytes, sha256: this.#hash.copy().digest('hex') };
  }

  /** Counts what a reader takes from the stream, which stays paused until then. */
  watch(stream: Readable): Readable {
    return stream.pause().on('data', (chunk: Buffer) => this.add(chunk));
  }

  /** A stream that counts what it hands on to `target`, and fails with that. */
  before(target: Writable): Writable {
    const counting = new Writable({
      write: (chunk: Buffer, _, done) => {
        this.add(chunk);
        target.write(chunk, (error) => done(error && (target.errored ?? error)));
      },
    });
    finished(target, { readable: false }, (error) => error && counting.destroy(error));
    // The target may close long after the job has stopped listening.
    return counting.on('error', () => {});
  }
}

export async function digestFile(path: string, signal?: AbortSignal): Promise<Digest> {
  const tally = new Tally();
  for await (const chunk of createReadStream(path, { signal, highWaterMark: 2 ** 20 })) tally.add(chunk);
  return tally.digest(path);
}
