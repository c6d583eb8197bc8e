import { constant, parameter, sum, type Value } from '../graph/value.ts';
import { brightest, each, luma, type Rgb } from '../signal/colour.ts';
import { liftFactor, spareGain } from '../signal/exposure.ts';
import { quantilesOf, smoothed } from '../signal/overview.ts';
import { noiseFloor, type Signal, recolour } from '../signal/signal.ts';
import { ADAPTIVE, defineStage, FIXED, number, smoothing, toggle } from './stage.ts';

/** A scene that needed no stretch is well exposed down to this share of the target. */
const GOOD_ENOUGH = 0.72;
/** At this share it is plainly dark, or backlit, and gets the whole target. */
const DARK = 0.45;
/** The gain from which the light that rounding took is worth putting back. */
const TOE_FROM = 4;
/** Between these multiples of the noise floor, colour goes from untrustworthy to real. */
const COLOUR_FROM = 2;
const COLOUR_TO = 12;
/** A camera's tone curve exaggerates colour in the shadows, so saturation falls with this power of the gain. */
const SATURATION_POWER = -0.17;

/** The gain whose curve takes the middle of the scene to the target. Quantiles ignore a lamp, as a mean would not. */
function findExposure(signal: Signal, target: Value, limit: Value): Value {
  // By luma alone, a deep blue scene would be pushed until its blue was spent.
  const quantile = quantilesOf(signal.overview, (rgb) => luma(rgb).mix(brightest(rgb), 0.5));
  const middle = sum([0.15, 0.35, 0.55, 0.75].map(quantile)).mul(1 / 4);
  const stretched = signal.gain.ramp(1.3, 2.8);
  const goal = target.mul(
    constant(GOOD_ENOUGH).mix(1, stretched.max(middle.div(target.max(1e-3)).ramp(GOOD_ENOUGH, DARK))),
  );
  // A stretch has already put the highlights high, and the full limit on top of it would flatten them.
  const most = limit.pow(stretched.mul(-0.5).add(1)).min(spareGain(signal));
  const odds = (x: Value): Value => x.div(constant(1).sub(x).max(1e-3));
  return odds(goal).div(odds(middle).max(1e-4)).clamp(1, most);
}

function expose(signal: Signal, rgb: Rgb, gain: Value): Rgb {
  const [value, floor, total] = [brightest(rgb), noiseFloor(signal), signal.gain.mul(gain).max(1)];
  // Near black, colour is mostly noise and rounding, so there it keeps the strength that it had in the source.
  const colour = value.ramp(
    floor.mul(COLOUR_FROM),
    floor.mul(COLOUR_TO),
    constant(1).div(total),
    total.pow(SATURATION_POWER),
  );
  // The source rounded away the light under its first code, and that is put back. True black, as in a bar, stays black.
  const toe = signal.sourceStep.mul(total.sub(TOE_FROM).mul(1.3)).clamp(0, 0.1);
  const factor = liftFactor(rgb, gain, constant(1).sub(toe));
  const own = factor.mul(colour);
  const grey = luma(rgb).mul(factor.sub(own)).add(value.mul(2).min(toe));
  return each(rgb, (channel) => channel.mul(own).add(grey));
}

export const gain = defineStage({
  name: 'gain',
  summary: 'Brightens.',
  parameters: {
    adaptive: toggle({
      default: false,
      meaning: 'Find the exposure, lift the shadows and roll the highlights off, keeping hue.',
    }),
    factor: number({
      unit: 'x',
      min: 0,
      max: 16,
      step: 0.05,
      default: 2,
      when: FIXED,
      meaning: 'Multiplies each channel.',
    }),
    target: number({
      unit: 'levels',
      min: 0,
      max: 220,
      step: 0.5,
      default: 108,
      when: ADAPTIVE,
      meaning: 'The brightness that a dark scene is brought to.',
    }),
    limit: number({
      unit: 'x',
      min: 1,
      max: 32,
      step: 0.1,
      default: 3,
      when: ADAPTIVE,
      meaning: 'The most gain. Little signal lowers it further.',
    }),
    smoothing: smoothing(ADAPTIVE),
  },
  apply(signal, values) {
    if (!values.adaptive) {
      const factor = parameter(values.factor);

      return recolour(signal, (rgb) => each(rgb, (x) => x.mul(factor).min(1)), factor);
    }
    const wanted = findExposure(signal, parameter(values.target / 255), parameter(values.limit));
    const found = smoothed(signal.overview, wanted.log2(), values.smoothing).exp2();
    return recolour(signal, (rgb) => expose(signal, rgb, found), found);
  },
});
