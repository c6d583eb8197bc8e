import type { Geometry } from '../chain/geometry.ts';
import type { FrameFormat, Size } from '../frame/format.ts';
import { boundsOf } from '../graph/bounds.ts';
import { Knobs } from '../graph/knobs.ts';
import { simplify } from '../graph/simplify.ts';
import { NO_BIN } from '../graph/statistics.ts';
import { isSink, memoriesOf, pixelNodes, postOrder, type Sink, withArgs } from '../graph/traverse.ts';
import { type Bounds, type Memory, Value } from '../graph/value.ts';
import { Conditions } from './conditions.ts';
import { type FourierPhase, fourierPhaseOf } from './fourier-phase.ts';
import { limitReach, type Reach, reachesOf, widest } from './reach.ts';
import { roundsOf } from './rounds.ts';
import { type Recipe, type Trace, trace } from './trace.ts';

/** Engines work on blocks of at most this many pixels. Its two rows are those that share 4:2:0 chroma. */
export const BLOCK: Size = { width: 8, height: 2 };

/** In a pass of an engine that works in tiles. Each takes 1 KiB of a workgroup's 16, and its filters take 8. */
const MOST_HISTOGRAMS = 6;

/** One sweep over a grid. */
export interface Pass {
  readonly kind: 'pass';
  readonly name: string;
  readonly grid: Size;
  readonly sinks: readonly Sink[];
  /** What it works out for each pixel, each after its arguments. */
  readonly nodes: readonly Value[];
  /** Whether it is of the same round as the pass before it, so that an engine may run both at once. */
  readonly concurrent: boolean;
}

/** Works out once-a-frame values, in order, from the reductions of the passes before it. */
export interface Control {
  readonly kind: 'control';
  readonly name: string;
  readonly values: readonly Value[];
  /** Those of the values that are switches. What depends on them comes in later phases. */
  readonly switches: readonly Value[];
  /** Those of the values that another phase, the next frame or the host reads. */
  readonly results: ReadonlySet<Value>;
}

export type Phase = Pass | Control | FourierPhase;

/** A chain fused into passes. It names no stage and no engine. */
export interface Plan {
  readonly input: FrameFormat;
  readonly output: FrameFormat;
  /** It follows `retune`. */
  geometry: Geometry;
  readonly phases: readonly Phase[];
  readonly conditions: Conditions;
  /** Every node, each after its arguments. */
  readonly nodes: readonly Value[];
  readonly bounds: ReadonlyMap<Value, Bounds>;
  /** What each memory holds for the next frame. */
  readonly kept: ReadonlyMap<Memory, Value>;
  /**
   * Takes the parameters of a recipe that differs in nothing else, which is far cheaper than planning it, and returns the
   * bounds that they give. For any other recipe it changes nothing.
   */
  retune(recipe: Recipe): ReadonlyMap<Value, Bounds> | undefined;
}

/** Keeps the pixels of a block that overhang the grid out of a reduction. */
function masked(value: Value): Value {
  if (!value.is('reduce')) return value;
  const { grid, kind } = value.operation;
  if (grid.width % BLOCK.width === 0 && grid.height % BLOCK.height === 0) return value;
  const ignored = { lowest: 1, highest: 0, sum: 0, histogram: NO_BIN }[kind];
  return withArgs(value, [new Value({ op: 'inside' }).ifLess(0.5, ignored, value.args[0])]);
}

function sameGrid({ operation: { grid: a } }: Sink, { operation: { grid: b } }: Sink): boolean {
  return a.width === b.width && a.height === b.height;
}

export function isHistogram(value: Value): boolean {
  return value.is('reduce') && value.operation.kind === 'histogram';
}

