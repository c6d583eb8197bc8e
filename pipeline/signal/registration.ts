/**
 * Registration: the pose of a reference frame in this frame, to a fraction of a pixel. Both are held as pyramids of
 * their detail, which is the brightness less its local mean, so that a change of exposure moves nothing.
 *
 *     coarsest level   a template search for the shift, around the pose of the frame before
 *     each level       this frame is warped by the pose so far; a Lucas-Kanade step gives what is left for each block,
 *                      and a robust fit to the blocks corrects the pose
 *     afterwards       where the two still differ, the picture loses trust for the next frames
 *
 * Trust is what keeps a lorry from taking over: it is an outlier while it enters, and stays one as it fills the view.
 */
import type { Size } from '../frame/format.ts';
import { boxMean, convolve, kernelOf } from '../graph/convolution.ts';
import { sample } from '../graph/image.ts';
import { cellMean, reducedGrid } from '../graph/pyramid.ts';
import { linear, Raster, rasterHistory, type Vector, vector } from '../graph/raster.ts';
import { carried, mean, signedMean, startsClip } from '../graph/statistics.ts';
import { constant, coordinate, type Operand, parameter, type Value } from '../graph/value.ts';
import { refitCamera } from './camera-motion.ts';
import { luma } from './colour.ts';
import { atCentres, equationsNear } from './optical-flow.ts';
import { atRest, type Pose, poseOf, type Template } from './pose.ts';
import { noiseFloor, type Signal } from './signal.ts';
import { searchTemplate } from './template-search.ts';

/** The most pixels of the coarsest level. With fewer the search reaches further, and sees less. */
const COARSEST = 2400;
/** Radii, in pixels of a level: of the mean that detail is taken from, of a block's window, and of a comparison. */
const RADIUS = { mean: 3, block: 4, comparison: 2 };
/** log2 of the distance between blocks. */
const BLOCK_SHIFT = 2;
/** In pixels of a level, for each iteration of its fit: how far from the pose a block still counts. */
const TOLERANCES = [1, 0.35];
/** The mismatch, where 1 is no likeness, at which trust halves; the least trust; and the share regained in a frame. */
const TRUST = { halved: 0.08, least: 0.02, regained: 0.25 };
/** Under this correlation, the frame shows another scene. More is asked where the brightness has jumped too. */
const LIKENESS = { least: 0.15, atJump: 0.35 };

export interface Effort {
  /** The most pixels of the finest level. */
  readonly finest: number;
  /** How far the search goes, in pixels of the coarsest level. */
  readonly reach: number;
  /** Steps on the finest level. Noise makes each one fall short. */
  readonly steps: number;
}

/** All once a frame. */
export interface Registration {
  /** It means nothing where `lost`. */
  readonly pose: Pose;
  /** That of the frame before, against the same reference. */
  readonly previous: Pose;
  /** 1 where the reference is not found in this frame, as at a cut or in a clip's first frame, and else 0. */
  readonly lost: Value;
  /** Must be called. Where `replace` is 1 this frame becomes the reference; elsewhere `blend` of it is mixed in, aligned. */
  keep(replace: Value, blend: Operand): void;
}

interface Level {
  readonly shift: number;
  /** Of the region. */
  readonly grid: Size;
  /** Of the whole of this frame. */
  readonly detail: Raster;
  readonly reference: ReturnType<typeof rasterHistory>;
  readonly perNoise: Value;
}

function shiftFor({ width, height }: Size, pixels: number): number {
  return Math.max(0, Math.ceil(Math.log2((width * height) / pixels) / 2));
}

/** From coarse to fine. */
function pyramid(signal: Signal, region: Size, finest: number): Level[] {
  const [first, last] = [shiftFor(region, finest), shiftFor(region, COARSEST)];
  const levels: Level[] = [];
  let [size, brightness] = [signal.size, signal.splitOf?.y ?? luma(signal.rgb)];
  // The first reduction takes 4x4 pixels at most, which bounds its code.
  for (let shift = Math.min(first, 2), by = shift; shift <= last; shift++, by = 1) {
    const cells = cellMean(size, brightness, by);
    const smooth = convolve(cells, kernelOf(2, 1));
    size = reducedGrid(size, by);
    brightness = new Raster(size, smooth).at();
    if (shift < first) continue;
    const grid = reducedGrid(region, shift);
    const detail = new Raster(size, smooth.sub(boxMean(cells, RADIUS.mean)));
    const perNoise = constant(2 ** (shift - 1)).div(noiseFloor(signal));
    levels.unshift({ shift, grid, detail, reference: rasterHistory(grid), perNoise });
  }
  return levels;
}

/** Seen from the level's grid, with a `border` around it: this frame's detail where the pose puts each pixel. */
function aligned(template: Template, { shift, detail }: Level, pose: Pose, border = 0): Value {
  const point = template.locate(pose, template.centres(shift, border));
  const by = vector((axis) => point[axis].mul(2 ** -shift).sub(coordinate(axis).add(0.5)));
  return detail.displaced(by, linear);
}

