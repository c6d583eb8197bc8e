/**
 * Tells noise from fine texture. The overview's `grain` measures both. Noise is new in each frame, where the grain of a
 * still lawn stays, and noise is no stronger between cells than within them, where a lawn has patches of every size.
 */
import { distribution } from '../graph/statistics.ts';
import { type Axis, constant, type Value } from '../graph/value.ts';
import { luma } from './colour.ts';
import { MASK_MEDIAN, type Overview, quantilesOf, smoothed } from './overview.ts';
import type { Signal } from './signal.ts';

/** Seconds. */
const SMOOTHING = { model: 0.3, need: 0.7 };
/** The bounds of a half's noise, as shares of the grain. The lower one stands for noise that an encoder has frozen. */
const SHARE_OF_GRAIN = [0.5, 1.5] as const;
/** The brightness that the stages after the denoisers bring a dark scene's brighter part to. */
const EXPOSED = 0.45;
/** From this expected gain to that, a scene turns from well exposed to dark, and all its grain counts as noise. */
const DARK = [1.3, 2] as const;
/** In pixels: the least distance of the cells that are compared. Nearer ones share their noise. */
const PATCHES_APART = 8;
/** From this ratio of the grain between cells to the grain within them to that, noise turns into texture. */
const TEXTURE = [0.55, 0.75] as const;

/** The share of the grain that is new in this frame, in the cells that are `counted`. */
function freshShare({ grid, grain, lit }: Overview, counted: Value): Value {
  return distribution(grid, grain.fresh, counted)(0.5).div(distribution(grid, grain.all, lit)(0.5).max(1e-6));
}

/** Once a frame: the sigma of the noise in the scene's darker and brighter half, and the brightness of each. */
export function noiseOfHalves({ overview, noise }: Signal): Record<'dark' | 'bright' | 'low' | 'high', Value> {
  const { grid, lit } = overview;
  const level = luma(overview.rgb);
  const [low, middle, high] = [0.25, 0.5, 0.75].map(distribution(grid, level, lit));
  const [dark, bright] = [level.ifLess(middle, lit, 0), level.ifLess(middle, 0, lit)].map((half) =>
    smoothed(overview, freshShare(overview, half).clamp(...SHARE_OF_GRAIN), SMOOTHING.model).mul(noise.luma),
  );
  return { dark, bright, low, high };
}

/** The sigma of the noise at a brightness: a line through what is measured in the two halves. */
export function noiseByLevel(signal: Signal): (level: Value) => Value {
  const { dark, bright, low, high } = noiseOfHalves(signal);
  // In a flat scene it is the noise that makes the halves differ, and that must not make the line steep.
  const apart = high.max(low.add(signal.noise.luma.mul(8)).add(1e-4));
  return (at) => dark.mix(bright, at.ramp(low, apart, -0.3, 1.3));
}

/** Once a frame: about how much the stages that follow will amplify the scene. */
function expectedGain({ overview }: Signal): Value {
  return constant(EXPOSED).div(quantilesOf(overview, luma)(0.75).max(1e-3)).max(1);
}

/**
 * Once a frame, from 0 to 1: how far an error of this size will show. `between` is in 8-bit levels after the gain that
 * follows. A screen recording needs no remedy.
 */
export function visibility(signal: Signal, error: Value, between: readonly [from: number, to: number]): Value {
  // The cap bounds how long the smoothed figure takes to fall again.
  const levels = error
    .mul(expectedGain(signal))
    .mul(signal.screen.ramp(1, 0))
    .mul(255)
    .min(2 * between[1]);
  return smoothed(signal.overview, levels, SMOOTHING.need).ramp(...between);
}

/** Once a frame: the sigma of the noise, with texture left out. */
export function trueNoise(signal: Signal): Value {
  const { overview, noise } = signal;
  const { grid, lit } = overview;
  const apart = Math.ceil(PATCHES_APART / 2 ** overview.shift);
  const curvature = (value: Value, axis: Axis): Value =>
    value.shift(axis, apart).add(value.shift(axis, -apart)).sub(value.mul(2));
  const betweenCells = curvature(curvature(luma(overview.rgb), 'x'), 'y').abs();
  // The calmest quarter of the scene is taken, where white noise has 0.47 of its median size.
  const coarse = distribution(grid, betweenCells.mul(1 / MASK_MEDIAN / 0.47), lit)(0.25);
  const isNoise = coarse
    .div(noise.luma.max(1e-6))
    .ramp(TEXTURE[1], TEXTURE[0])
    .max(expectedGain(signal).ramp(...DARK));
  return noise.luma.mul(freshShare(overview, lit).min(1)).mul(isNoise);
}
