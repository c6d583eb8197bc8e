import type { Pass } from '../../compiler/plan.ts';
import type { Bounds, Value } from '../../graph/value.ts';
import { comparesAsIntegers, headroom, narrowing } from './narrow.ts';

/**
 * All that a pass's code takes from bounds: which `min` and `max` compare integers, what runs in 16 bits, and how its
 * factors are scaled. Bounds that give the same text give the same code.
 */
export function assumptions(pass: Pass, bounds: ReadonlyMap<Value, Bounds>): string {
  const { held, computed } = narrowing(pass, bounds);
  const assumed = (value: Value): string => {
    const factor = computed.has(value) && value.is('mul') && value.args.find(({ rate }) => rate !== 'pixel');
    const lanes = factor ? headroom(bounds.get(factor)!) : computed.has(value) ? 'c' : held.has(value) ? 'h' : '';
    return `${comparesAsIntegers(value, bounds) ? 'i' : ''}${lanes}`;
  };
  return pass.nodes.map(assumed).join();
}