function passesOf(sinks: readonly Sink[], share: (sinks: Sink[]) => boolean, order: readonly string[]): Pass[] {
  const groups: Sink[][] = [];
  for (const sink of sinks) {
    const group = groups.find((others) => sameGrid(others[0], sink) && share([...others, sink]));
    if (group) group.push(sink);
    else groups.push([sink]);
  }
  return groups.map((group, at) => {
    const nodes = pixelNodes(group.flatMap(({ args }) => args));
    const labels = new Set([...group, ...nodes].map(({ label }) => label));
    const stages = [...new Set(order)].filter((name) => labels.has(name)).join('+');
    const verb = labels.has('pack') ? '' : group.some((sink) => sink.is('reduce')) ? 'measure' : 'prepare';
    const name = `${verb} ${stages}`.trim();
    return { kind: 'pass', name, grid: group[0].operation.grid, sinks: group, nodes, concurrent: at > 0 };
  });
}

/** The once-a-frame values that are used outside the control step that works them out. */
function handedOn(nodes: readonly Value[], rounds: ReadonlyMap<Value, number>): Value[] {
  const values: Value[] = [];
  for (const user of nodes) {
    for (const arg of user.args)
      if (arg.rate === 'frame' && (user.rate !== 'frame' || rounds.get(user) !== rounds.get(arg))) values.push(arg);
  }
  return values;
}

function rootsOf({ planes }: Trace): { memories: Memory[]; traced: Value[] } {
  const memories = memoriesOf(planes);
  return { memories, traced: [...memories.map(({ next }) => next!), ...planes] };
}

/**
 * Fuses a chain into as few passes as its statistics allow (kernel fusion). Reductions and stored images of one round
 * and grid share a pass, and control steps end the round. `fits` says how far one of the engine's passes can reach.
 */
export function makePlan(recipe: Recipe, fits?: (reach: Reach) => boolean): Plan {
  const graph = trace(recipe);
  const { output, geometry } = graph;
  const { memories, traced } = rootsOf(graph);
  const knobs = new Knobs(traced);
  const simplified = simplify(traced, (value) => masked(knobs.attach(value)));
  const roots = fits ? limitReach(simplified, fits) : simplified;
  const nodes = postOrder(roots);
  const conditions = new Conditions(roots, nodes);
  const rounds = roundsOf(nodes, conditions);
  const reaches = fits && reachesOf(nodes);
  const share = (sinks: Sink[]): boolean =>
    !fits ||
    (sinks.filter(isHistogram).length <= MOST_HISTOGRAMS && fits(widest(sinks.map((sink) => reaches!.get(sink)!))));

  const order = ['unpack', ...recipe.chain.map(({ stage }) => stage), 'pack'];
  const lasting = new Set([...roots, ...conditions.switches, ...handedOn(nodes, rounds)]);
  const scheduled = nodes.filter((value) => isSink(value) || value.rate === 'frame');
  const byRound = [...Map.groupBy(scheduled, (value) => rounds.get(value)!)].sort(([a], [b]) => a - b);
  const phases = byRound.flatMap(([, due]): Phase[] => {
    const sinks = due.filter(isSink);
    const swept = sinks.filter((sink) => !fourierPhaseOf(sink));
    const passes = [...sinks.flatMap((sink) => fourierPhaseOf(sink) ?? []), ...passesOf(swept, share, order)];
    const values = due.filter(({ rate }) => rate === 'frame');
    const switches = values.filter((value) => value.is('switch'));
    const results = new Set(values.filter((value) => lasting.has(value)));
    return values.length > 0 ? [...passes, { kind: 'control', name: 'statistics', values, switches, results }] : passes;
  });
  return {
    input: recipe.input,
    output,
    geometry,
    phases,
    conditions,
    nodes,
    bounds: boundsOf(nodes),
    kept: new Map(memories.map((memory, index) => [memory, roots[index]])),
    retune(next) {
      const retraced = trace(next);
      if (!knobs.adopt(rootsOf(retraced).traced)) return undefined;
      this.geometry = retraced.geometry;
      return boundsOf(nodes);
    },
  };
}
