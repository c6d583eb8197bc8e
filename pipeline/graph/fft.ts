/**
 * The fast Fourier transform of one line, for whatever can add and multiply: WGSL, WebAssembly or plain numbers. It is
 * Stockham's form, which leaves the result in natural order. A line of 256 points goes through steps of radix 8, 8 and 4,
 * and each step is `length / radix` butterflies that know nothing of each other. With `k = j % span`, butterfly `j`
 *
 *     reads     point  j + r * length / radix,             for each r under the radix
 *     rotates   it by  exp(-2 pi i r k / (span * radix))   (a twiddle factor, from a table)
 *     writes    point  (j - k) * radix + k + r * span      of the small transform of those
 *
 * The inverse is the same transform between two exchanges of the real and the imaginary part.
 */

export interface Complex<Real> {
  readonly re: Real;
  readonly im: Real;
}

/** How to spell arithmetic. */
export interface Algebra<Real> {
  constant(number: number): Real;
  mul(a: Real, b: Real): Real;
  /** `a + sign * b * factor`. */
  add(a: Real, sign: 1 | -1, b: Real, factor?: Real): Real;
}

export interface FftStep {
  readonly radix: number;
  /** The length of the transforms that the steps before it have finished. */
  readonly span: number;
  /** Where its factors start in the table, in floats. Each `k` has `radix - 1` of them, real part first. */
  readonly firstTwiddle: number;
}

/** Eight complex numbers fill the sixteen vector registers of x86. */
export const LARGEST_RADIX = 8;

/** `length` is a power of two. */
export function fftSteps(length: number): FftStep[] {
  const steps: FftStep[] = [];
  for (let span = 1; span < length; span *= steps.at(-1)!.radix) {
    const left = length / span;
    // Two steps of 4 are cheaper than one of 8 and one of 2.
    steps.push({ radix: left === 16 ? 4 : Math.min(LARGEST_RADIX, left), span, firstTwiddle: 2 * (span - 1) });
  }
  return steps;
}

const tables = new Map<number, Float32Array>();

/** The twiddle factors of every step, made once for a length. */
export function twiddleTable(length: number): Float32Array {
  return tables.getOrInsertComputed(length, () => {
    const table = new Float32Array(2 * length);
    for (const { radix, span, firstTwiddle } of fftSteps(length)) {
      for (let k = 0, at = firstTwiddle; k < span; k++) {
        for (let r = 1; r < radix; r++, at += 2) {
          const angle = (-2 * Math.PI * r * k) / (span * radix);
          table.set([Math.cos(angle), Math.sin(angle)], at);
        }
      }
    }
    return table;
  });
}

export function exchanged<Real>({ re, im }: Complex<Real>): Complex<Real> {
  return { re: im, im: re };
}

type Read<Real> = (index: number) => Complex<Real>;
type Write<Real> = (index: number, point: Complex<Real>) => void;

/** Cooley and Tukey's split into even and odd points. Up to 8 points, every rotation is by some eighths of a circle. */
function smallTransform<Real>(algebra: Algebra<Real>, count: number, read: Read<Real>, write: Write<Real>): void {
  if (count === 1) return write(0, read(0));
  const [evens, odds] = [0, 1].map((first) => {
    const points: Complex<Real>[] = [];
    const readHalf: Read<Real> = (index) => read(2 * index + first);
    smallTransform(algebra, count / 2, readHalf, (index, point) => (points[index] = point));
    return points;
  });
  const { add } = algebra;
  for (const [index, even] of evens.entries()) {
    const eighths = (8 * index) / count;
    const { re, im } = odds[index];
    const odd = eighths % 2 ? { re: add(re, 1, im), im: add(im, -1, re) } : { re, im };
    const factor = eighths % 2 ? algebra.constant(Math.SQRT1_2) : undefined;
    const combined = (sign: 1 | -1): Complex<Real> =>
      eighths < 2
        ? { re: add(even.re, sign, odd.re, factor), im: add(even.im, sign, odd.im, factor) }
        : { re: add(even.re, sign, odd.im, factor), im: add(even.im, sign === 1 ? -1 : 1, odd.re, factor) };
    write(index, combined(1));
    write(index + count / 2, combined(-1));
  }
}

/** What one butterfly reads and writes, by `r`. */
export interface ButterflyAccess<Real> {
  readonly read: Read<Real>;
  readonly write: Write<Real>;
  /** The float that lies this far past the first of this butterfly's factors. */
  twiddle(offset: number): Real;
}

/** Points are read as late, and written as early, as they can be, so that few are held at a time. */
export function butterfly<Real>(algebra: Algebra<Real>, { radix, span }: FftStep, access: ButterflyAccess<Real>): void {
  const rotated: Read<Real> = (r) => {
    const { re, im } = access.read(r);
    if (r === 0 || span === 1) return { re, im };
    const [cos, sin] = [access.twiddle(2 * r - 2), access.twiddle(2 * r - 1)];
    return { re: algebra.add(algebra.mul(re, cos), -1, im, sin), im: algebra.add(algebra.mul(im, cos), 1, re, sin) };
  };
  smallTransform(algebra, radix, rotated, access.write);
}
