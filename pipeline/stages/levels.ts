import { parameter } from '../graph/value.ts';
import { each } from '../signal/colour.ts';
import { recolour } from '../signal/signal.ts';
import { defineStage, number } from './stage.ts';

/** One 16-bit code. A white that is not above black makes a threshold at black. */
const LEAST_SPAN = 255 / 65535;

const level = { unit: 'levels', min: 0, max: 255, step: 0.1 };

export const levels = defineStage({
  name: 'levels',
  summary: 'Sets the black point, the white point and the midtones by hand.',
  parameters: {
    black: number({ ...level, default: 0, meaning: 'This level and all under it become black.' }),
    white: number({ ...level, default: 255, meaning: 'This level and all over it become white.' }),
    gamma: number({ unit: '', min: 0.2, max: 5, step: 0.02, default: 1, meaning: 'Above 1 brightens the midtones.' }),
  },
  apply(signal, { black, white, gamma }) {
    const slope = parameter(255 / Math.max(white - black, LEAST_SPAN));
    return recolour(
      signal,
      (rgb) =>
        each(rgb, (channel) => {
          const stretched = channel
            .sub(parameter(black / 255))
            .mul(slope)
            .clamp();
          return gamma === 1 ? stretched : stretched.pow(parameter(1 / gamma)).min(1);
        }),
      slope,
    );
  },
});
