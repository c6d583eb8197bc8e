import type { Size } from '../../frame/format.ts';

export interface Rendition extends Size {
  /** The ceiling, in bits a second. Easy pictures take less. */
  readonly bitrate: number;
}

/** Each rung's sides, as a share of the top rung's. A rung takes about half the bits of the one above, or less. */
const SCALES = [1, 2 / 3, 1 / 3, 1 / 6];
export const RUNGS = SCALES.length;
/** Browsers' hardware decoders stop at about 4K, and at 4096 pixels a side. */
const MAX_SIDE = 4096;
const MAX_PIXELS = 4096 * 2304;
const FULL_HD = { pixels: 1920 * 1080, bitrate: 4_000_000 };
/** Smaller pictures need more bits a pixel for the same quality. */
const BITRATE_EXPONENT = 0.75;
const MIN_BITRATE = 60_000;
const MIN_SIDE = 16;

/** The size and bitrate at which a picture is sent on a rung. Rung 0 is the best. Sides are even, as 4:2:0 needs. */
export function rendition({ width, height }: Size, rung: number): Rendition {
  const scale =
    SCALES[rung] * Math.min(1, Math.sqrt(MAX_PIXELS / (width * height)), MAX_SIDE / Math.max(width, height));
  const side = (length: number): number => Math.max(MIN_SIDE, 2 * Math.floor((length * scale) / 2 + 1e-6));
  const size = { width: side(width), height: side(height) };
  const bitrate = FULL_HD.bitrate * ((size.width * size.height) / FULL_HD.pixels) ** BITRATE_EXPONENT;
  return { ...size, bitrate: Math.max(MIN_BITRATE, Math.round(bitrate)) };
}
