/**
 * Undoes a known blur, by half-quadratic splitting with a denoiser as the prior. From the blurred luma, it repeats:
 *
 * 1. Blur the estimate, and subtract it from the picture. What is left is what the estimate does not yet explain.
 * 2. Undo the blur on that residual with a Wiener filter, and add the result to the estimate.
 * 3. Smooth the estimate where it is flat, with a guided filter (He, Sun and Tang), which takes out noise and ringing.
 *
 * The residual is small and has no mean, so the ends of the FFT's tiles leave no seams. Ringing starts where the
 * picture is not a blur of anything: at the border, which light has crossed, and at outliers such as a clipped lamp or a
 * burnt-in clock. There the residual is faded out. Chroma has little detail, and gets one iteration.
 */
import type { Size } from '../frame/format.ts';
import { boxMean } from '../graph/convolution.ts';
import { fourierFilter, responseOf, type Tiling, tilingFor, wrapped } from '../graph/fourier.ts';
import { fetch, store } from '../graph/image.ts';
import {
  type Axis,
  constant,
  coordinate,
  type Fourier,
  type Image,
  parameter,
  sum,
  type Value,
} from '../graph/value.ts';
import { type Blur, spreadAlong, transferOf } from './point-spread.ts';

const AXES = ['x', 'y'] as const;
/** The margins that tiles can have. A blur gets the first that is as wide as itself, and only a change of margin compiles. */
const MARGINS = [32, 64, 128];
/** Noise over signal at the finest detail, for each 8-bit level of noise. More gives a softer and cleaner picture. */
const DAMPING = { luma: 0.018, chroma: 0.07 };
/** Variances, in 8-bit levels for each level of noise, under which a window is flat. The last keeps more texture. */
const FLAT = { between: 50, last: 30 };
/** Pixels. Undoing a narrower blur amplifies little noise, so the smoothing fades out with it. */
const FULLY_SMOOTHED_FROM = 6;
const WINDOW_RADIUS = 2;

const OUTLIERS = {
  /** A frequency whose power the blur multiplies by less than this is wiped out. What the picture has there is a misfit. */
  wipedOut: 5e-4,
  /** Luma at which a pixel begins to count as clipped, and does wholly. */
  clipped: [0.94, 0.98],
  /** The misfit that makes an outlier of a clipped pixel, and of any other. Less also stops black text on white paper. */
  misfit: { clipped: 0.01, other: 0.05 },
  /** The same in standard deviations of the noise, where that is more. */
  deviations: { clipped: 3, other: 6 },
  /** A pixel is not trusted at all if outliers make up this share of what was blurred into its neighbours. */
  share: 0.01,
} as const;

/** The square of the gain of a difference between neighbours, from 0 to 1. A parabola stands in for the sine. */
function fineness(tiling: Tiling): Value {
  const along = (axis: Axis): Value => {
    const cycles = wrapped(axis, tiling).abs().div(tiling.side);
    const sine = cycles.mul(constant(1).sub(cycles)).mul(4);
    return sine.mul(sine);
  };
  return sum(AXES.map(along)).mul(0.5);
}

/** 0 at the border, rising to 1 where the blur brings in no light from outside the picture. */
function awayFromBorder({ width, height }: Size, blur: Blur): Value {
  const along = (axis: Axis): Value => {
    const distance = coordinate(axis).min(parameter({ x: width, y: height }[axis] - 1).sub(coordinate(axis)));
    return distance
      .add(1)
      .mul(parameter(1 / (1 + spreadAlong(axis, blur))))
      .min(1);
  };
  return along('x').mul(along('y'));
}

function smoothFlats(value: Value, flat: Value): Value {
  // Around 0, squares lose less to rounding.
  const centred = value.sub(0.5);
  const mean = boxMean(centred, WINDOW_RADIUS);
  const variance = boxMean(centred.mul(centred), WINDOW_RADIUS).sub(mean.mul(mean)).max(0);
  const smoothing = flat.div(variance.add(flat));
  return value.sub(centred.mul(boxMean(smoothing, WINDOW_RADIUS))).add(boxMean(mean.mul(smoothing), WINDOW_RADIUS));
}

