import { constant, parameter } from '../graph/value.ts';
import { brightest } from '../signal/colour.ts';
import { lifted, spareGain } from '../signal/exposure.ts';
import { guidedFit, recolourLocally } from '../signal/maps.ts';
import { smoothed } from '../signal/overview.ts';
import { defineStage, number } from './stage.ts';

/** The lighting is averaged over about a tenth of the picture. */
const LIGHTING = { radius: 4, blend: 4, edge: 0.05 };
/** Lighting above this is not a shadow. */
const SHADOW = 0.45;

/** The lighting is an edge-preserving blur of the picture. The gain rises where that is low, and with the detail on it. */
export const localTone = defineStage({
  name: 'local-tone',
  summary: 'Lifts dark regions and raises local contrast.',
  parameters: {
    shadows: number({
      unit: 'x',
      min: 1,
      max: 8,
      step: 0.05,
      default: 2,
      meaning: 'The gain in the darkest regions. Little signal lowers it.',
    }),
    contrast: number({
      unit: '%',
      min: 0,
      max: 200,
      step: 1,
      default: 30,
      meaning: 'How much is added to local contrast.',
    }),
  },
  apply(signal, values) {
    const { overview } = signal;
    const guide = brightest(overview.rgb);
    const lift = smoothed(overview, spareGain(signal).min(parameter(values.shadows)), 1).sub(1);
    return recolourLocally(signal, guidedFit(guide, guide, LIGHTING), (rgb, { slope, offset }) => {
      const value = brightest(rgb);
      const lighting = value.mul(slope).add(offset);
      const shade = lighting
        .mul(-1 / SHADOW)
        .add(1)
        .max(0);
      const detail = value.sub(lighting).mul(parameter(values.contrast / 100 / 0.25));
      return lifted(rgb, shade.mul(shade).mul(lift).add(constant(1)).add(detail).max(0.25));
    });
  },
});
