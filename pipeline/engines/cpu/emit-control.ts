import { INFINITY_BITS, type MemoryPlan } from '../../compiler/memory-plan.ts';
import type { Control } from '../../compiler/plan.ts';
import { HISTOGRAM_BINS, NO_BIN } from '../../graph/statistics.ts';
import type { Arithmetic, Reduction, Value } from '../../graph/value.ts';
import { Lowering } from '../lowering.ts';
import { arithmetic, toFloats } from './arithmetic.ts';
import type { Instruction } from './instruction.ts';
import { add, get, int, loadScalar, loadVector, loop, most, mul, op, splat, sub } from './instruction.ts';
import { Routine } from './routine.ts';

const COUNT = op('f32.convert_i32_s', op('i32.load', add(get('counts'), mul(get('bin'), int(4)))));

/** `$collect` moves one total from every thread's block into `$into`, and leaves zeros for the next frame. */
export const CONTROL_HELPERS = `
(func $collect (param $into i32) (param $at i32) (param $end i32) (param $stride i32) (param $adds i32)
  (local $total i32) (local $own i32)
  (loop $threads
    (local.set $own (i32.load (local.get $at)))
    (i32.store (local.get $at) (i32.const 0))
    (local.set $total (select ${add(get('total'), get('own'))} ${most(get('total'), get('own'))} (local.get $adds)))
    (br_if $threads (i32.lt_u (local.tee $at ${add(get('at'), get('stride'))}) (local.get $end))))
  (i32.store (local.get $into) (local.get $total)))
(func $quantile (param $counts i32) (param $share f32) (result f32)
  (local $bin i32) (local $count f32) (local $rest f32)
  (loop $all
    (local.set $rest (f32.add (local.get $rest) ${COUNT}))
    (br_if $all (i32.lt_u (local.tee $bin ${add(get('bin'), int(1))}) ${int(HISTOGRAM_BINS)})))
  (local.set $rest (f32.min (f32.mul (local.get $rest) (local.get $share)) (f32.sub (local.get $rest) (f32.const 0.01))))
  (if (f32.lt (local.get $rest) (f32.const 0)) (then (return (f32.const 0))))
  (local.set $bin (i32.const 0))
  (loop $below
    (if (f32.lt (local.get $rest) (local.tee $count ${COUNT}))
      (then (return (f32.add (f32.convert_i32_s (local.get $bin)) (f32.div (local.get $rest) (local.get $count))))))
    (local.set $rest (f32.sub (local.get $rest) (local.get $count)))
    (br_if $below (i32.lt_u (local.tee $bin ${add(get('bin'), int(1))}) ${int(HISTOGRAM_BINS)})))
  (f32.const ${HISTOGRAM_BINS}))`;

/** The merged totals follow the values. */
function merged(memory: MemoryPlan, reduction: Value): Instruction {
  return add(get('values'), int((memory.valueCount + memory.total(reduction)) * 4));
}

/** Merges a reduction's totals from the threads' blocks, which run from `$first` to `$end`, `$stride` apart. */
function collect({ memory, body, bind }: Routine, value: Value<Reduction>): Instruction {
  const { kind } = value.operation;
  const [into, word] = [merged(memory, value), mul(get('word', true), int(4))];
  const from = add(get('first'), int(memory.total(value) * 4), word);
  const adds = int(kind === 'sum' || kind === 'histogram' ? 1 : 0);
  const merge = op('call $collect', add(into, word), from, get('end'), get('stride'), adds);
  body.push(loop('word', int(0), int(kind === 'histogram' ? NO_BIN + 1 : 1), 1, [merge]));
  const total = loadScalar('i32.load', into);
  const lanes = splat(kind === 'lowest' ? sub(int(INFINITY_BITS), total) : total);
  return bind(kind === 'sum' ? toFloats(lanes) : lanes);
}

/** A function that works out a control step's values and stores its results. */
export function emitControl(name: string, { values, results }: Control, memory: MemoryPlan): string {
  const own = new Set(values);
  const routine = new Routine(memory);
  const lowering: Lowering<Instruction> = new Lowering({
    apply: (operation: Arithmetic | 'fma', operands) => routine.bind(arithmetic(operation, operands, routine.bind)),
    given(value) {
      if (value.is('previous')) return routine.uniform(memory.plan.kept.get(value.operation.memory)!);
      if (!own.has(value)) return routine.uniform(value);
      if (!value.is('quantile')) return value.is('reduce') ? collect(routine, value) : undefined;
      const share = op('f32x4.extract_lane 0', lowering.value(value.args[1]));
      return routine.bind(loadVector('f32x4.splat', op('call $quantile', merged(memory, value.args[0]), share)));
    },
  });
  const store = (base: string, word: number, lanes: Instruction): void =>
    void routine.body.push(op(`v128.store32_lane offset=${word * 4} 0`, get(base), lanes));
  routine.local('i32', 'word');
  for (const value of values) {
    const lanes = lowering.value(value);
    if (results.has(value)) store('values', memory.slot(value), lanes);
    if (value.is('switch'))
      value.args.forEach((arg, at) => store('output', memory.finding(value) + at, lowering.value(arg)));
  }
  return routine.print(name, ['first', 'end', 'stride']);
}
