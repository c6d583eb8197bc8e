import type { Axis, Value } from './value.ts';

/** Windows overlap freely under `min` and `max`, so each round of three taps triples the width that is covered. */
function extremeAlong(op: 'min' | 'max', axis: Axis, value: Value, radius: number): Value {
  let result = value;
  for (let covered = 0; covered < radius;) {
    const by = Math.min(2 * covered + 1, radius - covered);
    result = result.shift(axis, -by)[op](result.shift(axis, by))[op](result);
    covered += by;
  }
  return result;
}

/** The lowest value within these distances. */
export function erode(value: Value, across: number, down = across): Value {
  return extremeAlong('min', 'x', extremeAlong('min', 'y', value, down), across);
}

/** The highest value within this distance on both axes. */
export function dilate(value: Value, radius: number): Value {
  return extremeAlong('max', 'x', extremeAlong('max', 'y', value, radius), radius);
}
