import type { Plan } from '../../compiler/plan.ts';
import type { Bounds, Value } from '../../graph/value.ts';
import { comparesAsIntegers, headroom, narrowing } from './narrow.ts';

/**
 * All that the emitted code takes from bounds: which `min` and `max` compare integers, what runs in 16 bits,
 * and how its factors are scaled. Bounds that give the same text give the same code.
 */
export function assumptions({ nodes, phases }: Plan, bounds: ReadonlyMap<Value, Bounds>): string {
  const lanes = phases.map((phase) => {
    if (phase.kind !== 'pass') return '';
    const { held, computed } = narrowing(phase, bounds);
    if (held.size === 0) return '';
    return nodes.map((value) => {
      const factor = computed.has(value) && value.is('mul') && value.args.find(({ rate }) => rate !== 'pixel');
      return factor ? headroom(bounds.get(factor)!) : computed.has(value) ? 'c' : held.has(value) ? 'h' : '';
    });
  });
  return [nodes.map((value) => comparesAsIntegers(value, bounds)), ...lanes].join(';');
}
