import { unwatchFile, watchFile } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { createSecureContext, type Server } from 'node:tls';
import type { Logger } from 'pino';
import { InputError } from '../../pipeline/input-error.ts';
import { systemReason } from '../config/config-text.ts';
import type { Settings } from '../config/schema.ts';

type Paths = NonNullable<Settings['tls']>;

/** Throws an `InputError` unless the files are a certificate and its key. */
export async function readCertificate(paths: Paths): Promise<{ cert: Buffer; key: Buffer }> {
  const read = (path: string): Promise<Buffer> =>
    readFile(path).catch((error: unknown) =>
      Promise.reject(new InputError(`cannot read ${path}: ${systemReason(error)}`)),
    );
  const [cert, key] = await Promise.all([read(paths.cert), read(paths.key)]);
  try {
    createSecureContext({ cert, key });
  } catch (error) {
    throw new InputError(
      `${paths.cert} and ${paths.key} are not a PEM certificate and its key (${(error as { reason?: string }).reason})`,
    );
  }
  return { cert, key };
}

/** Takes up a renewed certificate, until the server closes. */
export function followRenewals(server: Server, paths: Paths, log: Logger): void {
  const renew = (): void =>
    void readCertificate(paths).then(
      (pair) => server.setSecureContext(pair),
      (error: Error) => log.warn(`the old certificate stays: ${error.message}`),
    );
  for (const path of [paths.cert, paths.key]) {
    watchFile(path, { interval: 1000, persistent: false }, renew);
    server.once('close', () => unwatchFile(path, renew));
  }
}
