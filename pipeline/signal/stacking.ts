/**
 * Stacking: the mean of a clip's frames so far, each aligned to the first. Only that mean and its weight are kept.
 *
 *     align    each frame is registered to the first, and interpolated on the result's grid
 *     judge    a window that differs from the mean by more than is usual in this frame has moved, and is left out
 *     merge    the rest joins the mean, in squares of the levels. Those are near linear light, where a sensor's noise
 *              averages to nothing; a mean of the levels themselves comes out too dark in the shadows.
 *
 * At twice the size, a frame counts most where one of its own samples falls on the result's pixel, as in drizzling. So
 * a shaking camera fills in detail between the first frame's samples, and a still one gives a plain interpolation.
 */
import type { Size } from '../frame/format.ts';
import { boxMean } from '../graph/convolution.ts';
import { Raster, rasterHistory, type Vector, vector } from '../graph/raster.ts';
import { distribution, remembered, startsClip } from '../graph/statistics.ts';
import { constant, coordinate, parameter, sum, type Value } from '../graph/value.ts';
import { InputError } from '../input-error.ts';
import { each, luma, type Rgb, split } from './colour.ts';
import { poseOf, type Region, Template } from './pose.ts';
import { type Effort, register, shownAt } from './registration.ts';
import { pixelsAt } from './resample.ts';
import { createSignal, type Signal } from './signal.ts';

export interface Stacking {
  /** The part of the first frame to follow. Default: the whole. */
  readonly region?: Region;
  /** The result's size over the frames'. */
  readonly scale: 1 | 2;
}

/** A region is small, and may cross several times its own height from one frame to the next. */
const EFFORT = {
  whole: { finest: 600_000, reach: 11, steps: 2 },
  region: { finest: 600_000, reach: 23, steps: 3 },
} satisfies Record<string, Effort>;
/** The radius of the window that is judged, in the frames' pixels. A wider one sees fainter things, and leaves more noise. */
const WINDOW = 2;
/**
 * A window fades out between these multiples of the frame's median difference. Aliasing differs from frame to frame,
 * so a share of the window's own contrast is forgiven first.
 */
const MOVED = { drift: { fade: [3, 5], forgiven: 0.15 }, energy: { fade: [2.2, 3.6], forgiven: 0.4 } } as const;
/** In source codes: the least that the median difference is taken to be. */
const LEAST_DIFFERENCE = 0.7;
/** The points of the region that the median is taken from. */
const PROBES: Size = { width: 64, height: 64 };
/** At twice the size: the sigma of a sample's reach, in the frames' pixels. Less is sharper, and averages fewer frames. */
const DROP = 0.22;
/** What a frame still counts far from its samples. With less, a few frames that differ a little leave a grid. */
const LEAST_CLOSENESS = 0.06;

function checkRegion({ x, y, width, height }: Region, size: Size): void {
  if (x + width <= size.width && y + height <= size.height) return;
  throw new InputError(
    `the region ${x},${y},${width},${height} is not inside the ${size.width}x${size.height} picture`,
  );
}

/** For each pixel of `grid`: 1 where this frame shows what the mean does, and 0 where something has moved. */
function stillness(signal: Signal, grid: Size, now: Rgb, before: Rgb, region: Region, scale: number): Value {
  const near = (value: Value): Value => boxMean(value, WINDOW * scale);
  const { y, blue, red } = split(each(now, (channel, index) => channel.sub(before[index])));
  const level = luma(before);
  const contrast = new Raster(grid, near(level.squared()).sub(near(level).squared()).max(0).sqrt(), [0, 1]).at();
  const probe = (axis: 'x' | 'y', side: keyof Size): Value =>
    coordinate(axis)
      .mul(parameter((scale * region[side]) / PROBES[side]))
      .add(parameter(scale * region[axis] + 0.5))
      .floor();
  const kept = (difference: Value, { fade, forgiven }: (typeof MOVED)[keyof typeof MOVED]): Value => {
    const stored = new Raster(grid, difference, [0, 1]);
    const probed = stored.at(probe('x', 'width'), probe('y', 'height'));
    // Black bars and burnt-out sky never differ, and say nothing of the noise.
    const median = distribution(PROBES, probed, probed.ifLess(1e-4, 0, 1))(0.5);
    const usual = median.max(signal.sourceStep.mul(LEAST_DIFFERENCE));
    return stored.at().sub(contrast.mul(forgiven)).ramp(usual.mul(fade[1]), usual.mul(fade[0]));
  };
  const drift = near(blue).abs().add(near(red).abs()).mul(0.5).add(near(y).abs());
  return kept(drift, MOVED.drift).min(kept(near(y.abs()), MOVED.energy));
}

/** About 1 at the centre of a pixel, and less between. */
function closeness(point: Vector): Value {
  const squares = [point.x, point.y].map((at) => at.sub(at.floor()).sub(0.5).squared());
  return sum(squares)
    .mul((-0.5 * Math.LOG2E) / DROP ** 2)
    .exp2()
    .add(LEAST_CLOSENESS);
}

export function stackFrames(signal: Signal, { region, scale }: Stacking): Signal {
  if (region) checkRegion(region, signal.size);
  const template = new Template(region ?? { x: 0, y: 0, ...signal.size }, signal.pixelAspect);
  const { pose, lost, keep } = register(signal, template, region ? EFFORT.region : EFFORT.whole);
  const isFirst = startsClip();
  const count = remembered((previous) => isFirst.ifLess(0.5, previous.add(1).sub(lost), 1));
  keep(isFirst, constant(1).div(count));

  const grid = { width: signal.size.width * scale, height: signal.size.height * scale };
  const point = template.locate(
    poseOf((of) => lost.ifLess(0.5, of(pose), 0)),
    vector((axis) =>
      coordinate(axis)
        .add(0.5)
        .mul(1 / scale),
    ),
  );
  const stored = (value: Value): Value => new Raster(grid, value, [0, 1]).at();
  const pixels = pixelsAt(signal, point);
  const now = each(pixels.rgb, stored);
  const past = { light: now.map(() => rasterHistory(grid)), weight: rasterHistory(grid) };
  const before = each(now, (_, index) => past.light[index].previous.at().max(0).sqrt());

  const weight = stillness(signal, grid, now, before, template.region, scale)
    .mul(shownAt(signal, point))
    .mul(constant(1).sub(lost))
    .max(isFirst)
    .mul(scale > 1 ? closeness(point) : 1);
  const total = isFirst.ifLess(0.5, past.weight.previous.at(), 0).add(weight);
  past.weight.keep(total);
  const merged = (history: typeof past.weight, value: Value): Value =>
    history.keep(history.previous.at().mix(value, weight.div(total))).at();
  const rgb = each(now, (channel, index) => merged(past.light[index], channel.squared()).clamp().sqrt());
  const alpha = pixels.alpha && merged(rasterHistory(grid), stored(pixels.alpha)).clamp();
  return createSignal(grid, { rgb, alpha }, signal);
}
