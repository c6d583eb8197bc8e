import { convolve, gaussian, type Kernel, measuredGaussian } from '../graph/convolution.ts';
import { parameter } from '../graph/value.ts';
import { each } from '../signal/colour.ts';
import { remedy } from '../signal/remedy.ts';
import { refine, type Signal } from '../signal/signal.ts';
import { ADAPTIVE, defineStage, number, radius, sigma, toggle } from './stage.ts';

/** Between these sigmas, in pixels, a blur goes from invisible to plain. */
const VISIBLE = [0.3, 1] as const;

export const blur = defineStage({
  name: 'blur',
  summary: 'Gaussian blur.',
  parameters: {
    adaptive: toggle({
      default: false,
      meaning: 'Blur only as much as the noise that earlier stages have amplified calls for.',
    }),
    radius: radius(4),
    sigma: sigma(1, 'Of the Gaussian. When adaptive, the most that it may be.'),
    tolerance: number({
      unit: 'levels',
      min: 0.5,
      max: 32,
      step: 0.5,
      default: 2.5,
      when: ADAPTIVE,
      meaning: 'The noise that may stay.',
    }),
  },
  apply(signal, values) {
    const { rgb, noise, noiseLeft } = signal;
    // Grass and gravel measure as noise, so this takes away no more than the stages before it have added.
    const excess = noise.luma
      .mul(noiseLeft.frame.sqrt())
      .div(parameter(values.tolerance / 255))
      .min(signal.gain);
    // A Gaussian divides white noise by 2 sqrt(pi) sigma, once sigma is about half a pixel.
    const needed = excess.div(2 * Math.sqrt(Math.PI)).min(parameter(values.sigma));
    const blurred = (input: Signal, kernel: Kernel): Signal => ({
      ...refine(
        input,
        each(rgb, (x) => convolve(x, kernel)),
      ),
      blurOf: { rgb, kernel },
    });
    if (!values.adaptive) return blurred(signal, gaussian(values.radius, values.sigma, signal.precision));
    return remedy(signal, { fault: 'grain', need: needed.ramp(...VISIBLE) }, (input) =>
      blurred(input, measuredGaussian(values.radius, needed)),
    );
  },
});
