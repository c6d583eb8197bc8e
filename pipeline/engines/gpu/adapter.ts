import { readdirSync } from 'node:fs';

/**
 * `problem` says why engine `auto` will not use a GPU. A software adapter has a problem but can still be asked for.
 * `broken` means that Dawn itself did not load.
 */
export type FoundAdapter =
  | { readonly adapter: GPUAdapter; readonly name: string; readonly problem?: string }
  | { readonly adapter?: undefined; readonly name?: undefined; readonly problem: string; readonly broken?: true };

export const NO_CARD: FoundAdapter = { problem: 'this machine has no GPU device' };

const DAWN_NEEDS: Partial<Record<NodeJS.Platform, string>> = {
  linux: 'glibc 2.34',
  darwin: 'macOS 15',
  win32: 'the Microsoft Visual C++ Redistributable',
};

/** Dawn crashes if one of these is collected while a device lives, so the module holds them for good. */
const instances = new Map<string | undefined, GPU>();

/** Looking for an adapter is slow and makes drivers print warnings, which a Linux machine with no card is spared. */
export function mayHaveGpu(): boolean {
  return process.platform !== 'linux' || readdirSync('/dev').some((name) => /^(dri|dxg|nvidia|mali)/.test(name));
}

/** A software driver takes seconds to compile its own zeroing of workgroup memory. Without it, Dawn writes a loop. */
const DRIVER_ZEROES = 'use_vulkan_zero_initialize_workgroup_memory_extension';

async function request(name?: string): Promise<GPUAdapter | null> {
  const { create } = await import('webgpu');
  const disabled = ['timestamp_quantization', ...(mayHaveGpu() ? [] : [DRIVER_ZEROES])];
  const flags = [`disable-dawn-features=${disabled.join()}`, ...(name ? [`adapter=${name}`] : [])];
  if (!instances.has(name)) instances.set(name, create(flags));
  return instances.get(name)!.requestAdapter({ powerPreference: 'high-performance' });
}

/** Dawn lists its adapters only in the error for a name that none has. */
export async function adapterNames(): Promise<string[]> {
  const listing = await request('no such adapter').then(
    () => '',
    (error: Error) => error.message,
  );
  return [...new Set([...listing.matchAll(/backend: '(?!null)\w+', name: '(.*)'/g)].map(([, name]) => name))];
}

/** The fastest adapter, or the first with `wanted` in its name. */
export async function findAdapter(wanted?: string): Promise<FoundAdapter> {
  try {
    await import('webgpu');
  } catch (error) {
    const needs = DAWN_NEEDS[process.platform] ?? 'Linux, macOS or Windows';
    const [reason] = (error as Error).message.split(/\r?\n/);
    return { problem: `WebGPU, which needs ${needs}, did not load: ${reason}`, broken: true };
  }
  const names = wanted ? await adapterNames() : [];
  const named = names.find((name) => name.toLowerCase().includes(wanted!.toLowerCase()));
  if (wanted && !named)
    return { problem: `no adapter has "${wanted}" in its name (found: ${names.join(', ') || 'none'})` };
  const adapter = await request(named);
  if (!adapter) {
    return mayHaveGpu() ? { problem: 'WebGPU found no adapter: install the Vulkan driver and loader' } : NO_CARD;
  }
  const { device, description, isFallbackAdapter } = adapter.info;
  // Dawn gives the name in lower case with dashes.
  const name = named ?? (device || description).replaceAll('-', ' ').trim().toUpperCase();
  return { adapter, name, problem: isFallbackAdapter ? `${name} is a software renderer` : undefined };
}
