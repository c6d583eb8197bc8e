import { availableParallelism } from 'node:os';
import { type Engine, ENGINE_CHOICES, type EngineOptions } from '../engines/engine.ts';
import { engineOn } from '../engines/enhancer.ts';
import { findAdapter, mayHaveGpu, NO_CARD } from '../engines/gpu/adapter.ts';
import { InputError } from '../input-error.ts';

/** Loads only the engine that it chooses, and FFmpeg only for a GPU, whose uploads it copies. */
export async function createEngine(options: EngineOptions = {}): Promise<Engine> {
  const { engine = 'auto', adapter, threads = availableParallelism() } = options;
  if (!ENGINE_CHOICES.includes(engine)) throw new InputError(`engine must be one of ${ENGINE_CHOICES.join(', ')}`);
  if (adapter && engine === 'cpu') throw new InputError('an adapter is a GPU, and cannot go with engine cpu');
  const mustUseGpu = engine === 'gpu' || Boolean(adapter);
  const found = mustUseGpu || (engine === 'auto' && mayHaveGpu()) ? await findAdapter(adapter) : NO_CARD;
  if (found.adapter && (mustUseGpu || !found.problem)) {
    // This module needs Dawn, which is known to load only now.
    const gpu = await import('../engines/gpu/backend.ts');
    const [device, ffmpeg] = await Promise.all([gpu.openDevice(found.adapter), import('../ffmpeg/pooled-copy.ts')]);
    return engineOn(gpu.gpuBackend(device, found.name, ffmpeg.pooledCopy));
  }
  if (mustUseGpu) throw new InputError(`no GPU can be used: ${found.problem}`);
  if (!Number.isInteger(threads) || threads < 1) throw new InputError('threads must be a whole number, 1 or more');
  const cpu = engineOn((await import('../engines/cpu/backend.ts')).openCpu(threads));
  return 'broken' in found ? { ...cpu, description: `${cpu.description}, since ${found.problem}` } : cpu;
}
