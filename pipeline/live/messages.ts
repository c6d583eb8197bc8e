/** The messages between the server and the child process that runs one stream's pipeline. */
import type { EnhancerSettings } from '../engines/engine.ts';
import type { OutputData, OutputSpec } from './outputs/outputs.ts';
import type { PipelineSettings, PipelineStatus, PublishedPacket } from './protocol.ts';

export type Command =
  | { readonly type: 'start'; readonly settings: PipelineSettings }
  | { readonly type: 'configure'; readonly request: number; readonly settings: Partial<EnhancerSettings> }
  | { readonly type: 'open'; readonly id: string; readonly spec: OutputSpec }
  | { readonly type: 'close'; readonly id: string }
  | { readonly type: 'keyframe'; readonly id: string }
  | { readonly type: 'publish'; readonly packet: PublishedPacket }
  | { readonly type: 'unpublish' };

export type Report =
  /** Answers `start` (request 0) or `configure`. `refusal` is the message of an `InputError`. */
  | { readonly type: 'reply'; readonly request: number; readonly refusal?: string }
  /** Sent on each change of state, and every second as a heartbeat. */
  | { readonly type: 'status'; readonly status: PipelineStatus }
  | { readonly type: 'output'; readonly id: string; readonly data: OutputData<OutputSpec> }
  /** The output threw, and is closed. The rest of the stream goes on. */
  | { readonly type: 'output-failed'; readonly id: string; readonly message: string }
  /** The decoder cannot go on until the WHIP publisher sends a keyframe. */
  | { readonly type: 'keyframe-needed' };
