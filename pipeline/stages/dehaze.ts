import { convolveAlong, kernelOf } from '../graph/convolution.ts';
import { history } from '../graph/image.ts';
import { erode } from '../graph/morphology.ts';
import { progress } from '../graph/statistics.ts';
import { constant, coordinate, parameter, sum, type Value } from '../graph/value.ts';
import { brightest, clamped, darkest, each, type Rgb } from '../signal/colour.ts';
import { airlightTint, clearOfBars, measureHaze } from '../signal/haze.ts';
import { acrossRegions, guidedFit, recolourLocally, REGION_RADIUS } from '../signal/maps.ts';
import { type Overview, smoothed } from '../signal/overview.ts';
import { remedy } from '../signal/remedy.ts';
import { amplified, noiseFloor, type Signal } from '../signal/signal.ts';
import { defineStage, number, smoothing, toggle } from './stage.ts';

/** In regions: how far to each side a dark thing vouches for the veil. Things side by side are about as far away. */
const SIDEWAYS = 4;
/**
 * The veil is this weighted sum, fitted on photographs under simulated fogs. `row` and `patch` are the dark channel
 * nearby. `near` is that of the darkest things, which in a pale scene is their own light. `height`, from -1/2 at the
 * bottom to 1/2 at the top, stands for distance where nothing dark shows it.
 */
const VEIL = { base: 0.246, row: 0.53, patch: 0.15, near: -0.25, height: 0.19 };
/** The most of a patch's dark channel that is taken away. What stays keeps the distance looking distant. */
const MOST_VEIL = 0.95;
/** A patch that is paler than its row may be farther away, or just pale. At most this share of the excess is veil. */
const OWN_DEPTH = 0.35;
/** When adaptive, nothing counts as over this many times as deep in the fog as the darkest distant things. */
const DEEPEST = 2.7;
/** The least transmission, which bounds the gain; and the noise, as a share of the range, that the gain may make. */
const LEAST_TRANSMISSION = 0.2;
const MOST_NOISE = 0.1;
/** Shadows bend towards black from about twice this share of the airlight, and do not clip. */
const TOE = 0.04;
/** How fast the gain falls to 1 above the airlight, so that sky, lamps and white things do not burn. */
const SHOULDER = 2.5;
const EDGES = { radius: 3, blend: 2, edge: 0.07 };

/** Once a frame. */
interface Fog {
  readonly air: Rgb;
  /** The dark channel of the darkest things, as a share of the airlight. */
  readonly near: Value;
  /** The least transmission that the scene gives grounds for. */
  readonly deepest: Value;
}

/** The dark channel of the darkest things in each cell's row of regions. It follows the scene slowly, as depth does. */
function rowFloor(overview: Overview, patch: Value, seconds: number): Value {
  return acrossRegions(overview, patch, (value, grid) => {
    const lowest = erode(value, SIDEWAYS, 0);
    const now = convolveAlong('x', convolveAlong('y', lowest, kernelOf(1, 1)), kernelOf(1, 1, 1, 1, 0.5));
    const past = history(grid);
    const floor = past.previous.mix(now, progress(seconds).max(overview.cut));
    past.keep(floor);
    return floor;
  });
}

/**
 * Fog mixes the scene with the airlight: seen = scene * t + airlight * (1 - t), where the transmission t falls with
 * distance (Koschmieder). Nearly every part of a clear scene has something dark in one channel, so what is there now
 * is the veil, 1 - t (He, Sun and Tang's dark channel prior). A small patch would take a white wall for fog, so most
 * of the veil comes from a wide, low window. A guided filter then lays t along the picture's edges.
 */
function clear(signal: Signal, { air, near, deepest }: Fog, amount: Value, seconds: number): Signal {
  const { overview } = signal;
  const perAir = each(air, (channel) => constant(1).div(channel));
  const darkChannel = (rgb: Rgb): Value => darkest(each(rgb, (channel, index) => channel.mul(perAir[index])));
  const guide = darkChannel(overview.rgb).min(1);
  const patch = erode(clearOfBars(overview).ifLess(0.5, 1, guide), REGION_RADIUS);
  const height = coordinate('y')
    .mul(parameter(-1 / overview.grid.height))
    .add(0.5);
  const row = rowFloor(overview, patch, seconds);
  const veil = sum([
    near.mul(VEIL.near).add(VEIL.base),
    row.mul(VEIL.row),
    patch.mul(VEIL.patch),
    height.mul(VEIL.height),
  ]).clamp(0, patch.mul(MOST_VEIL).min(row.mix(patch, OWN_DEPTH)));
  const lowest = deepest.max(noiseFloor(signal).div(MOST_NOISE)).clamp(LEAST_TRANSMISSION, 1);
  const transmission = constant(1).sub(veil).max(lowest).pow(amount);

  const least = lowest.pow(amount);
  const perExcess = constant(SHOULDER).div(constant(1).sub(brightest(air)));
  const cleared = recolourLocally(signal, guidedFit(guide, transmission, EDGES), (rgb, { slope, offset }) => {
    const dark = darkChannel(rgb);
    const fitted = dark.mul(slope).add(offset).max(least);
    const bounded = fitted.max(dark.mul(TOE - 1).add(1)).min(1);
    const excess = brightest(rgb).sub(brightest(air)).mul(perExcess).clamp();
    const gain = constant(1).div(bounded.mix(1, excess));
    return clamped(each(rgb, (channel, index) => channel.sub(air[index]).mul(gain).add(air[index])));
  });
  return amplified(cleared, least.pow(-0.5));
}

export const dehaze = defineStage({
  name: 'dehaze',
  summary: 'Takes the veil of fog or haze away, most where it is thickest.',
  parameters: {
    adaptive: toggle({ default: false, meaning: 'Act only as far as the picture is plainly foggy.' }),
    strength: number({
      unit: '%',
      min: 0,
      max: 100,
      step: 1,
      default: 100,
      meaning: 'How much of the fog is taken away.',
    }),
    smoothing: smoothing(),
  },
  apply(signal, values) {
    const haze = measureHaze(signal.overview);
    const follow = ({ overview }: Signal, target: Value): Value => smoothed(overview, target, values.smoothing);
    const strength = parameter(values.strength / 100);
    const treat = (input: Signal, amount: Value): Signal => {
      const tint = airlightTint(input.overview, haze.airlight);
      const air = each(tint, (share) => follow(input, share.mul(haze.airlight).clamp(0.05, 0.98)));
      const [near, distant] = [haze.near, haze.distant].map((level) => follow(input, level.div(haze.airlight).min(1)));
      const deepest = values.adaptive ? constant(1).sub(distant).pow(DEEPEST) : constant(0);
      return clear(input, { air, near, deepest }, amount, values.smoothing);
    };
    if (!values.adaptive) return treat(signal, strength);
    const need = follow(signal, haze.evidence.mul(signal.screen.ramp(1, 0)))
      .ramp(0.02, 1)
      .mul(strength);
    return remedy(signal, { fault: 'fog', need }, (input) => treat(input, need));
  },
});
