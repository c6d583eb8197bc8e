/**
 * A Kalman filter for each pixel, along the motion. It keeps a running mean and that mean's variance, in units of the
 * noise's, and fetches both from where the pixel was in the frame before. Change that noise cannot explain adds to the
 * variance, so a pixel that was hidden, or whose vector is wrong, starts afresh and leaves no trail.
 *
 *     pixels   how far each differs from its running mean
 *     cells    from those changes, the share of this frame that each 2x2 takes; and the new colour
 *     pixels   the new running mean
 */
import { boxMean, convolve, kernelOf } from '../graph/convolution.ts';
import { cellPixels } from '../graph/pyramid.ts';
import { cubic, Raster, rasterHistory } from '../graph/raster.ts';
import { progress, remembered, startsClip } from '../graph/statistics.ts';
import { constant, parameter, sum, type Value } from '../graph/value.ts';
import { cellsOf, fromCells } from '../signal/cells.ts';
import { noiseByLevel, trueNoise, visibility } from '../signal/grain.ts';
import { estimateMotion } from '../signal/motion.ts';
import { remedy } from '../signal/remedy.ts';
import { codeSize, noiseFloor, refineSplit, type Signal } from '../signal/signal.ts';
import { defineStage, number, toggle } from './stage.ts';

/** The running mean is interpolated anew in each frame. A softer filter blurs a pan, and a sharper one rings. */
const INTERPOLATOR = cubic(0.65);

/** A squared change, in variances of the noise, adds `weight` times its excess over `noise` to the mean's variance. */
type Hint = { readonly noise: number; readonly weight: number };
/** Noise averages out of a window's drift, and a faint thing does not. Energy shows texture that is out of place. */
const HINTS = {
  nearDrift: { noise: 0.2, weight: 1.3 },
  wideDrift: { noise: 0.1, weight: 4 },
  energy: { noise: 1.35, weight: 0.8 },
  colourOnLuma: { noise: 2, weight: 0.3 },
  colour: { noise: 0.7, weight: 0.6 },
} satisfies Record<string, Hint>;
/** How much the hints of brightness count against the colour's mean. Less averages colour for longer, and smears it. */
const LUMA_ON_COLOUR = 0.5;
/** Evidence is taken this much more seriously for each unit of it, so that a plain change is decisive. */
const ESCALATION = 0.1;
/** A squared drift of this many variances is half real. That part passes at once, so flicker and dusk leave no lag. */
const REAL_DRIFT = 0.5;
/** In sigmas: no pixel is moved further than this, whatever the pixels around it do. */
const LARGEST_CORRECTION = 6;
/** Compression flattens colour noise into blotches that cannot be measured. They are about this share of the luma's. */
const BLOTCHES = 0.6;
/** In 8-bit levels after the gain: the noise from which the adaptive stage comes in, and at which it is all there. */
const VISIBLE = [2.2, 4] as const;

const near = (value: Value): Value => convolve(value, kernelOf(2, 1));
const wide = (value: Value): Value => boxMean(value, 2);
const evidenceOf = (change: Value, { noise, weight }: Hint): Value => change.sub(noise).max(0).mul(weight);

/** Once a frame: 1 where the running mean is of no use. A cut that goes on for several frames is a fast pan. */
function restarts({ overview: { cut } }: Signal): Value {
  let isNew = cut;
  remembered((wasCut) => {
    isNew = wasCut.ifLess(0.5, cut, 0);
    return cut;
  });
  return isNew.max(startsClip());
}

