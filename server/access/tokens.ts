import { createHash, createHmac, scryptSync, timingSafeEqual } from 'node:crypto';
import type { Settings } from '../config/schema.ts';
import { ADMIN, type Rights } from './rights.ts';

/** What a link's token says. Those of release 0.1.0 have no id. */
export type LinkClaim = [role: 'view' | 'publish', stream: string, expires: number | null, id?: string];

const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
const same = (a: string, b: string): boolean => timingSafeEqual(digest(a), digest(b));

/** The tokens of the config. A link's token is signed with the admin token, so both end together. */
export class Tokens {
  #linkKey?: Buffer;
  readonly admin: string | undefined;
  readonly #limited: Settings['tokens'];

  /** Without an admin token everybody is an admin. */
  constructor(admin: string | undefined, limited: Settings['tokens'] = []) {
    this.admin = admin;
    this.#limited = limited;
  }

  /** What a token allows, or undefined if it is none of the config's. */
  rights(token: string | undefined): Rights | undefined {
    if (this.admin === undefined) return ADMIN;
    if (token === undefined) return undefined;
    if (same(token, this.admin)) return ADMIN;
    const limited = this.#limited.find((each) => same(token, each.token));
    return limited && { role: limited.role, streams: limited.streams };
  }

  /** A link's token. There must be an admin token. */
  sign(claim: LinkClaim): string {
    return this.#signed(Buffer.from(JSON.stringify(claim)).toString('base64url'));
  }

  /** What a link's token says, or undefined if it is forged or has expired. */
  verify(token: string, at = Date.now()): LinkClaim | undefined {
    const [text] = token.split('.');
    if (this.admin === undefined || text === token || !same(token, this.#signed(text))) return undefined;
    const claim = JSON.parse(Buffer.from(text, 'base64url').toString()) as LinkClaim;
    const [, , expires] = claim;
    return expires === null || at < expires ? claim : undefined;
  }

  #signed(text: string): string {
    // A slow derivation keeps the holder of a link from trying guesses at the admin token in bulk.
    this.#linkKey ??= scryptSync(this.admin!, 'imenhance link 1', 32);
    return `${text}.${createHmac('sha256', this.#linkKey).update(text).digest().toString('base64url', 0, 18)}`;
  }
}
