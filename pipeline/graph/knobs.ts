import { isDeepStrictEqual } from 'node:util';
import { NodeKeys } from './node-keys.ts';
import { postOrder } from './traverse.ts';
import { type Clock, parameter, type Value } from './value.ts';

type Read = (clock: Clock) => number;

/** A graph as it was traced. Simplifying it changes its nodes' labels and bounds, so those are noted here. */
interface Survey {
  readonly roots: readonly Value[];
  readonly nodes: readonly Value[];
  readonly labels: readonly Value['label'][];
  readonly bounds: readonly Value['bounds'][];
  readonly tables: readonly Float32Array[];
  readonly reads: readonly Read[];
  /** Everything about the graph but its parameters' values and its tables. Most graphs are never asked for it. */
  shape?: string;
}

function survey(roots: readonly Value[]): Survey {
  const nodes = postOrder(roots);
  const [tables, reads] = [new Set<Float32Array>(), new Set<Read>()];
  for (const value of nodes) {
    if (value.is('parameter')) reads.add(value.operation.read);
    else if (value.is('image') && value.operation.table) tables.add(value.operation.table);
  }
  const [labels, bounds] = [nodes.map((value) => value.label), nodes.map((value) => value.bounds)];
  return { roots, nodes, labels, bounds, tables: [...tables], reads: [...reads] };
}

function shapeOf(graph: Survey): string {
  const { roots, nodes, labels, bounds } = graph;
  const keys = new NodeKeys();
  return (graph.shape ??= [keys.shapeOf(nodes), roots.map((root) => keys.idOf(root)), labels, bounds.join(';')].join());
}

/**
 * Lets a graph, and all that is derived from it, take the parameters of another graph of the same shape. Both are
 * walked in the same order, so a parameter is known by its place in the walk and read through that.
 */
export class Knobs {
  #survey: Survey;
  readonly #readers: ReadonlyMap<Read, Read>;

  constructor(roots: readonly Value[]) {
    this.#survey = survey(roots);
    this.#readers = new Map(
      this.#survey.reads.map((read, index) => [read, (clock) => this.#survey.reads[index](clock)]),
    );
  }

  /** Puts a parameter under these knobs. */
  attach(value: Value): Value {
    if (!value.is('parameter')) return value;
    return Object.assign(parameter(this.#readers.get(value.operation.read)!), {
      label: value.label,
      bounds: value.bounds,
    });
  }

  /** False, with nothing changed, if the graphs differ in more than their parameters' values. */
  adopt(roots: readonly Value[]): boolean {
    const next = survey(roots);
    if (shapeOf(next) !== shapeOf(this.#survey) || !isDeepStrictEqual(next.tables, this.#survey.tables)) return false;
    this.#survey = next;
    return true;
  }
}
