import type { OutputData, OutputSpec } from './outputs/outputs.ts';
import type { PipelineStatus } from './protocol.ts';

/** What a stream's process tells the server unasked. */
export type Report =
  /** Sent on each change of state, and every second as a heartbeat. */
  | { readonly type: 'status'; readonly status: PipelineStatus }
  | { readonly type: 'output'; readonly id: string; readonly data: OutputData<OutputSpec> }
  /** The output threw, and is closed. The rest of the stream goes on. */
  | { readonly type: 'output-failed'; readonly id: string; readonly message: string }
  /** The decoder cannot go on until the WHIP publisher sends a keyframe. */
  | { readonly type: 'keyframe-needed' };
