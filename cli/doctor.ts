import type { Command } from 'commander';
import { availableParallelism } from 'node:os';

export function registerDoctor(program: Command): void {
  program
    .command('doctor')
    .description('report the GPU, the engine that runs, and the codecs that work')
    .option('--json', 'print the report as JSON')
    .action(async ({ json }: { json?: boolean }) => {
      const { adapterNames, findAdapter, mayHaveGpu, NO_CARD } = await import('../pipeline/engines/gpu/adapter.ts');
      const { findCapabilities } = await import('../pipeline/files/capabilities.ts');
      const { name: adapter, problem } = mayHaveGpu() ? await findAdapter() : NO_CARD;
      const adapters = adapter ? await adapterNames() : [];
      const [engine, media] = [await tryEngine(problem ? 'cpu' : 'auto'), await findCapabilities()];
      const system = `Node ${process.versions.node}, ${process.platform} ${process.arch}, ${availableParallelism()} cores`;
      if (json)
        return console.log(JSON.stringify({ system, adapter, adapters, gpuProblem: problem, engine, ...media }));

      const list = (works: boolean): string =>
        media.encoders.flatMap((encoder) => (encoder.works === works ? [encoder.name] : [])).join(', ');
      const rows = {
        system,
        adapter,
        'to choose': adapters.length > 1 && `${adapters.join(', ')} (with --adapter)`,
        GPU: problem ? `not used: ${problem}` : 'used',
        engine: `${engine}, which enhanced a test frame`,
        FFmpeg: `${media.ffmpeg}, built in`,
        decoders: media.decoders.join(', '),
        encoders: list(true),
        unavailable: list(false) && `${list(false)} (no such hardware, or its driver is missing or too old)`,
      };
      for (const [label, text] of Object.entries(rows)) if (text) console.log(`${label.padEnd(13)}${text}`);
    });
}

/** Runs the default preset on an engine, and names it. */
async function tryEngine(engine: 'auto' | 'cpu'): Promise<string> {
  const { createEnhancer } = await import('../pipeline/library/frame-enhancer.ts');
  const { createFrame } = await import('../pipeline/frame/format.ts');
  await using enhancer = await createEnhancer({ engine });
  await enhancer.enhance(
    createFrame({ layout: 'rgb', depth: 8, matrix: 'bt709', range: 'full', width: 64, height: 64 }),
  );
  return enhancer.engine;
}
