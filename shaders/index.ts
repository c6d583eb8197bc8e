import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';

function read(name: string): string {
  return readFileSync(createRequire(import.meta.url).resolve(`#shaders/${name}.wgsl`), 'utf8');
}

export const PASS_PRELUDE = read('pass');
export const CONTROL_PRELUDE = read('control');
