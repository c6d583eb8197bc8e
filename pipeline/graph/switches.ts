import { constant, type Switch, Value } from './value.ts';

/** Once a frame: 1 where `need` is above 0, else 0. The need and the measure come back to the host with the frame. */
export function switchOn({ name, unit }: Omit<Switch, 'op'>, need: Value, measure = constant(0)): Value {
  return new Value({ op: 'switch', name, unit }, [need, measure]);
}

/** Chooses by a switch. While it is off, engines leave out all work that only `on` needs. */
export function gate(by: Value, on: Value, off: Value): Value {
  return by.ifLess(0.5, off, on);
}

/** The parts of a node that is a gate. */
export function asGate(value: Value): { by: Value; on: Value; off: Value } | undefined {
  const { args } = value;
  return value.is('ifLess') && args[0].is('switch') ? { by: args[0], on: args[3], off: args[2] } : undefined;
}
