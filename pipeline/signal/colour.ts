import { sum, type Value } from '../graph/value.ts';

/** Full-range red, green and blue, each between 0 and 1. */
export type Rgb = readonly [Value, Value, Value];

/** The shares of red, green and blue in luma. */
export const LUMA_WEIGHTS = {
  bt601: [0.299, 0.587, 0.114],
  bt709: [0.2126, 0.7152, 0.0722],
  bt2020: [0.2627, 0.678, 0.0593],
} as const;

export function each(rgb: Rgb, change: (channel: Value, index: number) => Value): Rgb {
  return [change(rgb[0], 0), change(rgb[1], 1), change(rgb[2], 2)];
}

/** The V of HSV. */
export function brightest([r, g, b]: Rgb): Value {
  return r.max(g).max(b);
}

/** The dark channel. */
export function darkest([r, g, b]: Rgb): Value {
  return r.min(g).min(b);
}

/** Stages weigh every source as BT.601 does: its even shares make the least noisy luma. */
export function luma(rgb: Rgb, weights: readonly number[] = LUMA_WEIGHTS.bt601): Value {
  return sum(rgb.map((channel, index) => channel.mul(weights[index])));
}

/** Multiplying all three channels keeps hue and saturation. */
export function scaled(rgb: Rgb, factor: Value): Rgb {
  return each(rgb, (channel) => channel.mul(factor));
}

/** A colour as its luma, and how far blue and red lie from that. */
export interface Split {
  readonly y: Value;
  readonly blue: Value;
  readonly red: Value;
  readonly weights: readonly number[];
  /** Set where the pixels of each 2x2 share their colour, as in 4:2:0. */
  readonly subsampled?: boolean;
}

export function split(rgb: Rgb, weights: readonly number[] = LUMA_WEIGHTS.bt601): Split {
  const y = luma(rgb, weights);
  return { y, blue: rgb[2].sub(y), red: rgb[0].sub(y), weights };
}

/** The inverse of `split`, not clamped. */
export function join({ y, blue, red, weights: [kr, kg, kb] }: Split): Rgb {
  const green = blue.mul(-kb / kg).add(red.mul(-kr / kg).add(y));
  return [red.add(y), green, blue.add(y)];
}

export function clamped(rgb: Rgb): Rgb {
  return each(rgb, (channel) => channel.clamp());
}
