import { blur } from './blur.ts';
import { gain } from './gain.ts';
import { normalize } from './normalize.ts';
import type { Stage } from './stage.ts';
import { unsharp } from './unsharp.ts';

export const STAGES: ReadonlyMap<string, Stage> = new Map(
  [normalize, unsharp, gain, blur].map((stage) => [stage.name, stage]),
);
