import type { ParameterInfo } from '../../pipeline/stages/stage.ts';

export type NumberInfo = Extract<ParameterInfo, { kind: 'number' }>;

/** A range that reaches far above its default, as a gain's or a crop's does, gives more of the track to its low end. */
function power({ min, max, default: usual }: NumberInfo): number {
  return (usual > min || max > 1000) && usual - min < (max - min) / 5 ? 2 : 1;
}

/** Where a value lies on its slider, from 0 to 1. */
export function toPosition(info: NumberInfo, value: number): number {
  return ((value - info.min) / (info.max - info.min)) ** (1 / power(info));
}

export function toValue(info: NumberInfo, position: number): number {
  return onStep(info, info.min + (info.max - info.min) * position ** power(info));
}

/** The nearest whole step in the range, free of binary dust. */
export function onStep(info: NumberInfo, value: number): number {
  return inRange(info, Number((Math.round(value / info.step) * info.step).toPrecision(12)));
}

/** A typed number keeps its digits, unless the parameter is whole. */
export function inRange({ min, max, step }: NumberInfo, value: number): number {
  return Math.min(max, Math.max(min, step === 1 ? Math.round(value) : value));
}
