import { convolve, gaussian } from '../graph/convolution.ts';
import { each } from '../picture/colour.ts';
import { refine } from '../picture/picture.ts';
import { defineStage, number } from './stage.ts';

export const blur = defineStage({
  name: 'blur',
  summary: 'Gaussian blur.',
  parameters: {
    radius: number({ unit: 'px', min: 0, max: 48, step: 1, default: 4, meaning: 'The kernel is 2 * radius + 1 wide.' }),
    sigma: number({ unit: 'px', min: 0.1, max: 48, step: 0.1, default: 1, meaning: 'Of the Gaussian.' }),
  },
  apply(picture, { radius, sigma }) {
    const kernel = gaussian(radius, sigma, picture.precision);
    const { rgb } = picture;
    return {
      ...refine(
        picture,
        each(rgb, (x) => convolve(x, kernel)),
      ),
      blurOf: { rgb, kernel },
    };
  },
});
