/**
 * Splits a pass into steps that hand rows on through ring buffers, so that no filter's input goes through main memory
 * and none is worked out twice (line buffering, or Halide's sliding window). The steps go down a strip together, each
 * as far ahead, and as much wider, as the filters after it reach:
 *
 *     step 0   ..[========]..   rows y+2, y+3   unpack           -> ring
 *     step 1    .[========].    rows y, y+1     filter down      -> ring
 *     step 2     [========]     rows y, y+1     filter across, pack
 */
import { BLOCK, type Pass } from '../../compiler/plan.ts';
import { filteredBy, isPerPixel } from '../../graph/traverse.ts';
import { ARITHMETIC, type Bounds, type Value } from '../../graph/value.ts';
import { alignUp } from '../../compiler/memory-plan.ts';
import { type Narrowing, narrowing } from './narrow.ts';

/** Rings should fit the second-level cache. Strips narrow enough for the first level lose more by defeating prefetch. */
const RING_BUDGET = 640 * 1024;
const NARROWEST_STRIP = 256;
const WIDEST_STRIP = 8192;

/** The last few rows of values that one step leaves for later ones. A row holds a line of each value. */
export interface Ring {
  readonly rows: number;
  rowBytes: number;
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
  /** Whether it reads other rows than its own. */
  filtersDown: boolean;
  /** Whether it takes two blocks an iteration, so that they share the addresses of the many rows that it reads. */
  unrolls: boolean;
}

export interface Schedule {
  readonly pass: Pass;
  readonly bounds: ReadonlyMap<Value, Bounds>;
  readonly steps: readonly Step[];
  readonly stepOf: ReadonlyMap<Value, number>;
  readonly narrowing: Narrowing;
  readonly ringOf: ReadonlyMap<Value, Ring>;
  /** A value's offset in each row of its ring. */
  readonly lineOf: ReadonlyMap<Value, number>;
  /** Values that are the same in both rows, and kept for the first. */
  readonly single: ReadonlySet<Value>;

  /** Pixels. */
  readonly strip: number;
  /** Pixels of a line before and after the strip. */
  readonly padding: number;
  /** The bytes of a line of 16-bit values, or of half a line of floats. */
  readonly halfLineBytes: number;
  readonly bytes: number;
}

function isSameInBothRows(value: Value): boolean {
  if (value.rate !== 'pixel' || (value.is('pair') && value.operation.axis === 'y')) return true;
  return value.operation.op in ARITHMETIC && value.args.every(isSameInBothRows);
}

/** Cheap enough to do again in each step that needs it. */
export function isRepeated(value: Value): boolean {
  return value.is('shift') || value.is('coordinate') || value.is('inside');
}

/** For each node, whether it waits for a division since the last filter. */
function afterDivision(nodes: readonly Value[]): Set<Value> {
  const found = new Set<Value>();
  for (const value of nodes) {
    if (value.is('div') || (!value.is('shift') && value.args.some((arg) => found.has(arg)))) found.add(value);
  }
  return found;
}

interface Use {
  readonly of: Value;
  readonly by: Value;
  /** The user's step, counted back from the last. */
  readonly back: number;
}

/**
 * Gives each node the latest step that its users allow. A filter's input is a step earlier. So is a stage's input where
 * both it and the stage divide: the processor cannot look far enough ahead to overlap longer chains than that.
 */
function stepsBack({ sinks, nodes }: Pass): { back: Map<Value, number>; uses: Use[] } {
  const slow = afterDivision(nodes);
  const filtered = filteredBy(nodes);
  const beforeDivision = new Set<Value>();
  const back = new Map<Value, number>();
  const uses: Use[] = [];
  const use = (of: Value, by: Value, at: number): void => {
    if (!isPerPixel(of)) return;
    if (of.is('shift')) return use(of.args[0], of, at);
    if (isRepeated(of) && !by.is('shift')) return;
    uses.push({ of, by, back: at });
    const isCut = by.is('shift') || (of.label !== by.label && beforeDivision.has(by) && slow.has(of));
    back.set(of, Math.max(back.get(of) ?? 0, isCut ? at + 1 : at));
  };
  for (const sink of sinks) for (const arg of sink.args) use(arg, sink, 0);
  for (const value of nodes.toReversed()) {
    if (isRepeated(value)) continue;
    if (value.is('div')) beforeDivision.add(value);
    for (const arg of value.args) {
      if (beforeDivision.has(value) && arg.label === value.label && !filtered.has(arg)) beforeDivision.add(arg);
      use(arg, value, back.get(value)!);
    }
  }
  return { back, uses };
}

