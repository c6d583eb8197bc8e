import { setFlagsFromString } from 'node:v8';
import loadWabt from 'wabt';

const wabt = await loadWabt();

/** Compiles a module from its text. */
export function assemble(source: string): WebAssembly.Module {
  // Fused multiply-add and the one-instruction swizzle are relaxed SIMD, which Node 20 keeps behind a flag. It is set
  // this late because threads start slower after it.
  if (parseInt(process.versions.node) < 22) setFlagsFromString('--experimental-wasm-relaxed-simd');
  const parsed = wabt.parseWat('chain.wat', source, { relaxed_simd: true, threads: true });
  try {
    return new WebAssembly.Module(parsed.toBinary({ write_debug_names: false }).buffer as BufferSource);
  } finally {
    parsed.destroy();
  }
}
