import { boxSum, convolve, kernelOf } from '../graph/convolution.ts';
import { constant, parameter, type Value } from '../graph/value.ts';
import { clamped, join, split } from '../picture/colour.ts';
import { noiseFloor, refine } from '../picture/picture.ts';
import { defineStage, number } from './stage.ts';
const P = (n: string, d: number): number => Number(process.env[n] ?? d);

const CHROMA_RADIUS = P('CR', 3);

/** The share of a detail to keep, from its energy and the energy that noise alone would give it. */
function kept(energy: Value, noise: Value): Value {
  const signal = energy.mul(energy);
  return signal.div(noise.mul(noise).add(signal).max(1e-30));
}

/** Splits brightness into fine detail, coarser detail and the rest, and keeps details where they outweigh the noise. */
function denoiseLuma(y: Value, variance: Value): Value {
  const tent = kernelOf(2, 1);
  const smooth = convolve(y, tent);
  const smoother = convolve(smooth, tent, 2);
  const [fine, coarse] = [y.sub(smooth), smooth.sub(smoother)];
  const energy = boxSum(coarse.mul(coarse).mul(P('DK', 8)).add(fine.mul(fine)), P('DR', 1)).mul(
    1 / (2 * P('DR', 1) + 1) ** 2,
  );
  return fine
    .mul(kept(energy, variance.mul(P('D1', 3.5))))
    .add(coarse.mul(kept(energy, variance.mul(P('D2', 1.8)))).add(smoother));
}

export const denoise = defineStage({
  name: 'denoise',
  summary: 'Smooths noise in brightness and colour within each frame, keeping edges.',
  parameters: {
    luma: number({ unit: 'x noise', min: 0, max: 4, step: 0.05, default: 1, meaning: 'Strength on brightness.' }),
    chroma: number({ unit: 'x noise', min: 0, max: 4, step: 0.05, default: 1, meaning: 'Strength on colour.' }),
  },
  apply(picture, strength) {
    const [lumaVariance, chromaVariance] = [
      noiseFloor(picture, P('DF', 0.7)).mul(parameter(strength.luma)),
      noiseFloor(picture, 2, 'chroma').mul(parameter(strength.chroma)),
    ].map((sigma) => picture.noiseLeft.mul(sigma.mul(sigma)));

    const [y, ...colour] = split(picture.rgb);
    const smooth = colour.map((channel) => boxSum(channel, CHROMA_RADIUS).mul(1 / (2 * CHROMA_RADIUS + 1) ** 2));
    const [blue, red] = colour.map((channel, index) => channel.sub(smooth[index]));
    const edge = kept(blue.mul(blue).add(red.mul(red)), chromaVariance.mul(P('DC', 5)));
    const rgb = join(denoiseLuma(y, lumaVariance), blue.mul(edge).add(smooth[0]), red.mul(edge).add(smooth[1]));
    // About a quarter of the noise is left at full strength.
    return refine(picture, clamped(rgb), constant(1).div(parameter(strength.luma).mul(15).add(1)));
  },
});
