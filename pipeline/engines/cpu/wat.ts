/** How the graph's arithmetic is spelled in WebAssembly's text format, on vectors of four floats. */
import type { Arithmetic } from '../../graph/value.ts';

export const get = (name: string): string => `(local.get $${name})`;
export const int = (number: number): string => `(i32.const ${number})`;
export const add = (...terms: string[]): string => terms.reduce((a, b) => `(i32.add ${a} ${b})`);
export const sub = (a: string, b: string): string => `(i32.sub ${a} ${b})`;
export const mul = (a: string, b: string): string => `(i32.mul ${a} ${b})`;
export const least = (a: string, b: string): string => `(select ${a} ${b} (i32.lt_s ${a} ${b}))`;
export const most = (a: string, b: string): string => `(select ${a} ${b} (i32.gt_s ${a} ${b}))`;
export const ints = (...lanes: number[]): string =>
  `(v128.const i32x4 ${(lanes.length > 1 ? lanes : Array(4).fill(lanes[0])).join(' ')})`;
export const floats = (number: number): string => `(v128.const f32x4${` ${Math.fround(number)}`.repeat(4)})`;

/** Runs `body` with the local `name` going from `from` up to, but not including, `to`. It runs at least once. */
export function loop(name: string, from: string, to: string, step: number, body: string): string {
  return `(local.set $${name} ${from})
(loop $${name}
${body}
(br_if $${name} (i32.lt_s (local.tee $${name} ${add(get(name), int(step))}) ${to})))`;
}

/** Picks bytes of a vector. An index that is missing or outside it gives 0. */
export function swizzle(vector: string, bytes: readonly number[]): string {
  const indices = Array.from({ length: 16 }, (_, index) =>
    bytes[index] >= 0 && bytes[index] < 16 ? bytes[index] : 128,
  );
  return `(i8x16.relaxed_swizzle ${vector} (v128.const i8x16 ${indices.join(' ')}))`;
}

/** Adding 1.5 * 2^23 rounds a float and leaves the whole number in its low bits, at a fraction of `trunc_sat`'s cost. */
export const ROUNDER = 0xc00000;
export const rounded = (vector: string): string => `(f32x4.add ${vector} ${floats(ROUNDER)})`;
/** For values within 2^22 of 0. */
export const toInts = (vector: string): string => `(i32x4.sub ${rounded(vector)} ${floats(ROUNDER)})`;

const fma = (a: string, b: string, c: string): string => `(f32x4.relaxed_madd ${a} ${b} ${c})`;
const polynomial = (x: string, coefficients: number[]): string =>
  coefficients.map(floats).reduceRight((tail, coefficient) => fma(tail, x, coefficient));

/** The low halves of even and odd pixels' lanes, as one vector of 16-bit lanes. */
export function interleave(even: string, odd: string): string {
  return `(i8x16.shuffle 0 1 18 19 4 5 22 23 8 9 26 27 12 13 30 31 ${even} (i32x4.shl ${odd} ${int(16)}))`;
}

/** The even or odd 16-bit lanes, times 2^16. An odd lane keeps the even one as a fraction under its last bit. */
export function widen(vector: string, column: number): string {
  return column === 0 ? `(i32x4.shl ${vector} ${int(16)})` : vector;
}

/** A uniform float, times `one`, in every 16-bit lane. It stays above -2^15, where multiplication may overflow. */
export function narrowUniform(vector: string, one: number): string {
  const whole = toInts(`(f32x4.pmax (f32x4.mul ${vector} ${floats(one)}) ${floats(-32767)})`);
  return `(i16x8.narrow_i32x4_s ${whole} ${whole})`;
}

type Bind = (code: string) => string;

/** Splits off the exponent, leaving m between 1/sqrt(2) and sqrt(2), and sums the series of 2 atanh((m-1)/(m+1)). */
function log2(x: string, bind: Bind): string {
  const exponent = bind(`(i32x4.shr_s (i32x4.sub ${x} ${floats(Math.SQRT1_2)}) ${int(23)})`);
  const m = bind(`(i32x4.sub ${x} (i32x4.shl ${exponent} ${int(23)}))`);
  const t = bind(`(f32x4.div (f32x4.sub ${m} ${floats(1)}) (f32x4.add ${m} ${floats(1)}))`);
  const series = polynomial(
    bind(`(f32x4.mul ${t} ${t})`),
    [1, 3, 5, 7].map((n) => (2 * Math.LOG2E) / n),
  );
  return fma(t, series, `(f32x4.convert_i32x4_s ${exponent})`);
}

/** Taylor's series on the distance to the nearest whole number, which goes straight into the exponent. */
function exp2(x: string, bind: Bind): string {
  const bounded = bind(`(f32x4.pmin (f32x4.pmax ${x} ${floats(-100)}) ${floats(100)})`);
  const whole = bind(rounded(bounded));
  const rest = bind(`(f32x4.sub ${bounded} (f32x4.sub ${whole} ${floats(ROUNDER)}))`);
  const series = polynomial(
    rest,
    [1, 1, 2, 6, 24, 120, 720].map((factorial, n) => Math.LN2 ** n / factorial),
  );
  return `(i32x4.add ${series} (i32x4.shl ${whole} ${int(23)}))`;
}

export function arithmetic(op: Arithmetic | 'fma', [a, b, c, d]: readonly string[], bind: Bind): string {
  switch (op) {
    case 'fma':
      return fma(a, b, c);
    case 'min':
    case 'max':
      return `(f32x4.p${op} ${a} ${b})`;
    case 'ifLess':
      return `(i32x4.relaxed_laneselect ${c} ${d} (f32x4.lt ${a} ${b}))`;
    case 'log2':
      return log2(a, bind);
    case 'exp2':
      return exp2(a, bind);
    default:
      return `(f32x4.${op} ${a} ${b ?? ''})`;
  }
}
