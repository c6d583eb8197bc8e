/**
 * Bicubic interpolation (Keys' kernel with a = -1/2, also called Catmull-Rom) of a picture at positions that differ for
 * each pixel. That takes 16 gathers a sample, which is most of the cost, so it works on as few and as small planes as it
 * can: the decoder's own where no stage has touched them, and chroma at its own resolution. Interpolation is linear,
 * so codes can be interpolated first and turned into colours afterwards.
 */
import { planeShapes, type Size } from '../frame/format.ts';
import { fetch, store } from '../graph/image.ts';
import { type Axis, coordinate, type Image, sum, Value } from '../graph/value.ts';
import { clamped, join, LUMA_WEIGHTS, split } from './colour.ts';
import { codes, decode, inputSamples, pairSum, type Pixels } from './planes.ts';
import type { Signal } from './signal.ts';

/** In pixels from the top left corner, so that a pixel's centre is half a pixel past its index. */
export interface Point {
  readonly x: Value;
  readonly y: Value;
}

/** Where a point of the result lies in the picture, and how far it shows the picture and not black, from 0 to 1. */
export type Locate = (point: Point) => { readonly point: Point; readonly coverage: Value };

/** One channel of an image, and its sample for black. */
interface Plane {
  readonly image: Value<Image>;
  readonly channel: number;
  readonly black: number;
}

/** A picture in memory, and the way from a sample of each plane back to a pixel. */
interface Planes {
  readonly planes: readonly Plane[];
  toPixels(samples: Value[]): Pixels;
}

export function planesOf({ size, rgb, alpha, source }: Signal): Planes {
  if (source?.rgb === rgb) {
    const { format } = source;
    const { black, neutral } = codes(format);
    const blacks = format.layout.startsWith('yuv') ? [black, neutral, neutral, 0] : [black, black, black, 0];
    return {
      planes: inputSamples(format).map((sample, index) => ({ ...sample, black: blacks[index] })),
      toPixels: (samples) => decode(format, samples),
    };
  }
  const stored = (image: Value<Image>): Plane => ({ image, channel: 0, black: 0 });
  const whole = (value: Value): Plane => stored(store(size, value));
  const opacity = alpha ? [whole(alpha)] : [];
  if (!source || !planeShapes(source.format).at(1)?.shiftY) {
    return { planes: [...rgb.map(whole), ...opacity], toPixels: ([r, g, b, a]) => ({ rgb: [r, g, b], alpha: a }) };
  }
  // The source had one chroma sample for each 2x2 pixels, so their mean loses next to nothing.
  const quarter = (value: Value): Plane => {
    const { operation, args } = store(size, pairSum('x', pairSum('y', value, size.height), size.width).mul(1 / 4));
    return stored(new Value({ ...operation, shiftX: 1, shiftY: 1 }, args));
  };
  const colour = split(rgb, LUMA_WEIGHTS[source.format.matrix]);
  return {
    planes: [whole(colour.y), quarter(colour.blue), quarter(colour.red), ...opacity],
    toPixels: ([y, blue, red, a]) => ({ rgb: join({ ...colour, y, blue, red }), alpha: a }),
  };
}

/** On one axis, in samples: the four around `near`, and their weights for a position. */
export function taps(position: Value, near = position): { index: Value; weight: Value }[] {
  const before = near.add(-2.5).floor();
  const t = position.add(-2.5).sub(before);
  const square = t.mul(t);
  const weights = [
    t.mul(-0.5).add(1).mul(t).add(-0.5).mul(t),
    t.mul(1.5).add(-2.5).mul(square).add(1),
    t.mul(-1.5).add(2).mul(t).add(0.5).mul(t),
    t.mul(0.5).add(-0.5).mul(square),
  ];
  // Indices that count up from 1 past a common base let the CPU engine read a row's samples with one load.
  return weights.map((weight, tap) => ({ index: before.add(tap + 1), weight }));
}

function interpolated({ image, channel }: Plane, point: Point): Value {
  const { shiftX, shiftY } = image.operation;
  const columns = taps(point.x.mul(2 ** -shiftX));
  const row = (y: Value): Value => sum(columns.map(({ index, weight }) => fetch(image, index, y, channel).mul(weight)));
  return sum(taps(point.y.mul(2 ** -shiftY)).map(({ index, weight }) => row(index).mul(weight)));
}

/** The picture at a point, not clamped. Chroma is interpolated for each pixel, which is smoother and slower. */
export function pixelsAt(signal: Signal, point: Point): Pixels {
  const { planes, toPixels } = planesOf(signal);
  return toPixels(planes.map((plane) => interpolated(plane, point)));
}

/** The picture as a grid of `size` shows it. Taps beyond its border repeat the edge. */
export function resample(signal: Signal, size: Size, locate: Locate): Pixels {
  const { planes, toPixels } = planesOf(signal);
  const samples = planes.map((plane) => {
    const { image, black } = plane;
    const { shiftX, shiftY } = image.operation;
    // 4:2:2 chroma comes out whole, because a rotation mixes its two resolutions.
    const shift = Math.min(shiftX, shiftY);
    const centre = (axis: Axis): Value =>
      coordinate(axis)
        .add(0.5)
        .mul(2 ** shift);
    const { point, coverage } = locate({ x: centre('x'), y: centre('y') });
    const value = interpolated(plane, point);
    // It is stored, so that no later pass or filter's halo gathers again.
    const grid = { width: (size.width + shift) >> shift, height: (size.height + shift) >> shift };
    const result = store(grid, value.sub(black).mul(coverage).add(black));
    return fetch(result, coordinate('x', { shift }), coordinate('y', { shift }));
  });
  const { rgb, alpha } = toPixels(samples);
  return { rgb: clamped(rgb), alpha: alpha?.clamp() };
}
