import { distribution, extremes } from '../graph/statistics.ts';
import { constant, parameter, type Value } from '../graph/value.ts';
import { brightest, scaled } from '../picture/colour.ts';
import { smoothed } from '../picture/overview.ts';
import { type Picture, recolour } from '../picture/picture.ts';
import { defineStage, number, smoothing, toggle } from './stage.ts';

/** Half a 16-bit level: a frame that spans less is flat. */
const FLAT = 0.5 / 65535;

function percentiles({ overview }: Picture, clip: number, seconds: number): { lowest: Value; highest: Value } {
  const quantile = distribution(overview.grid, brightest(overview.rgb), overview.lit);
  return {
    lowest: smoothed(overview, quantile(clip / 100), seconds),
    highest: smoothed(overview, quantile(1 - clip / 100), seconds),
  };
}

export const normalize = defineStage({
  name: 'normalize',
  summary: 'Stretches brightness (the V of HSV) over the whole range, keeping hue and saturation.',
  parameters: {
    adaptive: toggle({ default: false, meaning: 'Go by percentiles, and not by the darkest and brightest pixel.' }),
    black: number({ unit: 'levels', min: 0, max: 255, step: 0.5, default: 0, meaning: 'Where the darkest part goes.' }),
    white: number({
      unit: 'levels',
      min: 0,
      max: 255,
      step: 0.5,
      default: 255,
      meaning: 'Where the brightest part goes.',
    }),
    clip: number({
      unit: '%',
      min: 0,
      max: 20,
      step: 0.1,
      default: 0.5,
      meaning: 'Adaptive: the share ignored at each end.',
    }),
    smoothing: smoothing(1),
  },
  apply(picture, { adaptive, black, white, clip, smoothing }) {
    const { lowest, highest } = adaptive
      ? percentiles(picture, clip, smoothing)
      : extremes(picture.size, brightest(picture.rgb));
    const span = highest.sub(lowest);
    const slope = span.ifLess(FLAT, 1, parameter((white - black) / 255).div(span.max(FLAT)));
    const from = span.ifLess(FLAT, 0, lowest);
    return recolour(
      picture,
      (rgb) => {
        const value = brightest(rgb);
        const inverse = constant(1).div(value.max(1e-9));
        return scaled(rgb, inverse.mul(from.mul(slope).mul(-1)).add(slope).max(0).min(inverse));
      },
      picture.noise.mul(slope.abs()),
    );
  },
});
