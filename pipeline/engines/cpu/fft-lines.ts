/**
 * Transforms four lines at once, one in each lane, so that no butterfly needs a shuffle. A bundle of four lines is a run
 * of points, and a point is a vector of real parts followed by a vector of imaginary parts.
 */
import type { MemoryPlan } from '../../compiler/memory-plan.ts';
import { type Algebra, butterfly, type Complex, exchanged, type FftStep, fftSteps } from '../../graph/fft.ts';
import {
  add,
  floats,
  get,
  type Instruction,
  int,
  loadVector,
  loop,
  mul,
  op,
  scalar,
  sub,
  vector,
} from './instruction.ts';
import { call, Routine } from './routine.ts';

export const VECTOR_BYTES = 16;
export const POINT_BYTES = 2 * VECTOR_BYTES;

/** A cache line more than its points, so that the same point of each bundle falls in another set of the cache. */
export function bundleBytes(side: number): number {
  return side * POINT_BYTES + 64;
}

export function load(address: Instruction, offset: number): Instruction {
  return loadVector(`v128.load offset=${offset}`, address);
}

export function store(address: Instruction, offset: number, value: Instruction): Instruction {
  return op(`v128.store offset=${offset}`, address, value);
}

function algebraOf({ bind }: Routine): Algebra<Instruction> {
  return {
    constant: floats,
    mul: (a, b) => bind(vector('f32x4.mul', a, b)),
    add: (a, sign, b, factor) =>
      bind(
        factor
          ? vector(sign > 0 ? 'f32x4.relaxed_madd' : 'f32x4.relaxed_nmadd', b, factor, a)
          : vector(sign > 0 ? 'f32x4.add' : 'f32x4.sub', a, b),
      ),
  };
}

/**
 * One step, from the bundle at `$from` to that at `$to`. The step that `filters` starts the way back: it multiplies each
 * point by its row of the response at `$table`. For any other, `$table` has the twiddle factors.
 */
function emitStep(name: string, side: number, step: FftStep, filters: boolean, memory: MemoryPlan): string {
  const routine = new Routine(memory);
  const { bind, body } = routine;
  const { radix, span, firstTwiddle } = step;
  const algebra = algebraOf(routine);
  const count = side / radix;
  const j = get(routine.local('i32', 'j'), true);
  const k = bind(scalar('i32.and', j, int(span - 1)));
  const from = bind(add(get('from'), mul(j, int(POINT_BYTES))));
  const to = bind(add(get('to'), mul(add(mul(sub(j, k), int(radix)), k), int(POINT_BYTES))));
  const table = bind(add(get('table'), filters ? mul(j, int(side * 4)) : mul(k, int((radix - 1) * 8))));
  butterfly(algebra, step, {
    read(r): Complex<Instruction> {
      const [re, im] = [0, VECTOR_BYTES].map((part) => bind(load(from, r * count * POINT_BYTES + part)));
      if (!filters) return { re, im };
      const gain = bind(load(table, r * count * side * 4));
      return exchanged({ re: algebra.mul(re, gain), im: algebra.mul(im, gain) });
    },
    twiddle: (offset) => bind(loadVector(`v128.load32_splat offset=${(firstTwiddle + offset) * 4}`, table)),
    write: (r, { re, im }) =>
      body.push(store(to, r * span * POINT_BYTES, re), store(to, r * span * POINT_BYTES + VECTOR_BYTES, im)),
  });
  return routine.print(name, ['from', 'to', 'table'], [loop('j', int(0), int(count), 1, body)]);
}

/** The functions that `transformBundle` calls. */
export function emitLineSteps(side: number, memory: MemoryPlan): string[] {
  const steps = fftSteps(side);
  return [
    ...steps.map((step) => emitStep(`fft${side}.${step.span}`, side, step, false, memory)),
    emitStep(`fft${side}.filter`, side, steps[0], true, memory),
  ];
}

/**
 * Calls that transform a bundle in place, by way of two spare ones. With a `response`, they multiply by it and
 * transform back, which leaves the real and the imaginary part exchanged.
 */
export function transformBundle(
  side: number,
  bundle: Instruction,
  spares: readonly Instruction[],
  twiddles: Instruction,
  response?: Instruction,
): Instruction[] {
  return fftSteps(side).map(({ span }, index, { length }) => {
    const from = index === 0 ? bundle : spares[(index - 1) % 2];
    const to = index === length - 1 ? bundle : spares[index % 2];
    return index === 0 && response
      ? call(`fft${side}.filter`, from, to, response)
      : call(`fft${side}.${span}`, from, to, twiddles);
  });
}
