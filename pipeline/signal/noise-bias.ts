/**
 * A sensor's noise is symmetric in linear light, but it reaches us clipped at black and bent by the camera's gamma. So
 * the mean that a denoiser finds is biased (Foi, "Clipped noisy images"): black is lifted by more than a sigma, which
 * turns a night milky and purple, and the shadows above it sink by about sigma squared over their level. Noise that
 * was added to finished codes has neither bias, so the correction goes only as far as the noise shows a sensor's marks.
 */
import { distribution, mean } from '../graph/statistics.ts';
import { constant, type Value } from '../graph/value.ts';
import { each, luma, type Rgb } from './colour.ts';
import { noiseOfHalves } from './grain.ts';
import { smoothed } from './overview.ts';
import type { Signal } from './signal.ts';

/** In sigmas of the shadows' noise: how far black is lifted, and the levels between which that fades. */
const LIFT = { most: 1.4, gone: 2, full: 1.25 };
/** Black is lifted by no more than `times` the level under which this share of the cells lie. */
const DARKEST = { share: 0.05, times: 1.8 };
/** The shadows sink by `depth` sigmas squared over their level, and by less under `knee` sigmas. */
const SINKING = { depth: 1.2, knee: 2.5 };
/** From this ratio of the darker half's noise to the brighter half's to that, the noise has been through a gamma. */
const FALLING = [1.04, 1.18] as const;
/** In sigmas: cells under `level` show clipping, by pixels that lie more than `margin` under black. */
const NEAR_BLACK = { level: 2, margin: 0.3 };
/** From this share of the lower tail missing to that, the noise is clipped. A codec's ringing puts some of it back. */
const CLIPPED = [0.15, 0.35] as const;
/** Where the tails hold under this share of the cells, they tell less than the two halves do. */
const FEW = 0.003;
/** Seconds. */
const SMOOTHING = 1;

/** Once a frame, from 0 to 1. Symmetric noise falls under black as often as it passes twice its level. */
function isFromSensor({ overview }: Signal, falling: Value): Value {
  const { grid, grain, lit } = overview;
  const sigma = distribution(grid, grain.all, lit)(0.5);
  const nearBlack = grain.level.ifLess(sigma.mul(NEAR_BLACK.level), lit, 0);
  const [lower, upper] = [grain.pixel.mul(-1), grain.pixel.sub(grain.level.mul(2))].map((beyond) =>
    mean(grid, beyond.ramp(0, sigma.mul(2 * NEAR_BLACK.margin).add(1e-6)).mul(nearBlack)),
  );
  const clipped = upper
    .sub(lower)
    .div(upper.max(1e-6))
    .ramp(...CLIPPED);
  return smoothed(overview, falling.mix(clipped, upper.ramp(FEW, 3 * FEW)), SMOOTHING);
}

/** Takes the bias out of a denoised colour, as far as `share` says, from 0 to 1. */
export function unbiased(signal: Signal, share: Value): (rgb: Rgb) => Rgb {
  const { grid, rgb, lit } = signal.overview;
  const { dark, bright } = noiseOfHalves(signal);
  const sigma = dark.max(1e-6);
  const trust = isFromSensor(signal, dark.div(bright.max(1e-6)).ramp(...FALLING)).mul(share);
  const darkest = smoothed(signal.overview, distribution(grid, luma(rgb), lit)(DARKEST.share), SMOOTHING);
  const lift = sigma.mul(LIFT.most).min(darkest.mul(DARKEST.times)).mul(trust);
  const depth = sigma.mul(SINKING.depth).mul(trust);
  const perSigma = constant(1).div(sigma);
  return (colour) =>
    each(colour, (channel) => {
      const level = channel.max(0);
      const sigmas = level.mul(perSigma);
      const sunk = sigmas.mul(depth).div(sigmas.squared().add(SINKING.knee ** 2));
      return channel.add(sunk).sub(sigmas.ramp(LIFT.gone, LIFT.full).mul(lift).min(level.mul(trust)));
    });
}
