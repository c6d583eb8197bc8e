import { type Axis, constant, type Operand, parameter, sum, Value } from './value.ts';

/** A symmetric kernel, from its centre outwards. Both sides and the centre add up to 1. */
export type Kernel = readonly Value[];

/** A tail of the kernel this light moves a result by under a tenth of an 8-bit level, so it is not run. */
const NEGLIGIBLE_AT_8_BITS = 1.5e-4;

function normalized(weights: readonly Value[]): Kernel {
  const total = sum(weights).mul(2).sub(weights[0]);
  return weights.map((weight) => weight.div(total));
}

/** A Gaussian of at most `radius` taps a side. Taps that cannot show at `precision` bits are dropped. */
export function gaussian(radius: number, sigma: number, precision: number): Kernel {
  const weights = Array.from({ length: radius + 1 }, (_, tap) => (tap === 0 ? 1 : Math.exp(-0.5 * (tap / sigma) ** 2)));
  const total = 2 * weights.reduce((a, b) => a + b) - 1;
  const negligible = NEGLIGIBLE_AT_8_BITS * 2 ** (8 - precision) * total;
  for (let tail = weights[radius]; tail < negligible; tail += weights[weights.length - 1]) weights.pop();
  return normalized(weights.map((weight) => parameter(weight)));
}

/** A Gaussian whose sigma is worked out on the engine. */
export function measuredGaussian(radius: number, sigma: Value): Kernel {
  const falloff = constant(-0.5 * Math.LOG2E).div(sigma.mul(sigma).max(1e-3));
  return normalized(Array.from({ length: radius + 1 }, (_, tap) => falloff.mul(tap * tap).exp2()));
}

/** The kernel of these relative weights. */
export function kernelOf(...weights: number[]): Kernel {
  return normalized(weights.map(constant));
}

export function convolveAlong(axis: Axis, value: Value, weights: readonly Value[]): Value {
  const taps = (tap: number): Value => value.shift(axis, -tap).add(value.shift(axis, tap));
  return sum(weights.map((weight, tap) => (tap === 0 ? value : taps(tap)).mul(weight)));
}

/** A kernel's two runs, scaled so that the second has a centre of 1 and saves a multiplication. */
export function splitKernel(kernel: Kernel): { down: Value[]; across: Value[] } {
  return {
    down: kernel.map((weight) => weight.mul(kernel[0])),
    across: kernel.map((weight, tap) => (tap === 0 ? constant(1) : weight.div(kernel[0]))),
  };
}

/** The windows of a pair of pixels share all but one tap each, and that part is summed once. */
function boxSumAlong(axis: Axis, value: Value, radius: number): Value {
  const shared = sum(Array.from({ length: 2 * radius }, (_, tap) => value.shift(axis, tap + 1 - radius))).pair(axis, 0);
  return new Value({ op: 'alternate', axis }, [value.shift(axis, -radius), value.shift(axis, radius)]).add(shared);
}

/** The sum over a square of this radius, which is 1 or more. */
export function boxSum(value: Value, radius: number): Value {
  return boxSumAlong('x', boxSumAlong('y', value, radius), radius);
}

export function boxMean(value: Value, radius: number): Value {
  return boxSum(value, radius).mul(1 / (2 * radius + 1) ** 2);
}

/** Convolves along both axes, and multiplies by `factor` at no further cost. */
export function convolve(value: Value, kernel: Kernel, factor: Operand = 1): Value {
  const { down, across } = splitKernel(kernel);
  const scaled = down.map((weight) => weight.mul(factor));
  return convolveAlong('x', convolveAlong('y', value, scaled), across);
}
