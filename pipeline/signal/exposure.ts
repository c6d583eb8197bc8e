import type { Operand, Value } from '../graph/value.ts';
import { brightest, type Rgb, scaled } from './colour.ts';
import { quantilesOf } from './overview.ts';
import { noiseFloor, type Signal } from './signal.ts';

/**
 * How much more gain the picture can take, 1 or more. In all it is the square of how far the brighter part of the scene
 * stands above the noise, so a dim room may get 30x and a near-black, compressed stream only 4x.
 */
export function spareGain(signal: Signal): Value {
  const aboveNoise = quantilesOf(signal.overview, brightest)(0.75).div(noiseFloor(signal).mul(2));
  return aboveNoise.mul(aboveNoise).add(1).div(signal.gain.max(1)).max(1);
}

/** The factor that multiplies the shadows by `gain` and less and less above them, so that white comes out as `white`. */
export function liftFactor(rgb: Rgb, gain: Value, white: Operand = 1): Value {
  return gain.mul(white).div(brightest(rgb).mul(gain.sub(1)).add(1));
}

export function lifted(rgb: Rgb, gain: Value): Rgb {
  return scaled(rgb, liftFactor(rgb, gain));
}
