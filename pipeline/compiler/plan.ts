import type { Geometry } from '../chain/geometry.ts';
import type { FrameFormat, Size } from '../frame/format.ts';
import { boundsOf } from '../graph/bounds.ts';
import { Knobs } from '../graph/knobs.ts';
import { simplify } from '../graph/simplify.ts';
import { NO_BIN } from '../graph/statistics.ts';
import { isSink, pixelNodes, postOrder, rewrite, type Sink, withArgs } from '../graph/traverse.ts';
import { type Bounds, type Memory, Value } from '../graph/value.ts';
import { limitReach, type Reach, reachOf } from './reach.ts';
import { type Recipe, type Trace, trace } from './trace.ts';

/** Engines work on blocks of at most this many pixels. Its two rows are those that share 4:2:0 chroma. */
export const BLOCK: Size = { width: 8, height: 2 };

/** One sweep over a grid. */
export interface Pass {
  readonly kind: 'pass';
  readonly name: string;
  readonly grid: Size;
  readonly sinks: readonly Sink[];
  /** What it works out for each pixel, each after its arguments. */
  readonly nodes: readonly Value[];
}

/** Works out once-a-frame values, in order, from the reductions of the passes before it. */
export interface Control {
  readonly kind: 'control';
  readonly name: string;
  readonly values: readonly Value[];
}

/** A chain fused into passes. It names no stage and no engine. */
export interface Plan {
  readonly input: FrameFormat;
  readonly output: FrameFormat;
  /** It follows `retune`. */
  geometry: Geometry;
  readonly phases: readonly (Pass | Control)[];
  /** Every node, each after its arguments. */
  readonly nodes: readonly Value[];
  readonly bounds: ReadonlyMap<Value, Bounds>;
  /** What each memory holds for the next frame. */
  readonly kept: ReadonlyMap<Memory, Value>;
  readonly scopes: readonly Value[];
  /**
   * Takes the parameters of a recipe that differs in nothing else, which is far cheaper than planning it, and returns the
   * bounds that they give. For any other recipe it changes nothing.
   */
  retune(recipe: Recipe): ReadonlyMap<Value, Bounds> | undefined;
}

/** The memories that the roots read, and those that the next values of these read. */
function memoriesOf(roots: readonly Value[]): Memory[] {
  const memories = new Set<Memory>();
  const seen = new Set<Value>();
  const visit = (values: readonly Value[]): void => {
    for (const value of postOrder(values, (node) => !seen.has(node))) {
      seen.add(value);
      if ('memory' in value.operation && value.operation.memory) memories.add(value.operation.memory);
    }
  };
  visit(roots);
  for (const memory of memories) visit([memory.next!]);
  return [...memories];
}

/** Keeps the pixels of a block that overhang the grid out of a reduction. */
function masked(value: Value): Value {
  if (!value.is('reduce')) return value;
  const { grid, kind } = value.operation;
  if (grid.width % BLOCK.width === 0 && grid.height % BLOCK.height === 0) return value;
  const ignored = { lowest: 1, highest: 0, sum: 0, histogram: NO_BIN }[kind];
  return withArgs(value, [new Value({ op: 'inside' }).ifLess(0.5, ignored, value.args[0])]);
}

/** How many rounds of passes must finish before each node is known. Memories are read in round `firstControl`. */
function roundsOf(nodes: readonly Value[], firstControl: number): Map<Value, number> {
  const rounds = new Map<Value, number>();
  for (const value of nodes) {
    const ready = Math.max(0, ...value.args.map((arg) => rounds.get(arg)!));
    rounds.set(value, isSink(value) ? ready + 1 : value.is('previous') ? firstControl : ready);
  }
  // Nothing in this frame waits for the output or a memory, so they share the last pass over their grid.
  const sinks = nodes.filter(isSink);
  for (const sink of sinks) {
    if (!sink.is('image') || (sink.operation.home !== 'output' && !sink.operation.memory)) continue;
    const sharesWork = (other: Sink): boolean =>
      sameGrid(sink, other) &&
      (sink.operation.memory
        ? readsMemory(other, sink.operation.memory)
        : other.is('image') && other.operation.home === 'output');
    const candidates = sinks.filter((other) => other !== sink && sharesWork(other)).map((other) => rounds.get(other)!);
    if (candidates.length > 0) rounds.set(sink, Math.max(rounds.get(sink)!, ...candidates));
  }
  return rounds;
}