export class Deconvolution {
  readonly #size: Size;
  readonly #tiling: Tiling;
  readonly #transfer: Value;
  readonly #observed: Value<Image>;
  readonly #border: Value;
  /** Once a frame: the noise to allow for, in 8-bit levels. */
  readonly #levels: Value;
  readonly #smoothing: Value;
  /** 0 near an outlier, else 1. */
  readonly #trust: Value;

  /** `noise` is the standard deviation of `luma`'s, and the result allows for `allowance` times as much. */
  constructor(size: Size, luma: Value, blur: Blur, noise: Value, allowance: number) {
    const extent = 2 * blur.radius + blur.length;
    this.#size = size;
    this.#tiling = tilingFor(size, MARGINS.find((margin) => margin >= extent) ?? MARGINS.at(-1)!);
    this.#transfer = transferOf(blur, this.#tiling);
    this.#observed = store(size, luma);
    this.#border = awayFromBorder(size, blur);
    this.#levels = noise.mul(parameter(allowance * 255));
    this.#smoothing = this.#levels.mul(parameter((Math.min(1, extent / FULLY_SMOOTHED_FROM) / 255) ** 2));
    this.#trust = this.#awayFromOutliers(noise);
  }

  luma(iterations: number): Value {
    const improved = (estimate: Value<Image>, flat: number): Value =>
      this.#improved(estimate, this.#observed, DAMPING.luma, flat).max(0);
    let estimate = this.#observed;
    for (let done = 1; done < iterations; done++) estimate = store(this.#size, improved(estimate, FLAT.between));
    return improved(estimate, FLAT.last);
  }

  chroma(channel: Value): Value {
    const observed = store(this.#size, channel);
    return this.#improved(observed, observed, DAMPING.chroma, FLAT.last);
  }

  #improved(estimate: Value<Image>, observed: Value<Image>, damping: number, flat: number): Value {
    const transfer = this.#transfer;
    // Where detail is finer, photographs have less of it.
    const noiseOverSignal = fineness(this.#tiling).sqrt().mul(damping).mul(this.#levels);
    const wiener = transfer.div(transfer.mul(transfer).add(noiseOverSignal));
    const correction = this.#filter(this.#residual(estimate, observed).mul(this.#trust), wiener, 'zero');
    return smoothFlats(fetch(estimate).add(correction), this.#smoothing.mul(flat).max(1e-7));
  }

  #filter(source: Value, gain: Value, border: Fourier['border']): Value {
    const image = source.is('image') ? source : store(this.#size, source);
    return fetch(fourierFilter(image, responseOf(gain, this.#tiling), this.#tiling, border));
  }

  #residual(estimate: Value<Image>, observed: Value<Image>): Value {
    return fetch(observed)
      .sub(this.#filter(estimate, this.#transfer, 'mirror'))
      .mul(this.#border);
  }

  /** An outlier has detail at the frequencies that the blur wipes out. */
  #awayFromOutliers(noise: Value): Value {
    const { wipedOut, clipped, misfit, deviations, share } = OUTLIERS;
    const power = this.#transfer.mul(this.#transfer);
    const unexplained = this.#filter(
      this.#residual(this.#observed, this.#observed),
      constant(wipedOut).div(power.add(wipedOut)),
      'zero',
    );
    const limitFor = (kind: 'clipped' | 'other'): Value => noise.mul(deviations[kind]).max(misfit[kind]);
    const limit = limitFor('other').mix(limitFor('clipped'), fetch(this.#observed).ramp(...clipped));
    const outlier = unexplained.abs().div(limit).ramp(1, 2);
    return this.#filter(outlier, power, 'zero').ramp(share, 0);
  }
}
