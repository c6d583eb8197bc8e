import { availableParallelism } from 'node:os';
import { InputError } from '../input-error.ts';
import { type Engine, ENGINE_CHOICES, type EngineOptions, type Enhancer } from './engine.ts';
import { PlannedEnhancer } from './enhancer.ts';
import { findAdapter, mayHaveGpu } from './gpu/adapter.ts';
import type { Backend } from './program.ts';

async function openBackend({
  engine = 'auto',
  adapter,
  threads = availableParallelism(),
}: EngineOptions): Promise<Backend> {
  if (!ENGINE_CHOICES.includes(engine)) throw new InputError(`engine must be one of ${ENGINE_CHOICES.join(', ')}`);
  if (adapter && engine === 'cpu') throw new InputError('an adapter is a GPU, and cannot go with engine cpu');
  const mustUseGpu = engine === 'gpu' || Boolean(adapter);
  if (mustUseGpu || (engine === 'auto' && mayHaveGpu())) {
    const [found, { gpuBackend, openDevice }] = await Promise.all([findAdapter(adapter), import('./gpu/backend.ts')]);
    if (found.adapter && (mustUseGpu || !found.problem)) return gpuBackend(await openDevice(found.adapter), found.name);
    if (mustUseGpu) throw new InputError(`no GPU can be used: ${found.problem}`);
  }
  if (!Number.isInteger(threads) || threads < 1) throw new InputError('threads must be a whole number, 1 or more');
  return (await import('./cpu/backend.ts')).openCpu(threads);
}

export async function createEngine(options: EngineOptions = {}): Promise<Engine> {
  return engineOn(await openBackend(options));
}

export function engineOn(backend: Backend): Engine {
  const enhancers = new Set<Enhancer>();
  let closing: Promise<void> | undefined;
  const close = (): Promise<void> =>
    (closing ??= Promise.all([...enhancers].map((enhancer) => enhancer.close())).then(() => backend.close()));
  return {
    kind: backend.kind,
    description: backend.description,
    createEnhancer(settings) {
      if (closing) throw new Error('the engine is closed');
      const enhancer = new PlannedEnhancer(backend, settings, () => enhancers.delete(enhancer));
      enhancers.add(enhancer);
      return enhancer;
    },
    close,
    [Symbol.asyncDispose]: close,
  };
}
