/**
 * The self-signed certificate of a server that was given none. A browser remembers the one that its user accepted, and
 * a client may pin it, so it is replaced as seldom as can be: when it nears its end, or when the server starts at an
 * address that it does not name. A new one keeps the old names, so a machine that moves between networks settles on one.
 */
import { X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { domainToASCII } from 'node:url';
import type { Logger } from 'pino';
import writeFileAtomic from 'write-file-atomic';
import * as z from 'zod';
import type { StateFolder } from '../state/state-folder.ts';
import { Certificate } from './tls.ts';

const keptSchema = z.object({ cert: z.string(), key: z.string(), names: z.array(z.string()) });
type Kept = z.infer<typeof keptSchema>;
const FORMAT = { name: 'certificate', version: 1, schema: keptSchema, initial: { cert: '', key: '', names: [] } };

const HOUR_MS = 3_600_000;
const RENEW_BEFORE_MS = 30 * 24 * HOUR_MS;
/** More names of earlier networks spare more renewals, and tell more of where the machine has been. */
const MAX_EARLIER_NAMES = 16;

/** `hosts` are the names and addresses in the links that the server prints. */
export async function ownCertificate(state: StateFolder, hosts: readonly string[], log: Logger): Promise<Certificate> {
  const store = await state.open<Kept>(FORMAT);
  const needed = hosts.map(asName).filter(Boolean);

  async function renew(old: Kept): Promise<Kept> {
    const { selfSigned } = await import('../../pipeline/live/tls/self-signed.ts');
    // Docker changes the host name with each container, so that alone is no reason to renew.
    const usual = ['localhost', '127.0.0.1', '::1', hostname(), `${hostname().split('.')[0]}.local`].map(asName);
    const names = [...new Set([...needed, ...usual, ...old.names.slice(0, MAX_EARLIER_NAMES)])].filter(Boolean);
    const made = { ...(await selfSigned(names)), names };
    try {
      await store.update(() => made);
      await writeFileAtomic(join(state.path, 'certificate.pem'), made.cert);
    } catch (error) {
      log.warn(`the certificate lasts only until the server stops: ${(error as Error).message}`);
    }
    if (old.cert)
      log.warn(`the certificate was renewed, with the fingerprint ${new X509Certificate(made.cert).fingerprint256}`);
    return made;
  }

  let kept = store.value;
  if (!isCurrent(kept) || !needed.every((name) => kept.names.includes(name))) kept = await renew(kept);
  const timer = setInterval(async () => {
    if (!isCurrent(kept)) certificate.replace((kept = await renew(kept)));
  }, HOUR_MS).unref();
  const certificate = new Certificate(kept, () => clearInterval(timer));
  return certificate;
}

/** A certificate holds only ASCII names. Empty for what cannot be one. */
function asName(host: string): string {
  return isIP(host) ? host : domainToASCII(host);
}

/** One that was made while the clock was ahead is not valid yet. */
function isCurrent({ cert }: Kept): boolean {
  if (!cert) return false;
  const { validFromDate, validToDate } = new X509Certificate(cert);
  return validFromDate.getTime() <= Date.now() && Date.now() < validToDate.getTime() - RENEW_BEFORE_MS;
}
