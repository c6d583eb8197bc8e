/**
 * Finds a picture's blur from its cepstrum (Cannon's method). A blur wipes out evenly spaced frequencies, which shows as
 * a ripple in the logarithm of the power spectrum. The transform of that has a dip at the ripple's period: a pair of
 * points one length from the origin for a smear, and a ring one diameter out for a disc. The spectrum is averaged over
 * overlapping windows (Welch's method), and each dip is judged against the cepstrum's own scatter.
 */
import type { Size } from '../frame/format.ts';
import { transformSquare } from '../graph/host-fft.ts';
import { type Blur, LARGEST_BLUR } from './point-spread.ts';

/** Brightness, row by row. */
export interface GreyRegion extends Size {
  readonly samples: Uint16Array;
}

export interface BlurEstimate extends Blur {
  /** From 0 to 1. Under a half, the dip may be the scene's own pattern. */
  readonly confidence: number;
}

/** The largest window. A blur of up to half of it can be found. */
const WINDOW = 256;
/** More windows find a fainter blur, and take longer. */
const WINDOWS_A_SIDE = 3;
/** Pixels. Nearer the origin, the cepstrum holds the spectrum's general slope. */
const SHORTEST = 3.5;
/** The windows' taper weakens far dips. Their depths count times the distance to this power. */
const FAVOUR_FAR = 0.25;
/** A smear lowers its whole ring a little, and a disc each point of it. It is a smear if its point has this share of the ring's score. */
const SMEAR_SHARE = 0.75;
/** Pixels by which the ring lies inside the disc's diameter, because a disc's first zeros are not evenly spaced. */
const RING_INSET = 0.4;
/** Scores, in standard deviations, at which confidence is 0 and 1. Sharp scenes reach 5 to 15. */
const SCORES = { none: 8, sure: 24 };

/** Two like things in a sharp scene make a dip too. A smear is also smoother along than across, by this ratio of roughness. */
const SMOOTHNESS = { none: 1, sure: 0.6 };
/** Pixels, for roughness. A shorter step measures mostly noise. */
const STEP = 3;

interface Point {
  readonly x: number;
  readonly y: number;
  readonly distance: number;
  readonly depth: number;
}

function median(numbers: ArrayLike<number>): number {
  return Float64Array.from(numbers).sort()[numbers.length >> 1];
}

/** Where windows of this length start along a side. */
function windowStarts(side: number, length: number): number[] {
  const count = Math.min(WINDOWS_A_SIDE, 1 + Math.ceil((2 * (side - length)) / length));
  return Array.from({ length: count }, (_, index) => Math.round((index * (side - length)) / Math.max(1, count - 1)));
}

/** A window without its mean, under Hann's taper, in the corner of a square of zeros. */
function tapered(region: GreyRegion, left: number, top: number, { width, height }: Size, side: number): Float64Array {
  const rows = Array.from({ length: height }, (_, y) =>
    region.samples.subarray((top + y) * region.width + left).slice(0, width),
  );
  const mean = rows.reduce((total, row) => row.reduce((a, b) => a + b, total), 0) / (width * height);
  const hann = (at: number, length: number): number => Math.sin((Math.PI * (at + 0.5)) / length) ** 2;
  const across = Array.from({ length: width }, (_, x) => hann(x, width));
  const square = new Float64Array(side ** 2);
  for (const [y, row] of rows.entries()) {
    const down = hann(y, height);
    row.forEach((sample, x) => (square[y * side + x] = (sample - mean) * down * across[x]));
  }
  return square;
}

function cepstrumOf(region: GreyRegion, window: Size, side: number): Float64Array {
  const windows = windowStarts(region.height, window.height).flatMap((top) =>
    windowStarts(region.width, window.width).map((left) => tapered(region, left, top, window, side)),
  );
  const zeros = new Float64Array(side ** 2);
  const power = zeros.slice();
  // Two windows share a transform. Their power together is that of a frequency and its opposite.
  for (let at = 0; at < windows.length; at += 2) {
    const { re, im } = transformSquare({ re: windows[at], im: windows[at + 1] ?? zeros }, side);
    for (let index = 0; index < power.length; index++) {
      const opposite = ((side - Math.floor(index / side)) % side) * side + ((side - (index % side)) % side);
      power[index] += re[index] ** 2 + im[index] ** 2 + re[opposite] ** 2 + im[opposite] ** 2;
    }
  }
  // Most frequencies of a blurred picture hold only noise, whose ripples this floor flattens.
  const floor = median(power) + 1;
  return transformSquare({ re: power.map((each) => Math.log(each + floor)), im: zeros }, side).re;
}

