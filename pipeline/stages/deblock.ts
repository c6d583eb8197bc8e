/**
 * Repairs the three marks of compression, and moves no pixel further than the error that compression is measured to
 * have left. Steps at the borders of the codec's blocks are softened, as a decoder's loop filter does. Where a window
 * varies by less than that error, its bands become their mean. Colour, which a codec starves most, is fitted in each
 * window as a line in brightness (a guided filter), so its blocks go and it takes on the edges of the brightness.
 */
import { boxMean } from '../graph/convolution.ts';
import { Raster } from '../graph/raster.ts';
import { constant, coordinate, parameter, type Value } from '../graph/value.ts';
import { blockiness, CODEC_BLOCK } from '../signal/blockiness.ts';
import { cellsOf, fromCells } from '../signal/cells.ts';
import { visibility } from '../signal/grain.ts';
import { remedy } from '../signal/remedy.ts';
import { codeSize, refineSplit, type Signal } from '../signal/signal.ts';
import { defineStage, number, toggle } from './stage.ts';

/** The share of its neighbours that a pixel takes beside a border, and inside a block, where it rings. */
const SOFTENING = { border: 0.3, inside: 0.1 };
/** In multiples of the blockiness: the largest curvature that is softened in full. More blurs real edges. */
const LARGEST_STEP = 8;
/** The eye finds a grid of steps about this many times as plain as their mean size says. */
const BLOCK_STEP = 2;
/** The share of the blockiness that counts as error within a block. */
const BLOCK_ERROR = 0.8;
/** In source codes. Noise dithers bands away: the stage counts on none from the first, and comes in for none from the second. */
const DITHER = { repaired: 5, seen: 1 };
/** In multiples of the error: how far colour may move. */
const COLOUR_ERROR = 1.6;
/** In cells of 2x2 pixels. A wider window smooths wider bands, and finds fewer places that are flat. */
const RADIUS = 3;
/** In 8-bit levels after the gain: the step from which the adaptive stage comes in, and at which it is all there. */
const VISIBLE = [2.2, 3.5] as const;

const around = (value: Value): Value => boxMean(value, RADIUS);
const limited = (value: Value, limit: Value): Value => value.clamp(limit.mul(-1), limit);

/** Once a frame: the step between two bands, which is one code, as far as less noise than `dither` hides it. */
function banding(signal: Signal, dither: number): Value {
  return codeSize(signal)
    .sub(signal.noise.luma.mul(1 / dither))
    .max(0);
}

function softenBorders(luma: Value, limit: Value): Value {
  return (['x', 'y'] as const).reduce((y, axis) => {
    const inBlock = coordinate(axis).sub(coordinate(axis, { shift: Math.log2(CODEC_BLOCK) }).mul(CODEC_BLOCK));
    const share = inBlock
      .sub((CODEC_BLOCK - 1) / 2)
      .abs()
      .ifLess(CODEC_BLOCK / 2 - 1, SOFTENING.inside, SOFTENING.border);
    const curvature = y.shift(axis, 1).add(y.shift(axis, -1)).add(y.mul(-2));
    return limited(curvature, limit).mul(share).add(y);
  }, luma);
}

function repair(signal: Signal, steps: Value, strength: Value): Signal {
  return refineSplit(signal, (colour) => {
    const cells = cellsOf(signal, colour);
    const { grid, ranges } = cells;
    const error = steps.mul(BLOCK_ERROR).add(banding(signal, DITHER.repaired)).mul(strength);
    // A variance is a difference of two far larger numbers, and under this it is mostly their rounding.
    const doubt = error.squared().max(1e-6);
    const level = around(cells.luma);
    const variance = around(cells.luma.squared()).sub(level.squared()).max(0);

    const perVariance = constant(1).div(variance.add(doubt));
    const chroma = cells.chroma.map((channel) => {
      const slope = around(channel.mul(cells.luma)).sub(around(channel).mul(level)).mul(perVariance);
      const fitted = cells.luma.sub(level).mul(slope).add(around(channel));
      return new Raster(grid, limited(fitted.sub(channel), error.mul(COLOUR_ERROR)).add(channel), ranges.difference);
    });

    const soft = softenBorders(colour.y, steps.mul(LARGEST_STEP).mul(strength));
    const flatness = new Raster(grid, variance.ramp(doubt, 0), [0, 1]).over(1);
    const debanding = new Raster(grid, level, ranges.level).over(1).sub(soft).mul(flatness);
    const y = new Raster(signal.size, limited(debanding, error).add(soft), ranges.level).at();
    return { colour: fromCells(colour, cells, y, chroma) };
  });
}

export const deblock = defineStage({
  name: 'deblock',
  summary: 'Smooths the blocks and the banding that compression leaves.',
  parameters: {
    adaptive: toggle({ default: false, meaning: 'Work only as far as they would show after the gain that follows.' }),
    strength: number({
      unit: 'x',
      min: 0,
      max: 4,
      step: 0.05,
      default: 1,
      meaning: 'How large a step still counts as one of compression.',
    }),
  },
  apply(signal, { adaptive, strength }) {
    const steps = blockiness(signal);
    if (!adaptive) return repair(signal, steps, parameter(strength));
    const error = steps.mul(BLOCK_STEP).add(banding(signal, DITHER.seen));
    const need = visibility(signal, error, VISIBLE);
    return remedy(signal, { fault: 'blocks', need, measure: { value: error.mul(255), unit: 'levels' } }, (input) =>
      repair(input, steps, need.mul(parameter(strength))),
    );
  },
});
