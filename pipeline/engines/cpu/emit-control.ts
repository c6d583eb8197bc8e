import type { Control } from '../../compiler/plan.ts';
import { HISTOGRAM_BINS, NO_BIN } from '../../graph/statistics.ts';
import type { Value } from '../../graph/value.ts';
import { INFINITY_BITS, type Layout } from '../../compiler/memory-plan.ts';
import { headerWord, Routine } from './routine.ts';
import { add, get, int, loop, most, mul, sub } from './wat.ts';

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
  ${loop('bin', int(0), int(HISTOGRAM_BINS), 1, `(local.set $rest (f32.add (local.get $rest) (f32.convert_i32_s (i32.load ${add(get('counts'), mul(get('bin'), int(4)))}))))`)}
  (local.set $rest (f32.min (f32.mul (local.get $rest) (local.get $share)) (f32.sub (local.get $rest) (f32.const 0.01))))
  (if (f32.lt (local.get $rest) (f32.const 0)) (then (return (f32.const 0))))
  ${loop(
    'bin',
    int(0),
    int(HISTOGRAM_BINS),
    1,
    `(local.set $count (f32.convert_i32_s (i32.load ${add(get('counts'), mul(get('bin'), int(4)))})))
    (if (f32.lt (local.get $rest) (local.get $count))
      (then (return (f32.add (f32.convert_i32_s (local.get $bin)) (f32.div (local.get $rest) (local.get $count))))))
    (local.set $rest (f32.sub (local.get $rest) (local.get $count)))`,
  )}
  (f32.const ${HISTOGRAM_BINS}))`;

/** The merged totals follow the values. The threads' blocks run from `$first` to `$end`, `$stride` apart. */
class ControlRoutine extends Routine {
  private readonly control: Control;

  constructor(layout: Layout, control: Control) {
    super(layout);
    this.control = control;
  }

  private merged(value: Value): string {
    return add(get('values'), int((this.layout.valueCount + this.layout.total(value)) * 4));
  }

  protected given(value: Value): string | undefined {
    if (value.is('previous')) return this.uniform(this.layout.plan.kept.get(value.operation.memory)!);
    if (!this.control.values.includes(value)) return this.uniform(value);
    if (value.is('quantile')) {
      const share = `(f32x4.extract_lane 0 ${this.value(value.args[1])})`;
      return this.bind(`(f32x4.splat (call $quantile ${this.merged(value.args[0])} ${share}))`);
    }
    if (!value.is('reduce')) return undefined;

    const { kind } = value.operation;
    const word = mul(get('word'), int(4));
    const from = add(get('first'), int(this.layout.total(value) * 4), word);
    const adds = int(kind === 'sum' || kind === 'histogram' ? 1 : 0);
    const collect = `(call $collect ${add(this.merged(value), word)} ${from} ${get('end')} ${get('stride')} ${adds})`;
    this.body.push(loop('word', int(0), int(kind === 'histogram' ? NO_BIN + 1 : 1), 1, collect));
    if (this.layout.plan.scopes.includes(value)) {
      const scope = add(get('output'), headerWord(this.layout.word(value)));
      this.body.push(`(memory.copy ${scope} ${this.merged(value)} ${int(HISTOGRAM_BINS * 4)})`);
    }
    const total = `(i32.load ${this.merged(value)})`;
    const lanes = `(i32x4.splat ${kind === 'lowest' ? sub(int(INFINITY_BITS), total) : total})`;
    return this.bind(kind === 'sum' ? `(f32x4.convert_i32x4_s ${lanes})` : lanes);
  }

  emit(name: string): string {
    this.local('i32', 'word');
    for (const value of this.control.values) {
      this.body.push(
        `(v128.store32_lane offset=${this.layout.slot(value) * 4} 0 ${get('values')} ${this.value(value)})`,
      );
    }
    return this.finish(name, ['first', 'end', 'stride'], this.body.join('\n'));
  }
}

export function emitControl(name: string, control: Control, layout: Layout): string {
  return new ControlRoutine(layout, control).emit(name);
}
