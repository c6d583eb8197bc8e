/** The admin token that a server makes for itself when it is given none. */
import { randomBytes } from 'node:crypto';
import type { Logger } from 'pino';
import * as z from 'zod';
import type { StateFolder } from '../state/state-folder.ts';

const FORMAT = { name: 'token', version: 1, schema: z.object({ token: z.string().min(1) }), initial: { token: '' } };

export interface OwnToken {
  readonly token: string;
  /** Whether it is in the state folder, where `imenhance token` and the next start find it. */
  readonly kept: boolean;
}

const generate = (): string => randomBytes(24).toString('base64url');

/** The state folder's token, which is made if there is none. With `renew` it is replaced. */
export async function keptToken(state: StateFolder, renew = false): Promise<string> {
  const store = await state.open(FORMAT);
  if (store.value.token && !renew) return store.value.token;
  const made = { token: generate() };
  // A script may start the server and ask for its token at the same moment, and both must get the same one.
  return (await (renew ? store.update(() => made) : store.create(made))).token;
}

/** A server that may write nowhere still starts, with a token that lasts until it stops. */
export async function ownToken(state: StateFolder, log: Logger): Promise<OwnToken> {
  if (!state.kept) return { token: generate(), kept: false };
  // A file that is damaged, or is another user's, stops the start here.
  await state.open(FORMAT);
  try {
    return { token: await keptToken(state), kept: true };
  } catch (error) {
    log.warn(`the token lasts only until the server stops: ${(error as Error).message}`);
    return { token: generate(), kept: false };
  }
}
