import type { Plan } from '../../compiler/plan.ts';
import type { Bounds, Value } from '../../graph/value.ts';
import { headroom, narrowing } from './narrow.ts';

/**
 * All that the emitted code takes from bounds: which operands of `min` and `max` are positive, what runs in 16 bits,
 * and how its factors are scaled. Bounds that give the same text give the same code.
 */
export function assumptions({ nodes, phases }: Plan, bounds: ReadonlyMap<Value, Bounds>): string {
  const compared = nodes.filter((value) => value.is('min') || value.is('max')).flatMap(({ args }) => args);
  const lanes = phases.map((phase) => {
    if (phase.kind !== 'pass') return '';
    const { held, computed } = narrowing(phase, bounds);
    if (held.size === 0) return '';
    return nodes.map((value) => {
      const factor = computed.has(value) && value.is('mul') && value.args.find(({ rate }) => rate !== 'pixel');
      return factor ? headroom(bounds.get(factor)!) : computed.has(value) ? 'c' : held.has(value) ? 'h' : '';
    });
  });
  return [compared.map((value) => bounds.get(value)![0] >= 0), ...lanes].join(';');
}
