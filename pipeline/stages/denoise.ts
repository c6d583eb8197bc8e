/**
 * Anisotropic diffusion (Perona and Malik) on the scales of an a trous wavelet transform. A pixel is drawn towards the
 * two that lie 1, then 2, then 4 pixels away, across and then down, as far as the edges in that direction are no
 * stronger than the noise. So a wall is averaged over 15x15 pixels, and an edge only along itself. Colour is smoothed
 * in the same way on cells of 2x2 pixels, and stops at its own edges and at those of brightness. Last, the
 * bias that a sensor's noise leaves in the shadows is taken out.
 */
import { convolve, kernelOf } from '../graph/convolution.ts';
import { cellPixels, inCell } from '../graph/pyramid.ts';
import { Raster, type Vector, vector } from '../graph/raster.ts';
import { type Axis, constant, parameter, sum, type Value } from '../graph/value.ts';
import { type Cells, cellsOf, fromCells } from '../signal/cells.ts';
import { join, split } from '../signal/colour.ts';
import { noiseByLevel, trueNoise, visibility } from '../signal/grain.ts';
import { unbiased } from '../signal/noise-bias.ts';
import { remedy } from '../signal/remedy.ts';
import { codeSize, refineSplit, type Signal } from '../signal/signal.ts';
import { defineStage, number, toggle } from './stage.ts';

/**
 * Energies are in variances of the noise. Brightness is smoothed in full where its edges are under `flat`. A neighbour's
 * colour counts less by `colourEdge` for each unit by which it differs, and by `lumaEdge` for each of those edges.
 */
const SCALES = [
  { distance: 1, flat: 9, colourEdge: 0.2, lumaEdge: 0.003 },
  { distance: 2, flat: 2, colourEdge: 4, lumaEdge: 0.01 },
  { distance: 4, flat: 0.8, colourEdge: 12, lumaEdge: 0.03 },
];
const STEPS = SCALES.flatMap((scale) => (['x', 'y'] as const).map((axis) => ({ ...scale, axis })));
/** The most that a pixel takes of each neighbour. A quarter removes its scale's finest detail, and a third is a plain mean. */
const SHARE = { luma: 1 / 4, chroma: 0.3 };
/** How much an edge within a cell counts beside those between cells, which noise disturbs less. */
const WITHIN_CELL = 0.04;
/** A running mean that has settled holds this much of the noise that its Kalman gain says. More blurs a still scene. */
const SETTLED = 0.65;
/** In source codes: the error that compression leaves, which cannot be measured and does not average out over time. */
const LASTING_ERROR = { luma: 0.8, chroma: 1 };
/** Compression flattens colour noise into blotches that cannot be measured. They are about this share of the luma's. */
const BLOTCHES = 0.3;
/** In 8-bit levels after the gain: the noise from which the adaptive stage comes in, and at which it is all there. */
const VISIBLE = [2, 3.5] as const;

type Channels = Readonly<Record<'luma' | 'chroma', Value>>;

/** How far the values on both sides lie from this one. */
function sides(value: Value, axis: Axis, distance: number): Value[] {
  return [distance, -distance].map((by) => value.shift(axis, by).sub(value));
}

function energyOf(differences: readonly Value[]): Value {
  return sum(differences.map((difference) => difference.squared()));
}

/** For each cell, the variance of the noise that earlier stages have left. */
function noiseIn(signal: Signal, cells: Cells, strength: Channels): Channels {
  const { noise } = signal;
  const share = inCell(signal.size, signal.noiseLeft.pixel, 1);
  const left = share.mul(constant(SETTLED).mix(1, share));
  const variance = (of: keyof Channels, measured: Value): Value =>
    measured.mul(left).add(codeSize(signal).mul(LASTING_ERROR[of]).squared()).mul(strength[of].squared()).max(1e-14);
  return {
    luma: variance('luma', noiseByLevel(signal)(cells.luma).squared()),
    chroma: variance('chroma', energyOf([noise.chroma, noise.luma.mul(BLOTCHES)])),
  };
}