export function schedule(pass: Pass, bounds: ReadonlyMap<Value, Bounds>): Schedule {
  const { back, uses } = stepsBack(pass);
  const last = [...back.values()].reduce((a, b) => Math.max(a, b), 0);
  const stepOf = new Map([...back].map(([value, count]) => [value, last - count]));
  const handed = uses
    .map(({ of, by, back: count }) => {
      const reach = { x: 0, y: 0, ...(by.is('shift') && { [by.operation.axis]: Math.abs(by.operation.by) }) };
      return { value: of, from: stepOf.get(of)!, to: last - count, ...reach };
    })
    .filter(({ from, to }) => from < to);

  const steps: Step[] = Array.from({ length: last + 1 }, () => ({
    lead: 0,
    margin: 0,
    leaves: new Map(),
    filtersDown: false,
    unrolls: false,
  }));
  for (const { value, from, to, x, y } of handed.toSorted((a, b) => b.from - a.from)) {
    const step = steps[from];
    step.lead = Math.max(step.lead, steps[to].lead + Math.ceil(y / BLOCK.height));
    step.margin = Math.max(step.margin, steps[to].margin + x);
    steps[to].filtersDown ||= y > 0;
    step.leaves.set(value, Math.max(step.leaves.get(value) ?? 0, x));
  }

  const depths = new Map<Value, number>();
  for (const { value, from, to, y } of handed) {
    const rows = (steps[from].lead - steps[to].lead + 1) * BLOCK.height + y;
    depths.set(value, Math.max(depths.get(value) ?? 0, rows));
  }

  const isPlaced = (node: Value): boolean => node.is('image') || node.is('coordinate') || node.is('inside');
  const hasPositions = (step: number): boolean =>
    uses.some(({ of }) => stepOf.get(of) === step && [of, ...of.args].some(isPlaced));
  steps.forEach((step, index) => {
    step.margin = alignUp(step.margin, BLOCK.width);
    step.unrolls = step.filtersDown && index < last && !hasPositions(index);
  });
  const furthest = handed.reduce((most, { from, x }) => Math.max(most, steps[from].margin + BLOCK.width + x), 0);
  const padding = alignUp(furthest, BLOCK.width);
  const narrow = narrowing(pass, bounds);
  const halvesOf = (value: Value): number => (narrow.held.has(value) ? 1 : 2);
  const bytesAPixel = [...depths].reduce((total, [value, rows]) => total + rows * halvesOf(value) * 2, 0);
  const strip = alignUp(Math.min(Math.max(NARROWEST_STRIP, 4 * padding, RING_BUDGET / bytesAPixel), WIDEST_STRIP), 64);
  // An odd number of cache lines, so that lines fall into different sets.
  const halfLineBytes = (Math.ceil(((strip + 2 * padding) * 2) / 64) | 1) * 64;

  const rings = new Map<number, Ring>();
  const [ringOf, lineOf] = [new Map<Value, Ring>(), new Map<Value, number>()];
  for (const [value, rows] of depths) {
    const ring = rings.getOrInsert(rows, { rows, rowBytes: 0, offset: 0 });
    ringOf.set(value, ring);
    lineOf.set(value, ring.rowBytes);
    ring.rowBytes += halvesOf(value) * halfLineBytes;
  }
  let bytes = 0;
  for (const ring of rings.values()) {
    ring.offset = bytes;
    bytes += ring.rows * ring.rowBytes;
  }
  const single = new Set(
    [...depths.keys()].filter((value) => depths.get(value) === BLOCK.height && isSameInBothRows(value)),
  );
  return {
    pass,
    bounds,
    steps,
    stepOf,
    narrowing: narrow,
    ringOf,
    lineOf,
    single,
    strip,
    padding,
    halfLineBytes,
    bytes,
  };
}
