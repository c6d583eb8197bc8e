import { setFlagsFromString } from 'node:v8';
import loadWabt from 'wabt';
import { cacheCompiled } from '../code-cache.ts';

const wabt = await loadWabt();

// Fused multiply-add and the one-instruction swizzle are relaxed SIMD, which Node 20 keeps behind a flag.
if (parseInt(process.versions.node) < 22) setFlagsFromString('--experimental-wasm-relaxed-simd');

/** Compiles a module from its text. */
export const assemble = cacheCompiled((source): WebAssembly.Module => {
  const parsed = wabt.parseWat('chain.wat', source, { relaxed_simd: true, threads: true });
  try {
    return new WebAssembly.Module(parsed.toBinary({ write_debug_names: false }).buffer as BufferSource);
  } finally {
    parsed.destroy();
  }
});
