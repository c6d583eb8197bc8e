/**
 * Deconvolution with a known blur, by half-quadratic splitting with a denoiser as the prior. From the blurred luma, it
 * repeats three steps:
 *
 * 1. Blur the estimate, and subtract it from the picture. What is left is what the estimate does not yet explain.
 * 2. Undo the blur on that residual with a Wiener filter, and add the result to the estimate.
 * 3. Smooth the estimate where it is flat, with a guided filter (He, Sun and Tang), which takes out noise and ringing.
 *
 * The residual is small and has no mean, so the ends of the FFT's tiles leave no seams. It is faded out where the model
 * is wrong, towards the border, and that is why the border does not ring. Chroma has little detail, and gets one Wiener
 * filter.
 */
import type { Size } from '../frame/format.ts';
import { boxMean } from '../graph/convolution.ts';
import { fourierFilter, responseOf, type Tiling, tilingFor, wrapped } from '../graph/fourier.ts';
import { fetch, store } from '../graph/image.ts';
import { type Axis, constant, coordinate, type Image, parameter, sum, type Value } from '../graph/value.ts';
import { clamped, join, split } from '../signal/colour.ts';
import { type Blur, spreadAlong, transferOf } from '../signal/point-spread.ts';
import { noiseFloor, refine } from '../signal/signal.ts';
import { defineStage, number } from './stage.ts';

const AXES = ['x', 'y'] as const;
/** The margins that tiles can have. A blur gets the first that is as wide as itself, and only a change of margin compiles. */
const MARGINS = [32, 64, 128];
/** Noise over signal at the finest detail, for noise of one 8-bit level. More gives a softer and cleaner picture. */
const DAMPING = { luma: 0.018, chroma: 0.5 };
/** Variances, in 8-bit levels for noise of one level, under which a window is flat. The last keeps more texture. */
const FLAT = { between: 50, last: 30 };
const WINDOW_RADIUS = 2;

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

export const deblur = defineStage({
  name: 'deblur',
  summary: 'Undoes the blur of a lens out of focus, or the smear of motion.',
  parameters: {
    radius: number({
      unit: 'px',
      min: 0,
      max: 48,
      step: 0.1,
      default: 0,
      meaning: 'Out of focus: the radius of the disc that a point of light became.',
    }),
    length: number({
      unit: 'px',
      min: 0,
      max: 128,
      step: 0.5,
      default: 0,
      meaning: 'Motion: the length of the line that a point of light became.',
    }),
    angle: number({
      unit: 'deg',
      min: -180,
      max: 180,
      step: 0.5,
      default: 0,
      meaning: 'The direction of that line, anticlockwise from level.',
    }),
    noise: number({
      unit: 'x noise',
      min: 0.1,
      max: 16,
      step: 0.05,
      default: 1,
      meaning: 'The noise to allow for. More is softer, with less grain and ringing.',
    }),
    iterations: number({ unit: '', min: 1, max: 6, step: 1, default: 3, meaning: 'More are sharper and slower.' }),
  },
  apply(signal, { noise, iterations, ...blur }) {
    const extent = 2 * blur.radius + blur.length;
    if (extent === 0) return signal;
    const { size } = signal;
    const tiling = tilingFor(size, MARGINS.find((margin) => margin >= extent) ?? MARGINS.at(-1)!);
    const levels = noiseFloor(signal).mul(parameter(noise * 255));

    const transfer = transferOf(blur, tiling);
    const wiener = (damping: Value): Value<Image> =>
      responseOf(transfer.div(transfer.mul(transfer).add(damping.mul(levels))), tiling);
    const blurring = responseOf(transfer, tiling);
    const forLuma = wiener(fineness(tiling).sqrt().mul(DAMPING.luma));
    const forChroma = wiener(fineness(tiling).mul(DAMPING.chroma));

    const { y, weights, ...chroma } = signal.splitOf ?? split(signal.rgb);
    const [observed, trust] = [store(size, y), awayFromBorder(size, blur)];
    const improved = (estimate: Value<Image>, flat: number): Value => {
      const residual = fetch(observed).sub(fetch(fourierFilter(estimate, blurring, tiling, 'mirror')));
      const correction = fourierFilter(store(size, residual.mul(trust)), forLuma, tiling, 'zero');
      return smoothFlats(fetch(estimate).add(fetch(correction)), levels.mul(flat / 255 ** 2));
    };
    let estimate = observed;
    for (let done = 1; done < iterations; done++) estimate = store(size, improved(estimate, FLAT.between));
    const [blue, red] = [chroma.blue, chroma.red].map((channel) =>
      fetch(fourierFilter(store(size, channel), forChroma, tiling, 'mirror')),
    );
    return refine(signal, clamped(join({ y: improved(estimate, FLAT.last), blue, red, weights })));
  },
});
