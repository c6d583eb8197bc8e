import { boxMean } from '../graph/convolution.ts';
import { dilate } from '../graph/morphology.ts';
import { constant, parameter, type Value } from '../graph/value.ts';
import { brightest, scaled } from '../signal/colour.ts';
import { gainBorneBy } from '../signal/exposure.ts';
import { acrossRegions, guidedFit, recolourLocally, REGION_RADIUS } from '../signal/maps.ts';
import { meanOf, quantilesOf, smoothed } from '../signal/overview.ts';
import { remedy } from '../signal/remedy.ts';
import type { Signal } from '../signal/signal.ts';
import { defineStage, number, smoothing } from './stage.ts';

/** Between these levels a cell goes from lit to dark. */
const DARK = [0.29, 0.19] as const;
/** Shade is where nearly all cells within this radius are dark. Smaller or finer dark things are just dark things. */
const SHADE = { radius: 4, filled: [0.68, 0.93] } as const;
/** Between these shares of the picture, shade goes from a dark coat or a screen to the subject. */
const SHADE_SHARE = [0.05, 0.105] as const;
/** The level of the scene's bright part is this quantile. Between these levels, it is light to stand against. */
const BRIGHT = { share: 0.85, levels: [0.53, 0.66] } as const;
/** Between these ratios to the bright part, shade goes from an ordinary shadow to one that hides things. */
const DEPTH = [0.26, 0.17] as const;
/**
 * Lifting shade squeezes the tones between it and the bright part. As these go from rare to common, in ratio to the
 * shade, the lift falls to this share, so that a face that is half in the light keeps its form.
 */
const HALF_LIGHT = { from: [0.22, 0.3], to: [0.5, 0.42], ratios: [0.4, 1.4], lift: 0.5 } as const;
/** Shade is lifted no higher than this share of the bright part, so that light never falls where it rose. */
const KNEE = 0.68;
/** Steadies the level of shade while there is next to none: as if this share of the picture had this level. */
const PRIOR = { share: 0.002, level: 0.15 };
const LIGHTING = { radius: 2, blend: 1, edge: 0.05 };

/** For each cell, how far it is inside a large dark area; and once a frame, how much of that there is and how dark. */
function findShade({ overview }: Signal): { inside: Value; share: Value; level: Value } {
  const value = brightest(overview.rgb);
  const dark = value.ramp(...DARK).mul(overview.lit);
  const inside = boxMean(dark, SHADE.radius).ramp(...SHADE.filled);
  const counted = inside.mul(dark);
  const share = meanOf(overview, counted);
  const total = meanOf(overview, counted.mul(value)).add(PRIOR.share * PRIOR.level);
  return { inside, share, level: total.div(share.add(PRIOR.share)) };
}

/**
 * Divides each pixel by the light that falls on it, as Retinex methods do. The lighting is an edge-preserving blur of
 * the picture, so detail keeps its contrast. The gain is whole at the level of the shade, falls to 1 at a knee under
 * the bright part, and applies only in and around large dark areas.
 */
export const backlight = defineStage({
  name: 'backlight',
  summary: 'Opens a figure in shade against a bright scene, and leaves the bright part alone.',
  parameters: {
    target: number({
      unit: 'levels',
      min: 0,
      max: 160,
      step: 0.5,
      default: 115,
      meaning: 'The brightness that shade is brought to.',
    }),
    limit: number({
      unit: 'x',
      min: 1,
      max: 12,
      step: 0.1,
      default: 5,
      meaning: 'The most gain. Little signal lowers it further.',
    }),
    smoothing: smoothing(),
  },
  apply(signal, values) {
    const { overview } = signal;
    const shade = findShade(signal);
    const bright = quantilesOf(overview, brightest)(BRIGHT.share).max(BRIGHT.levels[0]);
    const evidence = shade.share
      .ramp(...SHADE_SHARE)
      .mul(bright.ramp(...BRIGHT.levels))
      .mul(shade.level.div(bright).ramp(...DEPTH))
      .mul(signal.screen.ramp(1, 0));
    const value = brightest(overview.rgb);
    const halfLit = meanOf(overview, value.ramp(...HALF_LIGHT.from).min(value.ramp(...HALF_LIGHT.to)));
    const room = constant(1).mix(HALF_LIGHT.lift, halfLit.div(shade.share.max(PRIOR.share)).ramp(...HALF_LIGHT.ratios));
    const most = gainBorneBy(signal, shade.level).min(parameter(values.limit));
    const wanted = parameter(values.target / 255)
      .div(shade.level)
      .clamp(1, most);

    const follow = (target: Value): Value => smoothed(overview, target, values.smoothing);
    const need = follow(evidence).ramp(0.02, 1);
    const stops = follow(wanted.log2().mul(room)).mul(need);
    const knee = follow(bright).mul(KNEE);
    // The light that is missing at the level of the shade, for each level that this lies under the knee.
    const lack = constant(1).sub(stops.mul(-1).exp2());
    const steepness = lack.div(knee.sub(follow(shade.level)));

    return remedy(signal, { fault: 'backlight', need, measure: { value: stops, unit: 'stops' } }, (input) => {
      const lighting = guidedFit(value, value, LIGHTING);
      const near = acrossRegions(overview, dilate(shade.inside, REGION_RADIUS), (inside) =>
        boxMean(dilate(inside, 2), 1),
      ).mul(steepness);
      const light = { slope: lighting.slope.mul(near), offset: lighting.offset.sub(knee).mul(near).add(1) };
      const least = constant(1).sub(lack);
      return recolourLocally(input, light, (rgb, { slope, offset }) => {
        const own = brightest(rgb);
        // A glint in the shade is divided by more, so that it nears white and does not clip.
        const divisor = own.mul(slope).add(offset).clamp(least, 1).max(own.mul(0.85).add(0.15));
        return scaled(rgb, constant(1).div(divisor));
      });
    });
  },
});
