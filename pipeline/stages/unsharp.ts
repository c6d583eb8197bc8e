import { convolve, gaussian } from '../graph/convolution.ts';
import { parameter } from '../graph/value.ts';
import { each } from '../picture/colour.ts';
import { refine } from '../picture/picture.ts';
import { defineStage, number } from './stage.ts';

export const unsharp = defineStage({
  name: 'unsharp',
  summary: 'Sharpens: weight * picture - amount * blurred picture.',
  parameters: {
    weight: number({ unit: 'x', min: 0, max: 8, step: 0.05, default: 1.5, meaning: 'Of the picture.' }),
    amount: number({ unit: 'x', min: 0, max: 8, step: 0.05, default: 1, meaning: 'Of the blurred picture.' }),
    radius: number({ unit: 'px', min: 0, max: 48, step: 1, default: 1, meaning: 'The blur is 2 * radius + 1 wide.' }),
    sigma: number({ unit: 'px', min: 0.1, max: 48, step: 0.1, default: 9, meaning: 'Of the Gaussian.' }),
  },
  apply(picture, { weight, amount, radius, sigma }) {
    const kernel = gaussian(radius, sigma, picture.precision + 3);
    const [own, other] = [parameter(weight), parameter(-amount)];
    return refine(
      picture,
      each(picture.rgb, (x) => convolve(x, kernel).mul(other).add(x.mul(own)).clamp()),
    );
  },
});
