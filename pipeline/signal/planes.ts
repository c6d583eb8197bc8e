import { type FrameFormat, type PixelFormat, planeShapes } from '../frame/format.ts';
import { convolve, convolveAlong, type Kernel, splitKernel } from '../graph/convolution.ts';
import { fetch } from '../graph/image.ts';
import { type Axis, constant, coordinate, type Image, parameter, sum, Value } from '../graph/value.ts';
import { each, LUMA_WEIGHTS, type Rgb, type Split, split } from './colour.ts';

/** What a frame's planes hold. */
export interface Pixels {
  readonly rgb: Rgb;
  readonly alpha?: Value;
  /** 0 for a pixel that a mask hides, and else 1. Not set where there is no mask. */
  readonly shown?: Value;
  /** Set where `rgb` was made from these, so that a stage that wants them need not convert back. */
  readonly splitOf?: Split;
  /** Set where `rgb` is just a blur of other values, which lets `pack` blur chroma at its own, lower resolution. */
  readonly blurOf?: { readonly rgb: Rgb; readonly kernel: Kernel };
}

/** The codes of black, of black to white, of no colour and of chroma's whole swing (ITU-T H.273). */
export function codes({ depth, range }: PixelFormat): Record<'top' | 'black' | 'span' | 'neutral' | 'swing', number> {
  const [top, unit] = [2 ** depth - 1, 2 ** (depth - 8)];
  const levels =
    range === 'full' ? { black: 0, span: top, swing: top } : { black: 16 * unit, span: 219 * unit, swing: 224 * unit };
  return { top, neutral: 128 * unit, ...levels };
}

function planeImages(format: FrameFormat, home: Image['home'], contents: Value[][] = []): Value<Image>[] {
  const grid = { width: format.width, height: format.height };
  return planeShapes(format).map(
    ({ channels, bytes, shiftX, shiftY }, plane) =>
      new Value({ op: 'image', home, plane, grid, channels, bytes, shiftX, shiftY }, contents[plane]),
  );
}

/** Where each of a pixel's codes is in the input frame. */
export function inputSamples(format: FrameFormat): { image: Value<Image>; channel: number }[] {
  return planeImages(format, 'input').flatMap((image) =>
    Array.from({ length: image.operation.channels }, (_, channel) => ({ image, channel })),
  );
}

/** Reads the input frame. Each pixel takes its nearest chroma sample. */
export function unpack(format: FrameFormat): Pixels {
  const samples = inputSamples(format).map(({ image, channel }) => {
    const { shiftX, shiftY } = image.operation;
    return fetch(image, coordinate('x', { shift: shiftX }), coordinate('y', { shift: shiftY }), channel);
  });
  const pixels = decode(format, samples);
  return { ...pixels, splitOf: pixels.splitOf && { ...pixels.splitOf, subsampled: format.layout.endsWith('420') } };
}

/** The colour of a pixel's codes. One outside the RGB cube is not clamped. */
export function decode(format: PixelFormat, samples: readonly Value[]): Pixels {
  const { top, black, span, neutral, swing } = codes(format);
  const alpha = samples
    .at(3)
    ?.mul(1 / top)
    .min(1);
  const level = (code: Value): Value => code.mul(1 / span).add(-black / span);
  if (format.layout === 'gray') return { rgb: each([samples[0], samples[0], samples[0]], level) };
  if (!format.layout.startsWith('yuv')) return { rgb: each([samples[0], samples[1], samples[2]], level), alpha };

  const weights = LUMA_WEIGHTS[format.matrix];
  // Each channel is one multiply-add away from a term that a chroma sample's pixels share.
  const [kr, kg, kb] = weights;
  const [blue, red] = [kb, kr].map((weight) => (2 * (1 - weight)) / swing);
  const y = samples[0].mul(1 / span);
  const channel = (ofBlue: number, ofRed: number): Value =>
    sum([constant(-black / span - (ofBlue + ofRed) * neutral), samples[1].mul(ofBlue), samples[2].mul(ofRed)]).add(y);
  const difference = (code: Value, scale: number): Value => code.mul(scale).add(-scale * neutral);
  return {
    rgb: [channel(0, red), channel((-blue * kb) / kg, (-red * kr) / kg), channel(blue, 0)],
    alpha,
    splitOf: {
      y: level(samples[0]),
      blue: difference(samples[1], blue),
      red: difference(samples[2], red),
      weights,
    },
  };
}

/** The sum of each pair of rows or columns. The last of an odd number has no partner and counts twice. */
export function pairSum(axis: Axis, value: Value, length: number): Value {
  const [first, second] = [value.pair(axis, 0), value.pair(axis, 1)];
  return first.add(
    length % 2 === 0
      ? second
      : coordinate(axis)
          .pair(axis, 0)
          .ifLess(parameter(length - 1), second, first),
  );
}

/** The `pairSum` of a vertical convolution: two kernels add up to one that is centred between the rows. */
function convolveRowPairs(value: Value, weights: readonly Value[], height: number): Value {
  if (height % 2 === 1) return pairSum('y', convolveAlong('y', value, weights), height);
  const taps = (tap: number): Value => value.shift('y', -tap).pair('y', 0).add(value.shift('y', tap).pair('y', 1));
  return sum(weights.map((weight, tap) => taps(tap).mul(weight.add(weights.at(tap + 1) ?? 0))));
}

/** Writes the output frame's planes. Chroma is the mean of its pixels. Unless `inGamut`, codes are clamped. */
export function pack(pixels: Pixels, format: FrameFormat, inGamut: boolean): Value<Image>[] {
  const { top, black, span, neutral, swing } = codes(format);
  const bounded = (code: Value): Value => (inGamut ? code : code.clamp(0, top));
  const level = (value: Value): Value => bounded(value.mul(span).add(black));
  const alpha = (pixels.alpha ?? constant(1)).mul(top);
  if (format.layout === 'rgb') return planeImages(format, 'output', [pixels.rgb.map(level)]);
  if (format.layout === 'rgba') return planeImages(format, 'output', [[...pixels.rgb.map(level), alpha]]);

  const weights = LUMA_WEIGHTS[format.matrix];
  const { rgb, kernel } = pixels.blurOf ?? { rgb: pixels.rgb, kernel: [constant(1)] };
  const { y, blue, red } = split(rgb, weights);
  const lumaCode = level(convolve(y, kernel));
  if (format.layout === 'gray') return planeImages(format, 'output', [[lumaCode]]);

  const { shiftX, shiftY } = planeShapes(format)[1];
  const { down, across } = splitKernel(kernel);
  const chromaCode = (difference: Value, weight: number): Value => {
    const rows = shiftY ? convolveRowPairs(difference, down, format.height) : convolveAlong('y', difference, down);
    const blurred = convolveAlong('x', rows, across);
    const total = shiftX ? pairSum('x', blurred, format.width) : blurred;
    const code = total.mul(swing / (2 * (1 - weight)) / 2 ** (shiftX + shiftY)).add(neutral);
    // In full range, pure blue and pure red lie half a code past the top.
    return bounded(format.range === 'full' ? code.min(top) : code);
  };
  return planeImages(format, 'output', [
    [lumaCode],
    [chromaCode(blue, weights[2])],
    [chromaCode(red, weights[0])],
    [alpha],
  ]);
}
