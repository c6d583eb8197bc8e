import { LRUCache } from 'lru-cache';
import { globals } from 'webgpu';
import type { Phase, Plan } from '../../compiler/plan.ts';
import { reachOf } from '../../compiler/reach.ts';
import type { MemoryPlan } from '../../compiler/memory-plan.ts';
import { type Backend, type Code, MOST_COMPILED } from '../program.ts';
import { BlockShader } from './emit-blocks.ts';
import { ControlShader } from './emit-control.ts';
import { emitFourier } from './emit-fourier.ts';
import { PixelShader, suitsPixels } from './emit-pixels.ts';
import { type Card, GpuProgram, type Kernel } from './program.ts';
import { needsControl, type Slots } from './shader.ts';
import { chooseTile, fitsTile, PIXEL, threadsOver, tileCounts } from './tile.ts';

const { GPUShaderStage } = globals as typeof globalThis;

/** Header, values, input, output, scratch, totals and the next frame's totals. A pass reads the values that a control step writes. */
const BINDINGS = {
  pass: ['uniform', 'uniform', 'read-only-storage', 'storage', 'storage', 'storage', 'storage'],
  control: ['uniform', 'storage', 'read-only-storage', 'storage', 'storage', 'storage', 'storage'],
} as const;

const ONE_GROUP = [1, 1] as const;

/** A pass that would need more threads than this at one pixel each works in blocks, which run faster and compile slower. */
const MOST_THREADS = 1_300_000;

interface Dispatch extends Pick<Kernel, 'groups' | 'job'> {
  readonly phase: Phase;
  readonly code: string;
}

/** A shader branches on a switch by itself, so control steps in a row can be one dispatch. */
function mergeControls(phases: Plan['phases']): Plan['phases'] {
  const merged: Phase[] = [];
  for (const phase of phases) {
    const last = merged.at(-1);
    if (phase.kind !== 'control' || last?.kind !== 'control') merged.push(phase);
    else merged[merged.length - 1] = { ...last, values: [...last.values, ...phase.values] };
  }
  return merged;
}

function dispatchesOf(memory: MemoryPlan, mostThreads: number): Dispatch[] {
  const { plan } = memory;
  const phases = needsControl(plan) ? mergeControls(plan.phases) : plan.phases.filter(({ kind }) => kind !== 'control');
  const slots: Slots = new Map();
  for (const value of plan.kept.values()) if (value.rate === 'frame') slots.getOrInsert(value, slots.size);
  const emit = (phase: Phase): Dispatch | Dispatch[] => {
    if (phase.kind === 'fourier') return emitFourier(memory, phase).map((dispatch) => ({ phase, ...dispatch }));
    if (phase.kind === 'control')
      return { phase, code: new ControlShader(memory, slots, phase.values).emit(), groups: ONE_GROUP };
    const reach = reachOf(phase.sinks.flatMap(({ args }) => args));
    const byPixel = suitsPixels(phase) && threadsOver(chooseTile(reach, PIXEL), phase.grid) <= mostThreads;
    const tile = byPixel ? chooseTile(reach, PIXEL) : chooseTile(reach);
    const code = new (byPixel ? PixelShader : BlockShader)(memory, slots, phase, tile).emit();
    return { phase, code, groups: tileCounts(tile, phase.grid) };
  };
  // From last to first, so that a control step knows which of its values are read later.
  return phases.toReversed().map(emit).toReversed().flat();
}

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

/** The GPU engine: each phase of a plan becomes one WGSL compute shader, and a Fourier phase three. */
export function gpuBackend(device: GPUDevice, name: string, copy: Card['copy'], mostThreads = MOST_THREADS): Backend {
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
    const compile = async ({ phase, code, groups, job }: Dispatch): Promise<Kernel> => {
      const compiled = pipelines[phase.kind === 'control' ? 'control' : 'pass'];
      return { name: phase.name, groups, job, pipeline: await compiled.memo(code) };
    };
    return {
      identity: () => shaders.map(({ code, job }) => `${code}${job ?? ''}`).join('\n'),
      load: async () => new GpuProgram({ device, copy }, memory, await Promise.all(shaders.map(compile))),
    };
  };
  return { kind: 'gpu', description: `GPU (${name})`, fits: fitsTile, write, close: async () => device.destroy() };
}