/** For each cell and direction, the energy of the changes in brightness around it. */
function findEdges({ size }: Signal, y: Value, cells: Cells, noise: Value): Vector {
  const [a, b, c, d] = cellPixels(size, y, 1);
  const within = { x: a.sub(d).sub(b.sub(c)), y: a.sub(d).add(b.sub(c)) };
  const perNoise = constant(1).div(noise);
  return vector((axis) => {
    const energy = within[axis]
      .squared()
      .mul(WITHIN_CELL)
      .add(energyOf(sides(cells.luma, axis, 1)));
    return convolve(energy, kernelOf(2, 1)).mul(perNoise);
  });
}

function smoothLuma(luma: Value, { grid }: Cells, edges: Vector): Value {
  return STEPS.reduce((y, { axis, distance, flat }) => {
    const here = edges[axis];
    const there = here.shift(axis, distance >> 1).max(here.shift(axis, -(distance >> 1)));
    const share = constant(SHARE.luma * flat ** 2).div(here.max(flat).mul(there.max(flat)));
    const curvature = y.shift(axis, distance).add(y.shift(axis, -distance)).add(y.mul(-2));
    return curvature.mul(new Raster(grid, share, [0, SHARE.luma]).over(1)).add(y);
  }, luma);
}

function smoothChroma({ chroma }: Cells, edges: Vector, noise: Value): readonly Value[] {
  const perNoise = constant(1).div(noise);
  return STEPS.reduce((channels, { axis, distance, colourEdge, lumaEdge }) => {
    const differences = channels.map((channel) => sides(channel, axis, distance));
    const resistance = edges[axis].mul(lumaEdge).add(1 / SHARE.chroma);
    const shares = [0, 1].map((side) =>
      constant(1).div(
        energyOf(differences.map((own) => own[side]))
          .mul(perNoise.mul(colourEdge))
          .add(resistance),
      ),
    );
    return channels.map((channel, index) =>
      sum([channel, ...shares.map((share, side) => differences[index][side].mul(share))]),
    );
  }, chroma);
}

function smooth(signal: Signal, strength: Channels): Signal {
  const unbias = unbiased(signal, strength.luma.min(1));
  const overview = { ...signal.overview, rgb: unbias(signal.overview.rgb) };
  return refineSplit({ ...signal, overview }, (colour) => {
    const cells = cellsOf(signal, colour);
    const noise = noiseIn(signal, cells, strength);
    const edges = findEdges(signal, colour.y, cells, noise.luma);
    const [blue, red] = smoothChroma(cells, edges, noise.chroma);
    const level = convolve(cells.luma, kernelOf(2, 1));
    const right = split(unbias(join({ ...colour, y: level, blue, red })), colour.weights);
    const [correction, ...chroma] = [right.y.sub(level), right.blue, right.red].map(
      (channel) => new Raster(cells.grid, channel, cells.ranges.difference),
    );
    const y = smoothLuma(colour.y, cells, edges).add(correction.over(1));
    // About a quarter of the noise is left at full strength.
    const left = signal.noiseLeft.frame.div(strength.luma.mul(15).add(1));
    return {
      colour: fromCells(colour, cells, y, chroma, noise.chroma),
      noiseLeft: { frame: left, pixel: left },
    };
  });
}

export const denoise = defineStage({
  name: 'denoise',
  summary: 'Smooths noise in brightness and colour within each frame, keeping edges.',
  parameters: {
    adaptive: toggle({ default: false, meaning: 'Work only as far as noise would show after the gain that follows.' }),
    luma: number({ unit: 'x noise', min: 0, max: 4, step: 0.05, default: 1, meaning: 'Strength on brightness.' }),
    chroma: number({ unit: 'x noise', min: 0, max: 4, step: 0.05, default: 1, meaning: 'Strength on colour.' }),
  },
  apply(signal, { adaptive, luma, chroma }) {
    const apply = (input: Signal, need: Value): Signal =>
      smooth(input, { luma: need.mul(parameter(luma)), chroma: need.mul(parameter(chroma)) });
    if (!adaptive) return apply(signal, constant(1));
    const error = trueNoise(signal).max(codeSize(signal).mul(LASTING_ERROR.luma));
    const need = visibility(signal, error, VISIBLE);
    return remedy(signal, { fault: 'grain', need, measure: { value: error.mul(255), unit: 'levels' } }, (input) =>
      apply(input, need),
    );
  },
});
