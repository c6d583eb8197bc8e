import { BLOCK, type Pass } from '../../chain/plan.ts';
import { isPerPixel, pixelNodes } from '../../graph/traverse.ts';
import type { Value } from '../../graph/value.ts';
import { alignUp } from '../layout.ts';

/** Line buffers should fit the second-level cache several times over. */
const LINE_BUDGET = Number(process.env.LB ?? 256 * 1024);
const NARROWEST_STRIP = 256;
const WIDEST_STRIP = 8192;

/** The last few rows of the values that one step leaves for later ones. A row holds a line of each value. */
export interface Ring {
  readonly rows: number;
  readonly values: Value[];
  offset: number;
}

/** One loop along a strip's pair of rows. It needs nothing of its own neighbours. */
export interface Step {
  /** Pairs of rows by which it runs ahead of the last step. */
  lead: number;
  /** Pixels by which it is wider than the strip, on each side. */
  margin: number;
  /** The values that it leaves in rings, each with the furthest that it is read to the side. */
  readonly leaves: Map<Value, number>;
}

export interface Schedule {
  readonly steps: readonly Step[];
  readonly stepOf: ReadonlyMap<Value, number>;
  readonly ringOf: ReadonlyMap<Value, Ring>;
  /** Pixels. */
  readonly strip: number;
  /** Pixels of a line before and after the strip. */
  readonly padding: number;
  readonly lineBytes: number;
  readonly bytes: number;
}

/** Cheap enough to do again in each step that needs it. */
export function isRepeated(value: Value): boolean {
  return value.is('shift') || value.is('coordinate') || value.is('inside');
}

/** Gives each node the latest step that its users allow, counted back from the last. */
function stepsBack(pass: Pass): { back: Map<Value, number>; uses: { of: Value; by: Value; back: number }[] } {
  const back = new Map<Value, number>();
  const uses: { of: Value; by: Value; back: number }[] = [];
  const use = (of: Value, by: Value, at: number): void => {
    if (!isPerPixel(of)) return;
    if (of.is('shift')) return use(of.args[0], of, at);
    if (isRepeated(of) && !by.is('shift')) return;
    uses.push({ of, by, back: at });
    back.set(of, Math.max(back.get(of) ?? 0, by.is('shift') ? at + 1 : at));
  };
  for (const sink of pass.sinks) for (const arg of sink.args) use(arg, sink, 0);
  for (const value of pixelNodes(pass.sinks.flatMap(({ args }) => args)).reverse()) {
    if (!isRepeated(value)) for (const arg of value.args) use(arg, value, back.get(value)!);
  }
  return { back, uses };
}

/** Splits a pass into steps that hand rows on through rings, so that a strip's working set stays in cache. */
export function schedule(pass: Pass): Schedule {
  const { back, uses } = stepsBack(pass);
  const last = [...back.values()].reduce((a, b) => Math.max(a, b), 0);
  const stepOf = new Map([...back].map(([value, count]) => [value, last - count]));
  const handed = uses
    .map(({ of, by, back: count }) => {
      const reach = { x: 0, y: 0, ...(by.is('shift') && { [by.operation.axis]: Math.abs(by.operation.by) }) };
      return { value: of, from: stepOf.get(of)!, to: last - count, ...reach };
    })
    .filter(({ from, to }) => from < to);

  const steps: Step[] = Array.from({ length: last + 1 }, () => ({ lead: 0, margin: 0, leaves: new Map() }));
  for (const { value, from, to, x, y } of handed.toSorted((a, b) => b.from - a.from)) {
    const step = steps[from];
    step.lead = Math.max(step.lead, steps[to].lead + Math.ceil(y / BLOCK.height));
    step.margin = Math.max(step.margin, steps[to].margin + x);
    step.leaves.set(value, Math.max(step.leaves.get(value) ?? 0, x));
  }

  const depths = new Map<Value, number>();
  for (const { value, from, to, y } of handed) {
    const rows = (steps[from].lead - steps[to].lead + 1) * BLOCK.height + y;
    depths.set(value, Math.max(depths.get(value) ?? 0, rows));
  }
  const rings = new Map<number, Ring>();
  const ringOf = new Map<Value, Ring>();
  for (const [value, rows] of depths) {
    if (!rings.has(rows)) rings.set(rows, { rows, values: [], offset: 0 });
    rings.get(rows)!.values.push(value);
    ringOf.set(value, rings.get(rows)!);
  }

  for (const step of steps) step.margin = alignUp(step.margin, BLOCK.width);
  const padding = alignUp(
    handed.reduce((most, { from, x }) => Math.max(most, steps[from].margin + x), 0),
    8,
  );
  const lines = [...depths.values()].reduce((a, b) => a + b, 0);
  const fitting = Math.max(NARROWEST_STRIP, 4 * padding, LINE_BUDGET / 4 / lines - 2 * padding);
  const strip = alignUp(Math.min(fitting, WIDEST_STRIP), 64);
  // An odd number of cache lines, so that the rows of a ring fall into different sets.
  const lineBytes = (Math.ceil(((strip + 2 * padding) * 4) / 64) | 1) * 64;
  let bytes = 0;
  for (const ring of rings.values()) {
    ring.offset = bytes;
    bytes += ring.rows * ring.values.length * lineBytes;
  }
  return { steps, stepOf, ringOf, strip, padding, lineBytes, bytes };
}
