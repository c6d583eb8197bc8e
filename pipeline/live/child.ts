/** The entry point of the process that runs one stream. Its settings come by IPC, so no password is in its arguments. */
import { availableParallelism } from 'node:os';
import { setTimeout } from 'node:timers/promises';
import { tryChainFiles } from '../compiler/trial.ts';
import { createEngine } from '../library/create-engine.ts';
import { InputError } from '../input-error.ts';
import { LivePipeline } from './live-pipeline.ts';
import { openLoopable } from './sources/open-feed.ts';
import type { Command, Report } from './messages.ts';
import type { PipelineSettings } from './protocol.ts';

/** Every stream has its own CPU engine, and more threads than this gain a live frame little. */
const MAX_THREADS = 4;
/** Time for outputs to finish their files. */
const GRACE_MS = 2000;

let pipeline: LivePipeline | undefined;
/** Keeps commands in order while the pipeline starts. */
let turn = Promise.resolve();

function report(message: Report): void {
  // A failed send means that the server has gone, which `disconnect` deals with.
  if (process.connected) process.send?.(message, undefined, undefined, () => {});
}

async function answer(request: number, work: () => Promise<void> | void): Promise<void> {
  try {
    await work();
    report({ type: 'reply', request });
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    report({ type: 'reply', request, refusal: error.message });
    if (!pipeline) process.disconnect?.();
  }
}

async function start(settings: PipelineSettings): Promise<void> {
  if (settings.source.kind === 'file') await (await openLoopable(settings.source.path)).close();
  tryChainFiles(settings.enhancer.chain);
  const engine = await createEngine({ threads: Math.min(availableParallelism(), MAX_THREADS), ...settings.engine });
  pipeline = new LivePipeline(settings, engine.createEnhancer(settings.enhancer), engine, report);
  pipeline.run().catch(crash);
}

async function obey(command: Command): Promise<void> {
  switch (command.type) {
    case 'start':
      return answer(0, () => start(command.settings));
    case 'configure':
      return answer(command.request, () => pipeline?.configure(command.settings));
    case 'open':
      return pipeline?.outputs.open(command.id, command.spec);
    case 'close':
      return pipeline?.outputs.close(command.id);
    case 'keyframe':
      return pipeline?.outputs.requestKeyframe(command.id);
    case 'publish':
      return pipeline?.published.push(command.packet);
    case 'unpublish':
      return pipeline?.published.end();
  }
}

function crash(error: unknown): Promise<void> {
  console.error(error instanceof Error ? error.stack : error);
  return stop();
}

/** An ordinary exit would wait for threads that are blocked in FFmpeg, and would leave a user's ffmpeg running. */
async function stop(): Promise<void> {
  await Promise.race([pipeline?.outputs.closeAll(), setTimeout(GRACE_MS)]);
  process.kill(process.platform === 'win32' ? process.pid : -process.pid, 'SIGKILL');
}

process.on('message', (command: Command) => (turn = turn.then(() => obey(command)).catch(crash)));
// The channel closes however the server ends, by SIGKILL too.
process.on('disconnect', stop);
// A service manager signals every process at once.
process.on('SIGTERM', stop);
if (!process.connected) void stop();
