import type { Server, ServerOptions } from './server/server.ts';

export type { Chain, Step } from './pipeline/chain/chain.ts';
export { PRESETS } from './pipeline/chain/presets.ts';
export { createEngine } from './pipeline/library/create-engine.ts';
export type { EnhancedFrame, Engine, EngineOptions, Enhancer } from './pipeline/engines/engine.ts';
export type { BatchProgress, FileOutcome } from './pipeline/files/batch/ledger.ts';
export type { JobProgress, JobResult } from './pipeline/files/job.ts';
export {
  type BatchResult,
  processFile,
  type ProcessFileOptions,
  processFiles,
  type ProcessFilesOptions,
} from './pipeline/files/process-files.ts';
export { createEnhancer, type FrameEnhancer } from './pipeline/library/frame-enhancer.ts';
export { createFrame, type Frame, type FrameFormat, type PixelFormat, type Plane } from './pipeline/frame/format.ts';
export type { Finding } from './pipeline/signal/findings.ts';
export { InputError } from './pipeline/input-error.ts';
export type { ChainChoice, EnhanceOptions } from './pipeline/library/call.ts';
export type { Server, ServerOptions };

/** Starts the streaming server. Its code is loaded on the first call, so a program that processes files pays nothing. */
export async function startServer(options?: ServerOptions): Promise<Server> {
  return (await import('./server/server.ts')).startServer(options);
}
