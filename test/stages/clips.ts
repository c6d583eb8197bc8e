/** Small generated clips, and measures of them in 8-bit levels. */
import { formatOf, gaussianNoise, paint } from '../engines/frames.ts';
import { decode } from '../engines/reference.ts';

export const FORMAT = formatOf('rgb', 160, 96);
export const noise = gaussianNoise(1);
/** Between 0.2 and 1, in broad patches. */
export const scene = (x, y) => 0.6 + 0.25 * Math.sin(x / 9) + 0.15 * Math.cos(y / 7);
export const inLamp = (x, y) => x >= 130 && y < 20;

export function clip(count, colourAt, rate = 30, format = FORMAT) {
  return Array.from({ length: count }, (_, index) => paint(format, (x, y) => colourAt(x, y, index), index / rate));
}

export function pixels(frame, where = () => true) {
  return decode(frame).flatMap((row, y) =>
    row.filter((_, x) => where(x, y)).map((pixel) => pixel.slice(0, 3).map((share) => share * 255)),
  );
}

export const mean = (numbers) => numbers.reduce((a, b) => a + b) / numbers.length;
export const level = (frame, where?) => mean(pixels(frame, where).flat());
export const spread = (frame, where?) =>
  Math.sqrt(mean(pixels(frame, where).map(([, g]) => g * g)) - mean(pixels(frame, where).map(([, g]) => g)) ** 2);
export const middle = (x, y) => x < 100 && y >= 32 && y < 64;
