import type { Size } from '../../../frame/format.ts';

/** Red, green and blue, 0 to 1, as the scene would look if it were well exposed. */
export type Colour = readonly [number, number, number];

export function mix(a: Colour, b: Colour, share: number): Colour {
  const t = Math.max(0, Math.min(1, share));
  return [a[0] + (b[0] - a[0]) * t, a[1] + (b[1] - a[1]) * t, a[2] + (b[2] - a[2]) * t];
}

/** A repeatable number in [0, 1) for each pair of integers. */
export function hash(x: number, y = 0): number {
  let h = Math.imul(x, 0x27d4eb2d) ^ Math.imul(y + 0x9e37, 0x85ebca6b);
  h = Math.imul(h ^ (h >>> 15), 0x2c1b3c6d);
  h = Math.imul(h ^ (h >>> 12), 0x297a2d39);
  return ((h ^ (h >>> 15)) >>> 0) / 2 ** 32;
}

/** Smooth noise in [0, 1) with detail at `octaves` scales, for clouds and ridges. */
export function fractal(x: number, y: number, octaves: number): number {
  let sum = 0;
  for (let octave = 0, scale = 1; octave < octaves; octave++, scale *= 2) {
    const [i, j] = [Math.floor(x * scale), Math.floor(y * scale)];
    const [u, v] = [ease(x * scale - i), ease(y * scale - j)];
    const top = hash(i, j) * (1 - u) + hash(i + 1, j) * u;
    const bottom = hash(i, j + 1) * (1 - u) + hash(i + 1, j + 1) * u;
    sum += (top * (1 - v) + bottom * v) / (2 * scale);
  }
  return sum / (1 - 0.5 ** octaves);
}

function ease(t: number): number {
  return t * t * (3 - 2 * t);
}

/** A picture with premultiplied alpha, to paint on once. */
export class Canvas implements Size {
  readonly rgba: Float32Array;
  readonly width: number;
  readonly height: number;

  constructor(width: number, height: number) {
    this.width = width;
    this.height = height;
    this.rgba = new Float32Array(4 * width * height);
  }

  paint(x: number, y: number, colour: Colour, alpha = 1): void {
    if (x < 0 || y < 0 || x >= this.width || y >= this.height || alpha <= 0) return;
    const at = 4 * (y * this.width + x);
    for (let c = 0; c < 4; c++) this.rgba[at + c] += ((c < 3 ? colour[c] : 1) - this.rgba[at + c]) * Math.min(1, alpha);
  }

  /** Edges between pixels are smoothed. */
  box(left: number, top: number, width: number, height: number, colour: Colour, alpha = 1): void {
    const cover = (at: number, from: number, length: number): number =>
      Math.min(at + 1, from + length) - Math.max(at, from);
    for (let y = Math.floor(top); y < top + height; y++) {
      for (let x = Math.floor(left); x < left + width; x++) {
        this.paint(x, y, colour, alpha * cover(x, left, width) * cover(y, top, height));
      }
    }
  }

  /** A light that fades to nothing at `radius`. */
  glow(centreX: number, centreY: number, radius: number, colour: Colour, alpha = 1): void {
    for (let y = Math.floor(centreY - radius); y <= centreY + radius; y++) {
      for (let x = Math.floor(centreX - radius); x <= centreX + radius; x++) {
        const near = 1 - Math.sqrt((x - centreX) ** 2 + (y - centreY) ** 2) / radius;
        if (near > 0) this.paint(x, y, colour, alpha * near * near * near);
      }
    }
  }

  /** A bright point with a halo. */
  lamp(x: number, y: number, size: number, colour: Colour): void {
    this.glow(x, y, size * 7, colour, 0.45);
    this.glow(x, y, size * 2, mix(colour, [1, 1, 1], 0.5), 3);
  }
}
