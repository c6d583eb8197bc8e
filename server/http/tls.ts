import { X509Certificate } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { unwatchFile, watchFile } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { createSecureContext } from 'node:tls';
import type { Logger } from 'pino';
import { InputError } from '../../pipeline/input-error.ts';
import { systemReason } from '../config/config-text.ts';
import type { Settings } from '../config/schema.ts';

type Paths = NonNullable<Settings['tls']>;

/** As PEM. */
interface Pair {
  readonly cert: string;
  readonly key: string;
}

/** The certificate in use. Disposing of it ends its renewals. */
export class Certificate extends EventEmitter<{ renewal: [] }> implements Disposable {
  pair: Pair;
  readonly #stopRenewing: () => void;

  constructor(pair: Pair, stopRenewing: () => void) {
    super();
    this.pair = pair;
    this.#stopRenewing = stopRenewing;
  }

  /** SHA-256, as browsers show it. */
  get fingerprint(): string {
    return new X509Certificate(this.pair.cert).fingerprint256;
  }

  replace(pair: Pair): void {
    this.pair = pair;
    this.emit('renewal');
  }

  [Symbol.dispose](): void {
    this.#stopRenewing();
  }
}

/** The user's certificate, which follows its files. Throws an `InputError` unless they are a certificate and its key. */
export async function givenCertificate(paths: Paths, log: Logger): Promise<Certificate> {
  const files = [paths.cert, paths.key];
  const renew = (): void =>
    void readPair(paths).then(
      (pair) => certificate.replace(pair),
      (error: Error) => log.warn(`the old certificate stays: ${error.message}`),
    );
  const certificate = new Certificate(await readPair(paths), () => files.forEach((path) => unwatchFile(path, renew)));
  for (const path of files) watchFile(path, { interval: 1000, persistent: false }, renew);
  return certificate;
}

async function readPair(paths: Paths): Promise<Pair> {
  const read = (path: string): Promise<string> =>
    readFile(path, 'utf8').catch((error: unknown) =>
      Promise.reject(new InputError(`cannot read ${path}: ${systemReason(error)}`)),
    );
  const [cert, key] = await Promise.all([read(paths.cert), read(paths.key)]);
  try {
    // Node takes an empty text, as a file has while it is being written, for "none".
    createSecureContext({ cert: Buffer.from(cert), key: Buffer.from(key) });
  } catch (error) {
    throw new InputError(
      `${paths.cert} and ${paths.key} are not a PEM certificate and its key (${(error as { reason?: string }).reason})`,
    );
  }
  return { cert, key };
}
