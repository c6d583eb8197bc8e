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

/** One finding for each fault, where several stages treat it: the greatest need, and the stops of gain added up. */
export function byFault(findings: readonly Finding[]): Finding[] {
  return [...Map.groupBy(findings, ({ fault }) => fault)].map(([fault, own]) => {
    const need = Math.max(...own.map((each) => each.need));
    const unit = own.find(({ measure }) => measure)?.measure!.unit;
    const values = own.flatMap(({ measure }) => (measure && measure.unit === unit ? measure.value : []));
    const value = unit === 'stops' ? values.reduce((a, b) => a + b) : Math.max(...values);
    return { fault, need, ...(unit && { measure: { value, unit } }) };
  });
}

/** The mean findings of some frames, rounded for people. A need that was ever above 0 stays so. */
export class MeanFindings {
  readonly #sums = new Map<Fault, { need: number; value: number; unit?: Unit }>();
  #frames = 0;

  add(findings: readonly Finding[]): void {
    this.#frames++;
    for (const { fault, need, measure } of findings) {
      const sum = this.#sums.getOrInsert(fault, { need: 0, value: 0, unit: measure?.unit });
      sum.need += need;
      sum.value += measure?.value ?? 0;
    }
  }

  list(): Finding[] {
    const mean = (sum: number): number => Math.round((100 * sum) / this.#frames) / 100;
    return [...this.#sums].map(([fault, { need, value, unit }]) => ({
      fault,
      need: need > 0 ? Math.max(mean(need), 0.01) : 0,
      ...(unit && { measure: { value: mean(value), unit } }),
    }));
  }
}
