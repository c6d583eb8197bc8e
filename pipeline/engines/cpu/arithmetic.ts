/** How the graph's arithmetic is spelled in WebAssembly, on vectors of four floats or of eight 16-bit lanes. */
import type { Arithmetic } from '../../graph/value.ts';
import { floats, type Instruction, int, vector } from './instruction.ts';

/** Picks bytes of a vector. An index that is missing or outside it gives 0. */
export function swizzle(from: Instruction, bytes: readonly number[]): Instruction {
  const indices = Array.from({ length: 16 }, (_, at) => (bytes[at] >= 0 && bytes[at] < 16 ? bytes[at] : 128));
  return vector('i8x16.relaxed_swizzle', from, vector(`v128.const i8x16 ${indices.join(' ')}`));
}

/** Adding 1.5 * 2^23 rounds a float and leaves the whole number in its low bits, at a fraction of `trunc_sat`'s cost. */
export const ROUNDER = floats(0xc00000);
export const rounded = (x: Instruction): Instruction => vector('f32x4.add', x, ROUNDER);
/** For values within 2^22 of 0. */
export const toInts = (x: Instruction): Instruction => vector('i32x4.sub', rounded(x), ROUNDER);
export const toFloats = (x: Instruction): Instruction => vector('f32x4.convert_i32x4_s', x);
export const times = (x: Instruction, factor: number): Instruction => vector('f32x4.mul', x, floats(factor));

const fma = (...operands: Instruction[]): Instruction => vector('f32x4.relaxed_madd', ...operands);
const polynomial = (x: Instruction, coefficients: Instruction[]): Instruction =>
  coefficients.reduceRight((tail, coefficient) => fma(tail, x, coefficient));

/** The low halves of even and odd pixels' lanes, as one vector of 16-bit lanes. */
export function interleave(even: Instruction, odd: Instruction): Instruction {
  return vector('i8x16.shuffle 0 1 18 19 4 5 22 23 8 9 26 27 12 13 30 31', even, vector('i32x4.shl', odd, int(16)));
}

/** The even or odd 16-bit lanes, times 2^16. An odd lane keeps the even one as a fraction under its last bit. */
export function widen(lanes: Instruction, column: number): Instruction {
  return column === 0 ? vector('i32x4.shl', lanes, int(16)) : lanes;
}

/** A uniform float, times `one`, in every 16-bit lane. It stays above -2^15, where multiplication may overflow. */
export function narrowUniform(uniform: Instruction, one: number): Instruction {
  const whole = toInts(vector('f32x4.pmax', times(uniform, one), floats(-32767)));
  return vector('i16x8.narrow_i32x4_s', whole, whole);
}

type Bind = (code: Instruction) => Instruction;
const LOG_SERIES = [1, 3, 5, 7].map((n) => floats((2 * Math.LOG2E) / n));
const EXP_SERIES = [1, 1, 2, 6, 24, 120, 720].map((factorial, n) => floats(Math.LN2 ** n / factorial));

/** Splits off the exponent, leaving m between 1/sqrt(2) and sqrt(2), and sums the series of 2 atanh((m-1)/(m+1)). */
function log2(x: Instruction, bind: Bind): Instruction {
  const exponent = bind(vector('i32x4.shr_s', vector('i32x4.sub', x, floats(Math.SQRT1_2)), int(23)));
  const m = bind(vector('i32x4.sub', x, vector('i32x4.shl', exponent, int(23))));
  const t = bind(vector('f32x4.div', vector('f32x4.sub', m, floats(1)), vector('f32x4.add', m, floats(1))));
  return fma(t, polynomial(bind(vector('f32x4.mul', t, t)), LOG_SERIES), toFloats(exponent));
}

/** Taylor's series on the distance to the nearest whole number, which goes straight into the exponent. */
function exp2(x: Instruction, bind: Bind): Instruction {
  const bounded = bind(vector('f32x4.pmin', vector('f32x4.pmax', x, floats(-100)), floats(100)));
  const whole = bind(rounded(bounded));
  const rest = bind(vector('f32x4.sub', bounded, vector('f32x4.sub', whole, ROUNDER)));
  return vector('i32x4.add', polynomial(rest, EXP_SERIES), vector('i32x4.shl', whole, int(23)));
}

export function arithmetic(op: Arithmetic | 'fma', operands: readonly Instruction[], bind: Bind): Instruction {
  const [a, b, c, d] = operands;
  if (op === 'fma') return fma(a, b, c);
  if (op === 'ifLess') return vector('i32x4.relaxed_laneselect', c, d, vector('f32x4.lt', a, b));
  if (op === 'log2') return log2(a, bind);
  if (op === 'exp2') return exp2(a, bind);
  return vector(op === 'min' || op === 'max' ? `f32x4.p${op}` : `f32x4.${op}`, ...operands);
}
