import { backlight } from './backlight.ts';
import { blur } from './blur.ts';
import { crop } from './crop.ts';
import { deblock } from './deblock.ts';
import { deblur } from './deblur.ts';
import { dehaze } from './dehaze.ts';
import { denoise } from './denoise.ts';
import { flip } from './flip.ts';
import { gain } from './gain.ts';
import { gamma } from './gamma.ts';
import { lens } from './lens.ts';
import { levels } from './levels.ts';
import { localTone } from './local-tone.ts';
import { lut } from './lut.ts';
import { mask } from './mask.ts';
import { meter } from './meter.ts';
import { normalize } from './normalize.ts';
import { perspective } from './perspective.ts';
import { rotate } from './rotate.ts';
import { saturation } from './saturation.ts';
import { scale } from './scale.ts';
import { stabilize } from './stabilize.ts';
import type { Stage } from './stage.ts';
import { stretch } from './stretch.ts';
import { temporalDenoise } from './temporal-denoise.ts';
import { unsharp } from './unsharp.ts';
import { whiteBalance } from './white-balance.ts';

/** In their natural order, which says where a stage goes in a chain that lacks it. Those of one row come in any order. */
const ORDER: readonly (readonly Stage[])[] = [
  [mask],
  [deblock],
  [lens, crop, rotate, perspective, flip],
  [stabilize],
  [meter],
  [stretch],
  [temporalDenoise],
  [deblur],
  [denoise],
  [whiteBalance],
  [dehaze],
  [backlight],
  [normalize],
  [unsharp],
  [gain],
  [blur],
  [localTone],
  [levels, saturation, gamma, lut],
  [scale],
];

export const STAGES: ReadonlyMap<string, Stage> = new Map(ORDER.flat().map((stage) => [stage.name, stage]));

/**
 * The stages after which this one is added. One that moves pixels follows every other that does, because its
 * coordinates are those of the picture that they leave.
 */
export function predecessorsOf(name: string): string[] {
  const row = ORDER.findIndex((stages) => stages.some((stage) => stage.name === name));
  const follows = (other: Stage, index: number): unknown =>
    index <= row || (other.geometric && STAGES.get(name)?.geometric);
  return ORDER.flatMap((stages, index) => stages.filter((other) => follows(other, index))).map((other) => other.name);
}
