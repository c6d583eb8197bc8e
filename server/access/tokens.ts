import { createHash, createHmac, scryptSync, timingSafeEqual } from 'node:crypto';
import type { Settings } from '../config/schema.ts';
import { ADMIN, type Rights } from './rights.ts';

type Claim = [role: 'view' | 'publish', stream: string, expires: number | null];

const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
const same = (a: string, b: string): boolean => timingSafeEqual(digest(a), digest(b));

/** The tokens in force. A link's token is signed with the admin token, so nothing is stored and both end together. */
export class Tokens {
  #linkKey?: Buffer;
  readonly admin: string | undefined;
  readonly #limited: Settings['tokens'];

  /** Without an admin token everybody is an admin. */
  constructor(admin: string | undefined, limited: Settings['tokens'] = []) {
    this.admin = admin;
    this.#limited = limited;
  }

  /** What a token allows, or undefined for a missing, wrong or expired one. */
  rights(token: string | undefined, at = Date.now()): Rights | undefined {
    if (this.admin === undefined) return ADMIN;
    if (token === undefined) return undefined;
    if (same(token, this.admin)) return ADMIN;
    const limited = this.#limited.find((each) => same(token, each.token));
    if (limited) return { role: limited.role, streams: limited.streams };
    const [claim] = token.split('.');
    if (claim === token || !same(token, this.#sign(claim))) return undefined;
    const [role, stream, expires] = JSON.parse(Buffer.from(claim, 'base64url').toString()) as Claim;
    return expires === null || at < expires ? { role, streams: [stream] } : undefined;
  }

  /** A token for one role on one stream, or undefined if none is needed. */
  issue(role: Claim[0], stream: string, expires?: Date): string | undefined {
    const claim: Claim = [role, stream, expires?.getTime() ?? null];
    return this.admin && this.#sign(Buffer.from(JSON.stringify(claim)).toString('base64url'));
  }

  #sign(claim: string): string {
    // A slow derivation keeps the holder of a link from trying guesses at the admin token in bulk.
    this.#linkKey ??= scryptSync(this.admin!, 'imenhance link 1', 32);
    return `${claim}.${createHmac('sha256', this.#linkKey).update(claim).digest().toString('base64url', 0, 18)}`;
  }
}
