import { distribution, remembered } from '../graph/statistics.ts';
import { constant, type Value } from '../graph/value.ts';
import { brightest, darkest, each } from '../signal/colour.ts';
import { type Overview, quantilesOf, smoothed } from '../signal/overview.ts';
import { remedy } from '../signal/remedy.ts';
import { amplified, noiseFloor, recolour } from '../signal/signal.ts';
import { defineStage, smoothing } from './stage.ts';

/** A source of fewer than 12 bits is video, and has too few codes in a narrow band to fill the range. */
const COARSEST_STEP = 1 / 4095;
/** The share of cells at each end that may be hot or dead pixels. */
const OUTLIERS = 0.01;
/** More than the widest bin of the first histogram, so that the second one holds both ends. */
const MARGIN = 0.01;
/** Between these shares of the range, a scene goes from ordinary to narrow. */
const NARROW = [0.25, 0.12] as const;
/** Between these ratios of its ends, a scene stands on a pedestal. One that starts near black is merely dark. */
const PEDESTAL = [0.25, 0.45] as const;
/** Between these multiples of the noise, a span goes from a blank frame to a scene. */
const ABOVE_NOISE = [2.5, 5] as const;
/** The least span, in source codes, that is spread over the whole range. A smaller one would show its steps. */
const FEWEST_CODES = 48;
/** The share of the span that is left free at each end, for detail finer than the overview. */
const HEADROOM = 0.07;
/** An end that moves by this share of the span in one frame is a cut, or a thermal camera's recalibration. */
const JUMP = 0.25;

/** The scene's darkest and brightest levels. A histogram's bins are too wide for them, so a second one zooms in. */
function findEnds(overview: Overview): { low: Value; high: Value } {
  const from = quantilesOf(overview, darkest)(OUTLIERS).sub(MARGIN);
  const span = quantilesOf(
    overview,
    brightest,
  )(1 - OUTLIERS)
    .add(MARGIN)
    .sub(from);
  const zoomed = (level: Value, share: number): Value =>
    distribution(overview.grid, level.sub(from).div(span), overview.weight)(share).mul(span).add(from);
  return { low: zoomed(darkest(overview.rgb), OUTLIERS), high: zoomed(brightest(overview.rgb), 1 - OUTLIERS) };
}

export const stretch = defineStage({
  name: 'stretch',
  summary: 'Spreads a picture of 12 bits or more that spans a narrow band, as from a thermal camera or a microscope.',
  parameters: { smoothing: smoothing() },
  apply(signal, values) {
    const { overview, sourceStep } = signal;
    if (sourceStep.is('constant') && sourceStep.operation.number > COARSEST_STEP) return signal;
    const { low, high } = findEnds(overview);
    const span = high.sub(low).max(sourceStep);
    const wanted = span
      .ramp(...NARROW)
      .mul(low.div(high.max(sourceStep)).ramp(...PEDESTAL))
      .mul(span.div(noiseFloor(signal)).ramp(...ABOVE_NOISE));

    let { cut } = overview;
    remembered((previous) => ((cut = low.sub(previous).abs().ifLess(span.mul(JUMP), cut, 1)), low));
    const follow = (target: Value): Value => smoothed({ cut }, target, values.smoothing);
    const need = follow(wanted).ramp(0.01, 0.99);
    const half = follow(span.max(sourceStep.mul(FEWEST_CODES))).mul(0.5 + HEADROOM);
    const middle = follow(low.mix(high, 0.5));
    const black = middle.sub(half).max(0).mul(need);
    const slope = constant(1).div(constant(1).mix(middle.add(half).min(1), need).sub(black));

    return remedy(signal, { fault: 'flatness', need, measure: { value: slope.log2(), unit: 'stops' } }, (input) =>
      amplified(
        recolour(input, (rgb) => each(rgb, (channel) => channel.sub(black).mul(slope).clamp())),
        slope,
      ),
    );
  },
});