/** `leastShare` is the share of this frame that a pixel takes however still it is. */
function average(signal: Signal, strength: Value, leastShare: Value): Signal {
  return refineSplit(signal, (now) => {
    const { size } = signal;
    const cells = cellsOf(signal, now);
    const { grid, ranges } = cells;
    const motion = estimateMotion(size, now.y, noiseFloor(signal));
    const past = {
      luma: rasterHistory(size, ranges.level),
      chroma: cells.chroma.map(() => rasterHistory(grid, ranges.difference)),
      variance: rasterHistory(grid, [0, 1]),
    };
    const expected = past.luma.previous.displaced(motion.blocks(0), INTERPOLATOR);
    const change = new Raster(size, now.y.sub(expected), ranges.difference).at();
    const colourChanges = cells.chroma.map((channel, index) =>
      channel.sub(past.chroma[index].previous.displaced(motion.blocks(1), INTERPOLATOR)),
    );

    const [lumaNoise, colourNoise] = [
      noiseByLevel(signal)(cells.luma).max(codeSize(signal)),
      noiseFloor(signal, 'chroma').max(signal.noise.luma.mul(BLOTCHES)),
    ].map((sigma) => sigma.mul(strength).squared().max(1e-14));
    const perLuma = constant(1).div(lumaNoise);
    const changes = cellPixels(size, change, 1);
    const drift = sum(changes).mul(1 / 4);
    const energy = sum(changes.map((own) => own.squared())).mul(1 / 4);
    const nearDrift = near(drift).squared().mul(perLuma);
    const colourDrift = sum(colourChanges.map((own) => near(own).squared())).mul(constant(1).div(colourNoise));
    const evidence = sum([
      evidenceOf(nearDrift, HINTS.nearDrift),
      evidenceOf(wide(drift).squared().mul(perLuma), HINTS.wideDrift),
      evidenceOf(wide(energy).mul(perLuma), HINTS.energy),
    ]);

    const variance = past.variance.previous.nearest(motion.blocks(1));
    /** The share of the running mean that stays: 1 minus Kalman's gain. */
    const keptGiven = (own: Value): Value => {
      const doubt = own.mul(own.mul(ESCALATION).add(1)).add(variance);
      return constant(1).div(doubt.add(1)).min(constant(1).sub(leastShare));
    };
    const kept = keptGiven(evidenceOf(colourDrift, HINTS.colourOnLuma).add(evidence));
    const colourKept = keptGiven(evidenceOf(colourDrift, HINTS.colour).add(evidence.mul(LUMA_ON_COLOUR)));
    const chroma = cells.chroma.map((channel, index) =>
      past.chroma[index].keep(channel.sub(colourChanges[index].mul(colourKept))),
    );
    const left = past.variance.keep(constant(1).sub(kept)).over(1);
    const realDrift = near(drift).mul(kept).mul(nearDrift).div(nearDrift.add(REAL_DRIFT));

    const limit = noiseFloor(signal).mul(strength).mul(LARGEST_CORRECTION);
    const correction = change.mul(left.sub(1)).add(new Raster(grid, realDrift, ranges.difference).over(1));
    const y = past.luma.keep(correction.clamp(limit.mul(-1), limit).add(now.y)).at();
    return {
      colour: fromCells(now, cells, y, chroma, colourNoise.mul(colourKept)),
      noiseLeft: { ...signal.noiseLeft, pixel: signal.noiseLeft.pixel.mul(left) },
    };
  });
}

export const temporalDenoise = defineStage({
  name: 'temporal-denoise',
  summary: 'Averages the picture over time, following the motion of the camera and of things.',
  temporal: true,
  parameters: {
    adaptive: toggle({ default: false, meaning: 'Work only as far as noise would show after the gain that follows.' }),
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
      default: 0.6,
      meaning: 'The longest time that a pixel is averaged over.',
    }),
  },
  apply(signal, { adaptive, strength, memory }) {
    const apply = (input: Signal, need: Value): Signal =>
      average(input, need.mul(parameter(strength)), progress(memory).max(restarts(input)));
    if (!adaptive) return apply(signal, constant(1));
    const noise = trueNoise(signal);
    const need = visibility(signal, noise, VISIBLE);
    return remedy(signal, { fault: 'noise', need, measure: { value: noise.mul(255), unit: 'levels' } }, (input) =>
      apply(input, need),
    );
  },
});
