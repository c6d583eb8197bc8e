/** The control channel's messages, as JSON text. The page imports these types. */
import { z } from 'zod';
import type { StreamStatus } from '../streams/stream.ts';

export const requestSchema = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('set-preset'), stream: z.string(), preset: z.string() }),
]);

export type Request = z.infer<typeof requestSchema>;

export type Notice =
  | { readonly type: 'hello'; readonly presets: readonly string[]; readonly streams: readonly StreamStatus[] }
  | { readonly type: 'status'; readonly status: StreamStatus }
  | { readonly type: 'removed'; readonly stream: string }
  /** Goes only to the sender of the request that failed. */
  | { readonly type: 'error'; readonly message: string };
