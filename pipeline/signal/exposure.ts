import { constant, type Operand, type Value } from '../graph/value.ts';
import { brightest, type Rgb, scaled } from './colour.ts';
import { quantilesOf, smoothed } from './overview.ts';
import { codeSize, noiseFloor, type Signal } from './signal.ts';

/**
 * How much more gain a part of the picture at this level can take, 1 or more. In all it is the square of how far the
 * level stands above the noise, so a dim room may get 30x and a near-black, compressed stream only 4x.
 */
export function gainBorneBy(signal: Signal, level: Value): Value {
  const aboveNoise = level.div(noiseFloor(signal).mul(2));
  return aboveNoise.mul(aboveNoise).add(1).div(signal.gain.max(1)).max(1);
}

/** In source codes: noise under this range has been flattened by compression, and noise over it is coarse. */
const FINE_NOISE = { from: [0.4, 0.7], to: [2.6, 1.8] } as const;

/**
 * How much more gain the whole picture can take, going by its brighter part. Fine noise denoises well, so a picture
 * that has it may get `boost` times more. A screen recording takes none.
 */
export function spareGain(signal: Signal, boost: Operand = 1): Value {
  const codes = signal.noise.luma.div(codeSize(signal));
  const fine = codes.ramp(...FINE_NOISE.from).min(codes.ramp(...FINE_NOISE.to));
  const level = quantilesOf(signal.overview, brightest)(0.75).mul(constant(1).mix(boost, fine).sqrt());
  return gainBorneBy(signal, level).pow(signal.screen.ramp(1, 0));
}

/** A gain of fewer stops than this is not worth its cost. From twice as many it is applied whole. */
const DEAD_BAND = 0.08;

/** Follows a gain of 1 or more, in stops, which are exactly 0 once it has been near 1 for a while. */
export function smoothedStops({ overview }: Signal, gain: Value, seconds: number): Value {
  const stops = smoothed(overview, gain.log2(), seconds);
  return stops.sub(DEAD_BAND).mul(2).clamp(0, stops.max(0));
}

/** The factor that multiplies the shadows by `gain` and less and less above them, so that white comes out as `white`. */
export function liftFactor(rgb: Rgb, gain: Value, white: Operand = 1): Value {
  return gain.mul(white).div(brightest(rgb).mul(gain.sub(1)).add(1));
}

export function lifted(rgb: Rgb, gain: Value): Rgb {
  return scaled(rgb, liftFactor(rgb, gain));
}
