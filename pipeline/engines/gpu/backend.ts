import { globals } from 'webgpu';
import { reachOf } from '../../compiler/reach.ts';
import { cacheCompiled } from '../code-cache.ts';
import type { Layout } from '../../compiler/memory-plan.ts';
import type { Backend, Code } from '../program.ts';
import { emitControl } from './emit-control.ts';
import { emitPass } from './emit-pass.ts';
import { GpuProgram, type Kernel } from './program.ts';
import { needsControl } from './shader.ts';
import { chooseTile, fitsTile, tileCounts } from './tile.ts';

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

/** The GPU engine: each phase of a plan becomes one WGSL compute shader. */
export function gpuBackend(device: GPUDevice, name: string): Backend {
  // WebGPU reports faults on the side and carries on. Losing the device makes every frame fail instead of come out wrong.
  device.onuncapturederror = ({ error }) => {
    process.emitWarning(`GPU error: ${error.message}`);
    device.destroy();
  };
  const compiler = (kind: keyof typeof BINDINGS): ((code: string) => Promise<GPUComputePipeline>) => {
    const entries = BINDINGS[kind].map((type, binding) => ({
      binding,
      visibility: GPUShaderStage.COMPUTE,
      buffer: { type },
    }));
    const layout = device.createPipelineLayout({ bindGroupLayouts: [device.createBindGroupLayout({ entries })] });
    return cacheCompiled((code) =>
      device.createComputePipelineAsync({ layout, compute: { module: device.createShaderModule({ code }) } }),
    );
  };
  const compile = { pass: compiler('pass'), control: compiler('control') };

  const write = (layout: Layout): Code => {
    const { plan } = layout;
    const phases = needsControl(plan) ? plan.phases : plan.phases.filter(({ kind }) => kind === 'pass');
    const shaders = phases.map((phase) => {
      if (phase.kind === 'control') return { phase, code: emitControl(phase, layout), groups: [1, 1] as const };
      const tile = chooseTile(reachOf(phase.sinks.flatMap(({ args }) => args)));
      return { phase, code: emitPass(phase, tile, layout), groups: tileCounts(tile, phase.grid) };
    });
    const kernels = (): Promise<Kernel>[] =>
      shaders.map(async ({ phase, code, groups }) => ({
        name: phase.name,
        groups,
        pipeline: await compile[phase.kind](code),
      }));
    return {
      source: shaders.map(({ code }) => code).join('\n'),
      load: async () => new GpuProgram(device, layout, await Promise.all(kernels())),
    };
  };
  return { kind: 'gpu', description: `GPU (${name})`, fits: fitsTile, write, close: async () => device.destroy() };
}
