import { convolve, gaussian } from '../graph/convolution.ts';
import { parameter } from '../graph/value.ts';
import { brightest, darkest, each, luma } from '../signal/colour.ts';
import { noiseFloor, refine } from '../signal/signal.ts';
import { ADAPTIVE, defineStage, FIXED, number, radius, sigma, toggle } from './stage.ts';

export const unsharp = defineStage({
  name: 'unsharp',
  summary: 'Sharpens: weight * picture - amount * blurred picture.',
  parameters: {
    adaptive: toggle({
      default: false,
      meaning: 'Add only brightness detail that stands out of the noise, and never clip.',
    }),
    weight: number({ unit: 'x', min: 0, max: 8, step: 0.05, default: 1.5, when: FIXED, meaning: 'Of the picture.' }),
    amount: number({
      unit: 'x',
      min: 0,
      max: 8,
      step: 0.05,
      default: 1,
      meaning: 'Of the blurred picture, or of the detail that is added.',
    }),
    radius: radius(1),
    sigma: sigma(9, 'Of the Gaussian.'),
    threshold: number({
      unit: 'x noise',
      min: 0,
      max: 10,
      step: 0.1,
      default: 1.5,
      when: ADAPTIVE,
      meaning: 'Smaller detail is left alone.',
    }),
  },
  apply(signal, values) {
    const { rgb } = signal;
    const kernel = gaussian(values.radius, values.sigma, signal.precision + Math.log2(Math.max(1, values.amount)));
    const amount = parameter(values.amount);
    if (!values.adaptive) {
      const weight = parameter(values.weight);
      const sharpened = each(rgb, (x) => convolve(x, kernel, amount.mul(-1)).add(x.mul(weight)).clamp());
      // Flat areas are multiplied by weight - amount, which the stages that measure later must see.
      const cells = each(signal.overview.rgb, (x) => x.mul(weight.sub(amount)).clamp());
      return { ...refine(signal, sharpened), overview: { ...signal.overview, rgb: cells } };
    }
    const y = luma(rgb);
    const detail = y.sub(convolve(y, kernel));
    const noise = noiseFloor(signal).mul(parameter(values.threshold));
    const push = detail.sub(detail.clamp(noise.mul(-1), noise)).mul(amount.mul(signal.screen.ramp(1, 0)));
    // An edge may go half of the way to black or white.
    const [down, up] = [darkest(rgb).mul(-0.5), brightest(rgb).mul(-0.5).add(0.5)];
    const bounded = push.clamp(down, up);
    return refine(
      signal,
      each(rgb, (x) => x.add(bounded)),
    );
  },
});