/** The deepest dip: its depth, and the mean of the points around it, by their depths. */
function deepest(points: readonly Point[], within: number): Point {
  const weighed = ({ depth, distance }: Point): number => depth * distance ** FAVOUR_FAR;
  const best = points.reduce((a, b) => (weighed(b) > weighed(a) ? b : a));
  const near = points.filter(({ x, y, depth }) => depth > 0 && Math.hypot(x - best.x, y - best.y) <= within);
  const total = near.reduce((sum, { depth }) => sum + depth, 0);
  const [x, y] = (['x', 'y'] as const).map((axis) =>
    near.reduce((sum, point) => sum + (point[axis] * point.depth) / total, 0),
  );
  return { x, y, distance: Math.hypot(x, y), depth: best.depth };
}

/** The mean square of the difference between pixels that lie a short step apart in a direction. */
function roughness({ width, height, samples }: GreyRegion, radians: number): number {
  const offset = Math.round(STEP * Math.sin(radians)) * width + Math.round(STEP * Math.cos(radians));
  let total = 0;
  for (let y = STEP; y < height - STEP; y++) {
    for (let at = y * width + STEP; at < (y + 1) * width - STEP; at++)
      total += (samples[at + offset] - samples[at]) ** 2;
  }
  return total / samples.length;
}

function share(number: number, { none, sure }: typeof SCORES): number {
  return Math.min(1, Math.max(0, (number - none) / (sure - none)));
}

const tenths = (number: number): number => Math.round(number * 10) / 10;

export function estimateBlur(region: GreyRegion): BlurEstimate {
  const window = { width: Math.min(region.width, WINDOW), height: Math.min(region.height, WINDOW) };
  const longer = Math.max(window.width, window.height);
  const side = 2 ** Math.ceil(Math.log2(longer));
  const points = Array.from(cepstrumOf(region, window, side), (value, index): Point => {
    const [x, y] = [index % side, Math.floor(index / side)].map((at) => (at < side / 2 ? at : at - side));
    return { x, y, distance: Math.hypot(x, y), depth: -value };
  }).filter(({ distance }) => distance >= SHORTEST && distance < longer / 2 - 1);
  const scatter = median(points.map(({ depth }) => Math.abs(depth))) / 0.6745;
  if (scatter === 0) return { radius: 0, length: 0, angle: 0, confidence: 0 };

  // A ring half a pixel wide has pi times its distance in points, and its mean scatters less by the root of that.
  const rings = [...Map.groupBy(points, ({ distance }) => Math.round(2 * distance) / 2)].map(
    ([distance, ring]): Point => {
      const mean = ring.reduce((sum, { depth }) => sum + depth, 0) / ring.length;
      return { x: distance, y: 0, distance, depth: mean * Math.sqrt(Math.PI * distance) };
    },
  );
  const [smear, disc] = [deepest(points, 1.5), deepest(rings, 0.5)];
  const isSmear = smear.depth > SMEAR_SHARE * disc.depth;
  const score = (isSmear ? smear : disc).depth / scatter;
  const confidence = tenths(share(score, SCORES));
  if (!isSmear)
    return {
      radius: Math.min(LARGEST_BLUR.radius, tenths((disc.distance + RING_INSET) / 2)),
      length: 0,
      angle: 0,
      confidence,
    };
  const radians = Math.atan2(smear.y, smear.x);
  const smoothness = share(roughness(region, radians) / (roughness(region, radians + Math.PI / 2) || 1), SMOOTHNESS);
  return {
    radius: 0,
    length: tenths(smear.distance),
    angle: tenths((180 - (radians * 180) / Math.PI) % 180),
    confidence: Math.min(confidence, tenths(smoothness)),
  };
}