/** 1 at a point that lies in the frame and under no mask, and else 0. */
export function shownAt({ size, shown }: Signal, { x, y }: Vector): Value {
  const inward = x.min(y).min(parameter(size.width).sub(x)).min(parameter(size.height).sub(y));
  return inward.ramp(-0.5, 0.5).mul(shown ? sample(size, shown, x.floor(), y.floor()) : 1);
}

/** The trust at a pixel of the region's grid that is reduced by `shift`. */
type TrustAt = (shift: number, x: Value, y: Value) => Value;

function searched(template: Template, level: Level, pose: Pose, reach: number, trustAt: TrustAt): Pose {
  const { grid, shift, reference, perNoise } = level;
  const around = { width: grid.width + 2 * reach, height: grid.height + 2 * reach };
  const found = searchTemplate({
    grid,
    reach,
    template: new Raster(grid, reference.previous.at().mul(perNoise)),
    surroundings: new Raster(around, aligned(template, level, pose, reach).mul(perNoise)),
    weightAt: (x, y) => trustAt(shift, x, y),
  });
  const by = vector((axis) => found[axis].mul(parameter(template.pixel[axis] * 2 ** shift)));
  return template.corrected(pose, { ...atRest(), shift: by });
}

function refined(signal: Signal, template: Template, level: Level, pose: Pose, trustAt: TrustAt): Pose {
  const { grid, shift, reference, perNoise } = level;
  const pair = { grid, perNoise, now: reference.previous, before: new Raster(grid, aligned(template, level, pose)) };
  const { xx, xy, yy, x, y } = atCentres(grid, equationsNear(pair, atRest().shift, RADIUS.block), BLOCK_SHIFT);
  const narrow = parameter(1 / template.pixel.x);
  const block = { xx: xx.mul(narrow.squared()), xy: xy.mul(narrow), yy, x: x.mul(narrow), y };

  const centres = template.centres(shift + BLOCK_SHIFT);
  const counts = trustAt(shift + BLOCK_SHIFT, coordinate('x'), coordinate('y'))
    .mul(shownAt(signal, centres))
    .mul(shownAt(signal, template.locate(pose, centres)));
  const left = TOLERANCES.reduce(
    (sofar, tolerance) =>
      refitCamera(sofar, reducedGrid(grid, BLOCK_SHIFT), template.place(centres), block, tolerance, counts),
    atRest(),
  );
  return template.corrected(
    pose,
    poseOf((of) => of(left).mul(2 ** shift)),
  );
}

/** For each pixel of a level, how far it agrees with the reference; and once a frame, their correlation. */
function compare(template: Template, level: Level, pose: Pose): { agreement: Value; likeness: Value } {
  const { grid, reference, perNoise } = level;
  const wanted = reference.previous.at().mul(perNoise);
  const found = new Raster(grid, aligned(template, level, pose).mul(perNoise)).at();
  const energy = boxMean(wanted.squared().add(found.squared()), RADIUS.comparison);
  const mismatch = boxMean(wanted.sub(found).squared(), RADIUS.comparison).div(energy.add(1));
  const textured = energy.div(energy.add(1));
  const agreement = constant(1).div(mismatch.div(TRUST.halved).squared().add(1));
  return {
    agreement: new Raster(grid, agreement).at(),
    likeness: signedMean(grid, textured.sub(mismatch)).div(mean(grid, textured).add(1e-3)),
  };
}

export function register(signal: Signal, template: Template, { finest, reach, steps }: Effort): Registration {
  const levels = pyramid(signal, template.region, finest);
  const judged = levels.at(1) ?? levels[0];
  const trust = rasterHistory(judged.grid);
  const trustAt: TrustAt = (shift, ...pixel) => {
    const [x, y] = pixel.map((index) =>
      index
        .add(0.5)
        .mul(2 ** (shift - judged.shift))
        .floor(),
    );
    return trust.previous.at(x, y).max(TRUST.least);
  };
  const keepers: ((next: Pose) => void)[] = [];
  const previous = poseOf((of) => {
    const memory = carried();
    keepers.push((next) => memory.keep(of(next)));
    return memory.previous;
  });

  const pose = [...levels, ...Array<Level>(steps - 1).fill(levels.at(-1)!)].reduce(
    (sofar, level) => refined(signal, template, level, sofar, trustAt),
    searched(template, levels[0], previous, reach, trustAt),
  );
  const { agreement, likeness } = compare(template, judged, pose);
  const needed = constant(LIKENESS.least).mix(LIKENESS.atJump, signal.overview.cut);
  const lost = likeness.ifLess(needed, 1, startsClip());
  return {
    pose,
    previous,
    lost,
    keep(replace, blend) {
      const next = poseOf((of) => replace.ifLess(0.5, lost.ifLess(0.5, of(pose), of(previous)), 0));
      for (const keep of keepers) keep(next);
      const share = lost.ifLess(0.5, blend, 0).max(replace);
      for (const level of levels)
        level.reference.keep(level.reference.previous.at().mix(aligned(template, level, next), share));
      trust.keep(trust.previous.at().mix(agreement, TRUST.regained).min(agreement).max(lost));
    },
  };
}
