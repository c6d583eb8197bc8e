import { boxMean, convolve, kernelOf } from '../graph/convolution.ts';
import { constant, parameter, sum, type Value } from '../graph/value.ts';
import { noiseFloor, refineSplit } from '../signal/signal.ts';
import { defineStage, number } from './stage.ts';

const RADIUS = 2;
/** The energies, in variances of the noise, under which a window's brightness detail and a pixel's colour detail go. */
const THRESHOLD = { luma: 0.75, chroma: 12 };

/** Wiener's rule: the share of a detail that is signal. */
function signalShare(energy: Value, noise: Value): Value {
  return constant(1)
    .sub(noise.div(energy.max(1e-14)))
    .max(0);
}

/** A window's mean, plus its coarse detail as far as that is signal. Fine detail holds most of the noise and needs more. */
function denoiseLuma(y: Value, noise: Value): Value {
  const [mean, smooth] = [boxMean(y, RADIUS), convolve(y, kernelOf(2, 1))];
  const coarse = signalShare(boxMean(y.mul(y), RADIUS).sub(mean.mul(mean)), noise);
  const squared = coarse.mul(coarse);
  return y.sub(smooth).mul(squared.mul(squared)).add(mean.mix(smooth, coarse));
}

export const denoise = defineStage({
  name: 'denoise',
  summary: 'Smooths noise in brightness and colour within each frame, keeping edges.',
  parameters: {
    luma: number({ unit: 'x noise', min: 0, max: 4, step: 0.05, default: 1, meaning: 'Strength on brightness.' }),
    chroma: number({ unit: 'x noise', min: 0, max: 4, step: 0.05, default: 1, meaning: 'Strength on colour.' }),
  },
  apply(signal, strength) {
    const threshold = (of: 'luma' | 'chroma'): Value => {
      const sigma = noiseFloor(signal, of).mul(parameter(strength[of]));
      return signal.noiseLeft.mul(sigma.mul(sigma).mul(THRESHOLD[of]));
    };
    return refineSplit(signal, ({ y, weights, ...colour }) => {
      const means = [colour.blue, colour.red].map((channel) => boxMean(channel, RADIUS));
      const details = [colour.blue.sub(means[0]), colour.red.sub(means[1])];
      const edge = signalShare(sum(details.map((detail) => detail.mul(detail))), threshold('chroma'));
      const [blue, red] = details.map((detail, index) => detail.mul(edge).add(means[index]));
      // About a quarter of the noise is left at full strength.
      const noiseLeft = constant(1).div(parameter(strength.luma).mul(15).add(1));
      return { colour: { y: denoiseLuma(y, threshold('luma')), blue, red, weights }, noiseLeft };
    });
  },
});
