import { boxSum } from '../graph/convolution.ts';
import { history } from '../graph/image.ts';
import { progress } from '../graph/statistics.ts';
import { constant, parameter } from '../graph/value.ts';
import { each, luma } from '../picture/colour.ts';
import { noiseFloor, refine } from '../picture/picture.ts';
import { defineStage, number } from './stage.ts';
const P = (n: string, d: number): number => Number(process.env[n] ?? d);

/** Change is judged over a window of this radius, where noise averages out and motion does not. */
const RADIUS = P('TR', 2);
const WINDOW = (2 * RADIUS + 1) ** 2;
/** What a change of colour counts for beside one of brightness. */
const COLOUR_SHARE = 0.15;

/**
 * A Kalman filter for each pixel. It keeps a running mean and that mean's variance, in units of the noise's. Whatever
 * change noise cannot explain adds to the variance, so a moving pixel starts afresh and leaves no trail.
 */
export const temporalDenoise = defineStage({
  name: 'temporal-denoise',
  summary: 'Averages still parts of the picture over time, and leaves moving parts alone.',
  parameters: {
    strength: number({
      unit: 'x noise',
      min: 0.1,
      max: 4,
      step: 0.05,
      default: 1,
      meaning: 'How large a change still counts as noise.',
    }),
    memory: number({
      unit: 's',
      min: 0,
      max: 2,
      step: 0.01,
      default: 0.4,
      meaning: 'The longest time that a still pixel is averaged over.',
    }),
  },
  apply(picture, { strength, memory }) {
    const [variance, ...means] = [0, 1, 2, 3].map(() => history(picture.size));
    const change = each(picture.rgb, (channel, index) => channel.sub(means[index].previous));
    const [perLuma, perChroma] = [noiseFloor(picture, P('TF', 0.7)), noiseFloor(picture, 2, 'chroma')].map((sigma) =>
      constant(1).div(sigma.mul(parameter(strength))),
    );
    const brightness = luma(change).mul(perLuma);
    const colour = change[0].sub(change[2]).mul(perChroma.mul(Math.sqrt(COLOUR_SHARE)));
    const energy = boxSum(colour.mul(colour).add(brightness.mul(brightness)), RADIUS);
    const drift = boxSum(brightness, RADIUS);
    // Energy catches moving texture, and drift a faint object. Both are scaled to be 1 at the limit of chance.
    const evidence = energy.mul(1 / WINDOW / P('TE', 1.6)).max(drift.mul(drift).mul(1 / WINDOW / P('TD', 6)));
    const motion = evidence.sub(variance.previous.add(1)).max(0);
    const doubt = motion.mul(P('TM', 2)).add(variance.previous);
    const share = doubt.div(doubt.add(1)).max(progress(memory));

    const rgb = each(change, (channel, index) => channel.mul(share).add(means[index].previous));
    rgb.forEach((channel, index) => means[index].keep(channel));
    variance.keep(share);
    return refine(picture, rgb, picture.noiseLeft.mul(share));
  },
});
