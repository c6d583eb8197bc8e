/** The transform of `fft.ts` on plain numbers, for work that is done once and not for each frame. */
import { type Algebra, butterfly, type Complex, fftSteps, twiddleTable } from './fft.ts';

const NUMBERS: Algebra<number> = {
  constant: (number) => number,
  mul: (a, b) => a * b,
  add: (a, sign, b, factor = 1) => a + sign * b * factor,
};

/** Transforms a square, given row by row. Its side is a power of two. */
export function transformSquare(square: Complex<Float64Array>, side: number): Complex<Float64Array> {
  const twiddles = twiddleTable(side);
  const blank = (): Complex<Float64Array> => ({ re: new Float64Array(side ** 2), im: new Float64Array(side ** 2) });
  const axes = [
    { along: 1, across: side },
    { along: side, across: 1 },
  ];
  for (const { along, across } of axes) {
    for (const step of fftSteps(side)) {
      const { radix, span, firstTwiddle } = step;
      const [from, to] = [square, (square = blank())];
      for (let line = 0; line < side; line++) {
        for (let j = 0; j < side / radix; j++) {
          const k = j % span;
          butterfly(NUMBERS, step, {
            read(r) {
              const at = line * across + (j + (r * side) / radix) * along;
              return { re: from.re[at], im: from.im[at] };
            },
            twiddle: (offset) => twiddles[firstTwiddle + 2 * (radix - 1) * k + offset],
            write(r, { re, im }) {
              const at = line * across + ((j - k) * radix + k + r * span) * along;
              to.re[at] = re;
              to.im[at] = im;
            },
          });
        }
      }
    }
  }
  return square;
}