function readsMemory({ args }: Sink, memory: Memory): boolean {
  return pixelNodes(args).some(({ args: [image] }) => image?.is('image') && image.operation.memory === memory);
}

function sameGrid({ operation: { grid: a } }: Sink, { operation: { grid: b } }: Sink): boolean {
  return a.width === b.width && a.height === b.height;
}

function passesOf(sinks: readonly Sink[], fits: (reach: Reach) => boolean, order: readonly string[]): Pass[] {
  const groups: Sink[][] = [];
  for (const sink of sinks) {
    const joins = (group: Sink[]): boolean =>
      sameGrid(group[0], sink) && fits(reachOf([...group, sink].flatMap(({ args }) => args)));
    const group = groups.find(joins);
    if (group) group.push(sink);
    else groups.push([sink]);
  }
  return groups.map((group) => {
    const nodes = pixelNodes(group.flatMap(({ args }) => args));
    const labels = new Set([...group, ...nodes].map(({ label }) => label));
    const stages = [...new Set(order)].filter((name) => labels.has(name)).join('+');
    const verb = labels.has('pack') ? '' : group.some((sink) => sink.is('reduce')) ? 'measure' : 'prepare';
    return { kind: 'pass', name: `${verb} ${stages}`.trim(), grid: group[0].operation.grid, sinks: group, nodes };
  });
}

function rootsOf({ planes, scopes }: Trace): { memories: Memory[]; traced: Value[] } {
  const memories = memoriesOf([...planes, ...scopes]);
  return { memories, traced: [...memories.map(({ next }) => next!), ...scopes, ...planes] };
}

/**
 * Fuses a chain into as few passes as its statistics allow (kernel fusion by list scheduling). Each reduction or stored
 * image is due one round after the last that it reads. Those of one round and grid share a pass, and a control step
 * ends the round. `fits` says how far one of the engine's passes can reach.
 */
export function makePlan(recipe: Recipe, fits: (reach: Reach) => boolean = () => true): Plan {
  const graph = trace(recipe);
  const { output, geometry, scopes } = graph;
  const { memories, traced } = rootsOf(graph);
  const knobs = new Knobs(traced);
  const roots = limitReach(simplify(rewrite(traced, (value) => masked(knobs.attach(value)))), fits);
  const nodes = postOrder(roots);
  const earliest = roundsOf(nodes, 1);
  const reductions = nodes.filter((value) => value.is('reduce')).map((value) => earliest.get(value)!);
  const rounds = reductions.length > 0 ? roundsOf(nodes, Math.min(...reductions)) : earliest;

  const order = ['unpack', ...recipe.chain.map(({ stage }) => stage), 'scopes', 'pack'];
  const phases: (Pass | Control)[] = [];
  for (let round = 1; nodes.some((value) => rounds.get(value)! >= round); round++) {
    const due = nodes.filter((value) => rounds.get(value) === round);
    phases.push(...passesOf(due.filter(isSink), fits, order));
    const values = due.filter(({ rate }) => rate === 'frame');
    if (values.length > 0) phases.push({ kind: 'control', name: 'statistics', values });
  }
  return {
    input: recipe.input,
    output,
    geometry,
    phases,
    nodes,
    bounds: boundsOf(nodes),
    kept: new Map(memories.map((memory, index) => [memory, roots[index]])),
    scopes: roots.slice(memories.length, memories.length + scopes.length),
    retune(next) {
      const retraced = trace(next);
      if (!knobs.adopt(rootsOf(retraced).traced)) return undefined;
      this.geometry = retraced.geometry;
      return boundsOf(nodes);
    },
  };
}
