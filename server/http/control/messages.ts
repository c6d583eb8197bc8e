/** The control channel's messages, as JSON text. The page imports these types. */
import * as z from 'zod';
import type { StageInfo } from '../../../pipeline/chain/chain.ts';
import type { Scopes } from '../../../pipeline/live/outputs/scopes-output.ts';
import type { PresetInfo, StreamInfo } from '../schemas.ts';
import type { ExportedChain } from './export-chain.ts';

/** The sender chooses `id`, and gets it back in the reply. */
export const envelopeSchema = z.looseObject({ id: z.int() });

/** Chains are parsed later, where a fault in one can be named. */
export const requestSchema = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('tune'),
    stream: z.string(),
    preset: z.string().optional(),
    /** Changes to the running chain, each `stage.parameter=value`. */
    set: z.array(z.string()).max(256).optional(),
    chain: z.unknown().optional(),
    /** The chain that the page changed into `chain`. Only the difference is applied. */
    from: z.unknown().optional(),
    /** The preset that `chain` is an edit of. */
    base: z.string().optional(),
  }),
  /** Starts this socket's scopes for a stream, in place of any others. Without a stream, it stops them. */
  z.object({ type: z.literal('inspect'), stream: z.string().optional() }),
  /** Does nothing. The reply shows that the server is still there. */
  z.object({ type: z.literal('ping') }),
  z.object({ type: z.literal('export'), chain: z.unknown() }),
]);

export type Request = z.infer<typeof requestSchema>;

export interface Catalogue {
  readonly stages: readonly StageInfo[];
  readonly maxSteps: number;
  readonly defaultPreset: string;
}

export interface Reply {
  readonly type: 'reply';
  /** Absent if the request had none. */
  readonly id?: number;
  readonly error?: string;
  readonly exported?: ExportedChain;
}

export type Notice =
  | {
      readonly type: 'hello';
      readonly catalogue: Catalogue;
      readonly presets: readonly PresetInfo[];
      readonly streams: readonly StreamInfo[];
    }
  | { readonly type: 'status'; readonly status: StreamInfo }
  | { readonly type: 'removed'; readonly stream: string; readonly renamedTo?: string }
  | { readonly type: 'presets'; readonly presets: readonly PresetInfo[] }
  | { readonly type: 'scopes'; readonly stream: string; readonly scopes: Scopes }
  /** It follows the `status` that shows the request's effect. */
  | Reply;
