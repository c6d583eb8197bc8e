import loadWabt from 'wabt';

const wabt = await loadWabt();

/** Compiles a module from its text. */
export function assemble(source: string): WebAssembly.Module {
  const parsed = wabt.parseWat('chain.wat', source, { relaxed_simd: true, threads: true });
  try {
    return new WebAssembly.Module(parsed.toBinary({ write_debug_names: false }).buffer as BufferSource);
  } finally {
    parsed.destroy();
  }
}
