import { constant, parameter, sum, type Value } from '../graph/value.ts';
import { brightest, clamped, each, luma, type Rgb, scaled } from '../signal/colour.ts';
import { liftFactor, smoothedStops, spareGain } from '../signal/exposure.ts';
import { meanOf, quantilesOf, smoothed } from '../signal/overview.ts';
import { remedy } from '../signal/remedy.ts';
import { codeSize, type Signal, recolour } from '../signal/signal.ts';
import { ADAPTIVE, boost, darkness, defineStage, FIXED, number, smoothing, toggle } from './stage.ts';

/** A scene that needed no stretch is well exposed down to this share of the target. */
const GOOD_ENOUGH = 0.72;
/** Where this quantile is between these levels there is ample light, and the scene is one of dark things, not a dark one. */
const DAYLIGHT = { share: 0.96, levels: [0.62, 0.74], enough: 0.45 } as const;
/** The gain from which the light that rounding took is worth putting back. */
const TOE_FROM = 4;
/** That light, in source codes, and the most that it may become. More of it makes blacks grey. */
const TOE_CODES = 1.1;
const MOST_TOE = 0.08;
/** In source codes: colour is rounding under the first level, and real from the second. */
const COLOUR_FROM = 1.5;
const COLOUR_TO = { noisy: 4.5, compressed: 14 };
/** Between these sizes of the colour's noise, in source codes, it dithers the rounding, so that averages are true. */
const DITHER = [0.3, 0.9] as const;
/** Cells under this many source codes are shadows. Up to `codes` of their purple is the camera's offset, not theirs. */
const OFFSET = { under: 32, codes: 2, gains: [2, 6] } as const;
/** The stops of gain, with those of the stages before, that are shown as the whole remedy. */
const FULL_STOPS = 5;

/** The gain whose curve takes the middle of the scene to the target. Quantiles ignore a lamp, as a mean would not. */
function findExposure(signal: Signal, values: Record<'target' | 'limit' | 'darkness' | 'boost', number>): Value {
  const kept = parameter(values.darkness / 100);
  const target = parameter(values.target / 255).div(signal.gain.max(1).pow(kept));
  // By luma alone, a deep blue scene would be pushed until its blue was spent.
  const quantile = quantilesOf(signal.overview, (rgb) => luma(rgb).mix(brightest(rgb), 0.5));
  const middle = sum([0.15, 0.35, 0.55, 0.75].map(quantile)).mul(1 / 4);
  const stretched = signal.gain.ramp(1.3, 2.8);
  const enough = constant(GOOD_ENOUGH).mix(DAYLIGHT.enough, quantile(DAYLIGHT.share).ramp(...DAYLIGHT.levels));
  const goal = target.mul(enough.mix(1, stretched));
  // A stretch has already put the highlights high, and the full limit on top of it would flatten them.
  const most = parameter(values.limit)
    .pow(stretched.mul(-0.5).add(1))
    .min(spareGain(signal, parameter(values.boost)));
  const odds = (x: Value): Value => x.div(constant(1).sub(x).max(1e-3));
  return odds(goal).div(odds(middle).max(1e-4)).pow(constant(1).sub(kept)).clamp(1, most);
}

/** The purple of a camera's blacks. It is too faint to see until there is gain. */
function blackTint({ overview }: Signal, code: Value, seconds: number): Rgb {
  const shadow = brightest(overview.rgb).ramp(code.mul(OFFSET.under), code.mul(OFFSET.under / 2));
  const [red, green, blue] = overview.rgb.map((channel) => meanOf(overview, channel.mul(shadow)));
  // Green between red and blue is the warm or cool light of the scene, and green above both is its foliage.
  const excess = red.min(blue).sub(green).div(meanOf(overview, shadow).max(0.05));
  const purple = smoothed(overview, excess.clamp(0, code.mul(OFFSET.codes)), seconds);
  const withoutGreen: Rgb = [purple, constant(0), purple];
  return each(withoutGreen, (channel) => channel.sub(luma(withoutGreen)));
}

function expose(signal: Signal, gain: Value, seconds: number): Signal {
  const total = signal.gain.mul(gain).max(1);
  const code = codeSize(signal);
  const trusted = constant(COLOUR_TO.compressed).mix(COLOUR_TO.noisy, signal.noise.chroma.div(code).ramp(...DITHER));
  const least = constant(1).div(total);
  const tint = scaled(blackTint(signal, code, seconds), total.ramp(...OFFSET.gains).mul(-1));
  // The source rounded away the light under its first code, and that is put back. True black, as in a bar, stays black.
  const toe = signal.sourceStep.mul(total.sub(TOE_FROM).mul(TOE_CODES)).clamp(0, MOST_TOE);
  const change = (rgb: Rgb): Rgb => {
    const value = brightest(rgb);
    // Near black, one code of rounding is a strong purple or green, so there colour keeps the strength that it had.
    const colour = value.ramp(code.mul(COLOUR_FROM), code.mul(trusted), least);
    const factor = liftFactor(rgb, gain, constant(1).sub(toe));
    const own = factor.mul(colour);
    const grey = luma(rgb).mul(factor.sub(own)).add(value.mul(2).min(toe));
    // White keeps no tint either.
    const untint = colour.sub(least).mul(factor).mul(value.ramp(1, 0.6));
    return clamped(each(rgb, (channel, index) => channel.mul(own).add(tint[index].mul(untint).add(grey))));
  };
  return recolour(signal, change, gain);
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
    darkness: darkness(),
    boost: boost(),
    smoothing: smoothing(ADAPTIVE),
  },
  apply(signal, values) {
    if (!values.adaptive) {
      const factor = parameter(values.factor);

      return recolour(signal, (rgb) => each(rgb, (x) => x.mul(factor).min(1)), factor);
    }
    const wanted = findExposure(signal, values);
    const stops = smoothedStops(signal, wanted, values.smoothing);
    // The gain of earlier stages calls for the care of colour and blacks too.
    const need = stops.add(signal.gain.max(1).log2()).ramp(0, FULL_STOPS);
    return remedy(signal, { fault: 'darkness', need, measure: { value: stops, unit: 'stops' } }, (input) =>
      expose(input, stops.exp2(), values.smoothing),
    );
  },
});
