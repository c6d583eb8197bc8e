/** What the adaptive stages can find wrong with a scene. */
export const FAULTS = ['blocks', 'noise', 'grain', 'fog', 'backlight', 'darkness', 'flatness', 'cast'] as const;
export type Fault = (typeof FAULTS)[number];

/** Stops of gain, or levels on a scale of 0 to 255. */
export const UNITS = ['stops', 'levels'] as const;
export type Unit = (typeof UNITS)[number];

/** A fault that a stage looks for, and what it is doing about it. */
export interface Finding {
  readonly fault: Fault;
  /** How far the remedy is brought in: 0 for not at all, up to 1. */
  readonly need: number;
  /** The fault's size, where the stage gives one. */
  readonly measure?: { readonly value: number; readonly unit: Unit };
}
