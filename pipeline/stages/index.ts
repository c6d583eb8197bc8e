import { blur } from './blur.ts';
import { crop } from './crop.ts';
import { denoise } from './denoise.ts';
import { flip } from './flip.ts';
import { gain } from './gain.ts';
import { gamma } from './gamma.ts';
import { localTone } from './local-tone.ts';
import { lut } from './lut.ts';
import { normalize } from './normalize.ts';
import { rotate } from './rotate.ts';
import { saturation } from './saturation.ts';
import { scale } from './scale.ts';
import type { Stage } from './stage.ts';
import { temporalDenoise } from './temporal-denoise.ts';
import { unsharp } from './unsharp.ts';
import { whiteBalance } from './white-balance.ts';

const ALL = [
  normalize,
  unsharp,
  gain,
  blur,
  temporalDenoise,
  denoise,
  localTone,
  whiteBalance,
  saturation,
  gamma,
  lut,
  crop,
  rotate,
  flip,
  scale,
];

export const STAGES: ReadonlyMap<string, Stage> = new Map(ALL.map((stage) => [stage.name, stage]));
