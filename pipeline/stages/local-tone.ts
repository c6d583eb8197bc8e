import { boxMean } from '../graph/convolution.ts';
import { enlarge, store } from '../graph/image.ts';
import { constant, parameter, type Value } from '../graph/value.ts';
import { brightest, type Rgb } from '../signal/colour.ts';
import { lifted, spareGain } from '../signal/exposure.ts';
import { smoothed } from '../signal/overview.ts';
import { refine } from '../signal/signal.ts';
import { defineStage, number } from './stage.ts';

/** In overview cells: the lighting is averaged over about a tenth of the picture. */
const RADIUS = 4;
/** A step of more than about this much brightness is an edge in the lighting, and smoothing stops at it. */
const EDGE = 0.05;
/** Lighting above this is not a shadow. */
const SHADOW = 0.45;

function mean(value: Value): Value {
  return boxMean(value, RADIUS);
}

/**
 * A guided filter (He, Sun and Tang) on the overview fits the lighting as a line in brightness. The line's two numbers
 * are interpolated to each pixel, so the lighting has the picture's own sharp edges: no halos, and no tiles.
 */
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
    const average = mean(guide);
    const variance = mean(guide.mul(guide)).sub(average.mul(average)).max(0);
    const follows = variance.div(variance.add(EDGE ** 2));
    const line = [mean(follows), mean(average.sub(follows.mul(average)))];

    const lift = smoothed(overview, spareGain(signal).min(parameter(values.shadows)), 1).sub(1);
    const tone = (rgb: Rgb, [slope, offset]: Value[]): Rgb => {
      const value = brightest(rgb);
      const lighting = value.mul(slope).add(offset);
      const shade = lighting
        .mul(-1 / SHADOW)
        .add(1)
        .max(0);
      const detail = value.sub(lighting).mul(parameter(values.contrast / 100 / 0.25));
      return lifted(rgb, shade.mul(shade).mul(lift).add(constant(1)).add(detail).max(0.25));
    };
    const stored = line.map((part) => store(overview.grid, part));
    return {
      ...refine(
        signal,
        tone(
          signal.rgb,
          stored.map((image) => enlarge(image, overview.shift)),
        ),
      ),
      overview: {
        ...overview,
        rgb: tone(
          overview.rgb,
          stored.map((image) => enlarge(image, 0)),
        ),
      },
    };
  },
});
