/**
 * Motion from the frame before, found from coarse to fine on a pyramid of the brightness. At 1080p:
 *
 *     1/16   block matching, up to 48 pixels across and 32 down
 *     1/8    a Lucas-Kanade step; the median is a first guess at the camera's motion
 *     1/4    another step, whose equations are kept for each block of 16x16 pixels
 *     blocks the camera's motion is fitted to them; a block keeps a vector of its own only where that matches better
 *
 * So a wall, which shows no motion, goes with the camera, and a still scene is not shaken by its own noise.
 */
import type { Size } from '../frame/format.ts';
import { convolve, kernelOf } from '../graph/convolution.ts';
import { cellMean, reducedGrid } from '../graph/pyramid.ts';
import { Raster, rasterHistory, type Vector, vector } from '../graph/raster.ts';
import { signedMedian } from '../graph/statistics.ts';
import { constant, coordinate, parameter, type Value } from '../graph/value.ts';
import { type Level, searchBlocks } from './block-search.ts';
import { type CameraMotion, displacementAt, refitCamera } from './camera-motion.ts';
import { atCentres, equationsNear, errorAt, solve, textureOf } from './optical-flow.ts';

/** log2 of a block's side. The CPU engine takes 8 pixels at a time, so at half size a block is still loaded in rows. */
const BLOCK_SHIFT = 4;
/** The finest level is half the size of a picture of up to this many pixels, and a quarter of a larger one. */
const SMALL_PICTURE = 560_000;
/** In pixels of the finest level: a little more than the search and its two steps can find. */
const FURTHEST = 16;
/** The radius of each step's window. A wider one is steadier in noise, and loses small things. */
const WINDOW = { middle: 3, fine: 4 };
/** Texture under this, in variances of the noise, tells nothing of motion. */
const FAINT = { middle: 0.005, fine: 0.012 };
/** Between these gains in squared error over the camera's vector, a window turns to its own. Less lets noise move it. */
const BETTER = { middle: [0.003, 0.009], fine: [0.025, 0.075] } as const;
/** In pixels of the finest level, for each iteration of the fit: how far from the camera's vector a block still counts. */
const TOLERANCES = [1, 0.2];
/** In pixels of the finest level: between these, the camera's vector turns from an error of the fit into motion. */
const STILL = [0.02, 0.04] as const;

/** Displacements lead from a pixel to where it was in the frame before, and mean nothing at a cut. */
export interface Motion {
  /** In pixels. */
  readonly camera: CameraMotion;
  /** Seen from the grid that is reduced by `shift`, 0 or 1, and in its pixels: the displacement of each block. */
  blocks(shift: number): Vector;
}

function reduced(size: Size, luma: Value, shift: number, perNoise: Value): Level {
  const grid = reducedGrid(size, shift);
  const past = rasterHistory(grid);
  // Aliasing does not move with the picture, and the blur takes most of it away.
  return {
    grid,
    now: past.keep(convolve(cellMean(size, luma, shift), kernelOf(2, 1))),
    before: past.previous,
    perNoise,
  };
}

function doubled({ grid }: Level, found: Vector): Vector {
  return vector((axis) => new Raster(grid, found[axis]).over(1).mul(2));
}

/** `noise` is the sigma of the noise in `luma`, above 0. */
export function estimateMotion(size: Size, luma: Value, noise: Value): Motion {
  const shift = size.width * size.height > SMALL_PICTURE ? 2 : 1;
  const perNoise = constant(2 ** (shift - 1)).div(noise);
  const fine = reduced(size, luma, shift, perNoise);
  const middle = reduced(fine.grid, fine.now.at(), 1, perNoise);
  const coarse = reduced(middle.grid, middle.now.at(), 1, perNoise);

  const matched = doubled(coarse, searchBlocks(coarse));
  const rough = equationsNear(middle, matched, WINDOW.middle);
  const found = solve(rough, matched, FAINT.middle);
  const textured = textureOf(rough).ifLess(FAINT.fine, 0, 1);
  const median = vector((axis) => signedMedian(middle.grid, found[axis], FURTHEST / 2, textured));
  const apart = vector((axis) => found[axis].sub(median[axis]));
  const trust = errorAt(rough, apart).ramp(...BETTER.middle);
  const guess = vector((axis) => apart[axis].mul(trust).add(median[axis]));

  const perBlock = BLOCK_SHIFT - shift;
  const grid = reducedGrid(fine.grid, perBlock);
  const block = atCentres(fine.grid, equationsNear(fine, doubled(middle, guess), WINDOW.fine), perBlock);
  const longest = Math.max(size.width, size.height);
  const place = vector((axis) => {
    const length = axis === 'x' ? size.width : size.height;
    return coordinate(axis)
      .add(0.5)
      .mul(parameter(2 ** BLOCK_SHIFT / longest))
      .sub(parameter(length / 2 / longest))
      .min(0.5);
  });
  const camera = TOLERANCES.reduce<CameraMotion>(
    (sofar, tolerance) => refitCamera(sofar, grid, place, block, tolerance),
    { shift: vector((axis) => median[axis].mul(2)), zoom: constant(0), roll: constant(0) },
  );

  const fitted = displacementAt(camera, place);
  const moves = fitted.x
    .abs()
    .max(fitted.y.abs())
    .ramp(...STILL);
  const expected = vector((axis) => fitted[axis].mul(moves));
  const own = solve(block, expected, FAINT.fine);
  const better = errorAt(
    block,
    vector((axis) => own[axis].sub(expected[axis])),
  ).ramp(...BETTER.fine);
  const inPixels = (value: Value): Value => value.mul(2 ** shift);
  const vectors = vector(
    (axis) => new Raster(grid, inPixels(expected[axis].mix(own[axis], better).clamp(-2 * FURTHEST, 2 * FURTHEST))),
  );
  return {
    camera: {
      shift: vector((axis) => inPixels(camera.shift[axis])),
      zoom: inPixels(camera.zoom),
      roll: inPixels(camera.roll),
    },
    blocks: (by) => vector((axis) => vectors[axis].over(BLOCK_SHIFT - by).mul(2 ** -by)),
  };
}
