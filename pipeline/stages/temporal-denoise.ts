import { boxSum } from '../graph/convolution.ts';
import { history } from '../graph/image.ts';
import { progress } from '../graph/statistics.ts';
import { constant, parameter, sum } from '../graph/value.ts';
import { noiseFloor, refineSplit } from '../signal/signal.ts';
import { defineStage, number } from './stage.ts';

/** Drift is judged over a window of this radius, where noise averages out and a faint object does not. */
const RADIUS = 2;
/** In sigmas of the noise: the drift of a window, and the jump of a pixel's brightness or colour, that hint at motion. */
const HINT = { drift: 2.4, brightness: 3.3, colour: 5 };
const CHANNELS = ['y', 'blue', 'red'] as const;

/**
 * A Kalman filter for each pixel. It keeps a running mean and that mean's variance, in units of the noise's. Change that
 * noise cannot explain adds to the variance, so a moving pixel starts afresh and leaves no trail.
 */
export const temporalDenoise = defineStage({
  name: 'temporal-denoise',
  temporal: true,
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
  apply(signal, { strength, memory }) {
    const past = { y: history(signal.size), blue: history(signal.size, 1), red: history(signal.size, 1) };
    const variance = history(signal.size, 1);
    const [perLuma, perChroma] = [noiseFloor(signal, 'luma'), noiseFloor(signal, 'chroma')].map((sigma) =>
      constant(1).div(sigma.mul(parameter(strength))),
    );
    return refineSplit(signal, (now) => {
      const changes = CHANNELS.map((name) => now[name].sub(past[name].previous));
      const [y, blue, red] = changes;
      const hints = [
        blue.abs().add(red.abs()).mul(perChroma.div(HINT.colour)),
        y.mul(perLuma.div(HINT.brightness)),
        boxSum(y, RADIUS).mul(perLuma.div((2 * RADIUS + 1) * HINT.drift)),
      ];
      // Cubed, the evidence that noise gives is next to nothing, and a little more is decisive.
      const evidence = sum(hints.map((hint) => hint.mul(hint))).min(100);
      const doubt = evidence.mul(evidence).mul(evidence.mul(0.1)).add(variance.previous);
      const share = doubt.div(doubt.add(1)).max(progress(memory));

      const colour = { ...now };
      CHANNELS.forEach((name, index) => {
        colour[name] = changes[index].mul(share).add(past[name].previous);
        past[name].keep(colour[name]);
      });
      variance.keep(share);
      return { colour, noiseLeft: signal.noiseLeft.mul(share) };
    });
  },
});
