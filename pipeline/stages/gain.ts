import { parameter } from '../graph/value.ts';
import { each } from '../picture/colour.ts';
import { recolour } from '../picture/picture.ts';
import { defineStage, number } from './stage.ts';

export const gain = defineStage({
  name: 'gain',
  summary: 'Brightens.',
  parameters: {
    factor: number({ unit: 'x', min: 0, max: 16, step: 0.05, default: 2, meaning: 'Multiplies each channel.' }),
  },
  apply(picture, values) {
    const factor = parameter(values.factor);
    return recolour(picture, (rgb) => each(rgb, (x) => x.mul(factor).min(1)), picture.noise.mul(factor));
  },
});
