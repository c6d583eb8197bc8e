import { readdirSync } from 'node:fs';

/** `problem` says why engine `auto` will not use a GPU. A software adapter has a problem but can still be asked for. */
export type FoundAdapter =
  | { readonly adapter: GPUAdapter; readonly name: string; readonly problem?: string }
  | { readonly adapter?: undefined; readonly name?: undefined; readonly problem: string };

/** Dawn crashes if this object is collected while a device lives, so the module holds it for good. */
let dawn: GPU | undefined;

/** Looking for an adapter is slow and makes drivers print warnings, which a Linux machine with no card is spared. */
export function mayHaveGpu(): boolean {
  return process.platform !== 'linux' || readdirSync('/dev').some((name) => /^(dri|dxg|nvidia|mali)/.test(name));
}

export async function findAdapter(): Promise<FoundAdapter> {
  const { create } = await import('webgpu');
  dawn ??= create(['disable-dawn-features=timestamp_quantization']);
  const adapter = await dawn.requestAdapter({ powerPreference: 'high-performance' });
  if (!adapter) {
    return {
      problem: mayHaveGpu()
        ? 'WebGPU found no adapter: install the Vulkan driver and loader'
        : 'this machine has no GPU device',
    };
  }
  const { device, description, isFallbackAdapter } = adapter.info;
  // Dawn gives the name in lower case with dashes.
  const name = (device || description).replaceAll('-', ' ').trim().toUpperCase();
  return { adapter, name, problem: isFallbackAdapter ? `${name} is a software renderer` : undefined };
}
