import { LRUCache } from 'lru-cache';
import { globals } from 'webgpu';
import type { MemoryPlan } from '../../compiler/memory-plan.ts';
import { type Backend, type Code, MOST_COMPILED } from '../program.ts';
import { type Dispatch, dispatchesOf } from './dispatches.ts';
import { type Card, GpuProgram, type Kernel } from './program.ts';
import { fitsTile } from './tile.ts';

const { GPUShaderStage } = globals as typeof globalThis;

/** Header, values, input, output, scratch, totals and the next frame's totals. A pass reads the values that a control step writes. */
const BINDINGS = {
  pass: ['uniform', 'uniform', 'read-only-storage', 'storage', 'storage', 'storage', 'storage'],
  control: ['uniform', 'storage', 'read-only-storage', 'storage', 'storage', 'storage', 'storage'],
} as const;

/** Asks for the adapter's largest buffers, which only the largest frames need. All else fits the default limits. */
export function openDevice(adapter: GPUAdapter): Promise<GPUDevice> {
  const { maxBufferSize, maxStorageBufferBindingSize } = adapter.limits;
  return adapter.requestDevice({
    requiredFeatures: adapter.features.has('timestamp-query') ? ['timestamp-query'] : [],
    // Byte addresses are 32 bits wide.
    requiredLimits: {
      maxBufferSize,
      maxStorageBufferBindingSize: Math.min(maxStorageBufferBindingSize, 2 ** 32 - 4),
    },
  });
}

/** The GPU engine: a plan becomes WGSL compute shaders. For `mostThreads`, see `dispatchesOf`. */
export function gpuBackend(device: GPUDevice, name: string, copy: Card['copy'], mostThreads?: number): Backend {
  // WebGPU reports faults on the side and carries on. Losing the device makes every frame fail instead of come out wrong.
  device.onuncapturederror = ({ error }) => {
    process.emitWarning(`GPU error: ${error.message}`);
    device.destroy();
  };
  const compiler = (kind: keyof typeof BINDINGS): LRUCache<string, Promise<GPUComputePipeline>> => {
    const entries = BINDINGS[kind].map((type, binding) => ({
      binding,
      visibility: GPUShaderStage.COMPUTE,
      buffer: { type },
    }));
    const layout = device.createPipelineLayout({ bindGroupLayouts: [device.createBindGroupLayout({ entries })] });
    const compile = (code: string): Promise<GPUComputePipeline> =>
      device.createComputePipelineAsync({ layout, compute: { module: device.createShaderModule({ code }) } });
    return new LRUCache({ max: MOST_COMPILED, memoMethod: compile });
  };
  const pipelines = { pass: compiler('pass'), control: compiler('control') };

  const write = (memory: MemoryPlan): Code => {
    const shaders = dispatchesOf(memory, mostThreads);
    const compile = ({ kind, code }: Dispatch): Promise<GPUComputePipeline> => pipelines[kind].memo(code);
    const load = async (): Promise<GpuProgram> => {
      // Dawn compiles on two threads. With the longest shaders first, neither is left waiting at the end.
      const longestFirst = shaders.toSorted((a, b) => b.code.length - a.code.length);
      const compiled = await Promise.all(longestFirst.map(compile));
      const kernels = shaders.map((each): Kernel => ({ ...each, pipeline: compiled[longestFirst.indexOf(each)] }));
      return new GpuProgram({ device, copy }, memory, kernels);
    };
    return {
      identity: () => shaders.map(({ code, job }) => `${code}${job ?? ''}`).join('\n'),
      load,
    };
  };
  return { kind: 'gpu', description: `GPU (${name})`, fits: fitsTile, write, close: async () => device.destroy() };
}
