/** The entry point of the process that runs one stream. */
import { availableParallelism } from 'node:os';
import { tryChainFiles } from '../compiler/trial.ts';
import { createEngine } from '../library/create-engine.ts';
import type { EnhancerSettings } from '../engines/engine.ts';
import { serveParent } from '../ipc/serve-parent.ts';
import { LivePipeline } from './live-pipeline.ts';
import type { Report } from './outputs/open-outputs.ts';
import type { OutputSpec } from './outputs/outputs.ts';
import type { IngestPacket, PipelineSettings } from './protocol.ts';
import { openLoopable } from './sources/open-feed.ts';

/** Every stream has its own CPU engine, and more threads than this gain a live frame little. */
const MAX_THREADS = 4;

let pipeline: LivePipeline | undefined;

const calls = {
  async start(settings: PipelineSettings): Promise<void> {
    if (settings.source.kind === 'file') await (await openLoopable(settings.source.path)).close();
    tryChainFiles(settings.enhancer.chain);
    const engine = await createEngine({ threads: Math.min(availableParallelism(), MAX_THREADS), ...settings.engine });
    const enhancer = engine.createEnhancer({ ...settings.enhancer, live: true });
    pipeline = new LivePipeline(settings, enhancer, engine, report);
    // A rejection is uncaught, and so ends the process for the server to start another.
    void pipeline.run();
  },
  configure: (settings: Partial<EnhancerSettings>) => pipeline?.configure(settings),
  open: (id: string, spec: OutputSpec) => pipeline?.outputs.open(id, spec),
  close: (id: string) => pipeline?.outputs.close(id),
  requestKeyframe: (id: string) => pipeline?.outputs.requestKeyframe(id),
  /** No packet means that the publisher has left. */
  ingest: (packet?: IngestPacket) => (packet ? pipeline?.ingest.push(packet) : pipeline?.ingest.end()),
};
export type PipelineCalls = typeof calls;

const server = serveParent<{ report: typeof report }>({ local: calls, events: ['report'] }, () =>
  pipeline?.outputs.closeAll(),
);

/** A server that is not reading loses media and status, but not what happens only once. */
function report(message: Report): void {
  const once = message.type === 'output-failed' || (message.type === 'output' && 'file' in message.data);
  if (once || !server.congested) void server.calls.report(message);
}
