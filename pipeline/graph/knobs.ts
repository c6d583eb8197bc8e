import { isDeepStrictEqual } from 'node:util';
import { NodeKeys } from './node-keys.ts';
import { postOrder } from './traverse.ts';
import { type Clock, parameter, type Value } from './value.ts';

type Read = (clock: Clock) => number;

interface Survey {
  /** Everything about the graph but its parameters' values and its tables. */
  readonly shape: string;
  readonly tables: readonly Float32Array[];
  readonly reads: readonly Read[];
}

function survey(roots: readonly Value[]): Survey {
  const keys = new NodeKeys();
  const [tables, reads] = [new Set<Float32Array>(), new Set<Read>()];
  let shape = '';
  for (const value of postOrder(roots)) {
    for (const field of Object.values(value.operation)) {
      if (typeof field === 'function') reads.add(field);
      else if (field instanceof Float32Array) tables.add(field);
    }
    shape += `${value.label} ${value.bounds} ${keys.idOf(value)}=${keys.keyOf(value)};`;
  }
  return { shape: shape + roots.map((root) => keys.idOf(root)), tables: [...tables], reads: [...reads] };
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

  /** For `rewrite`: puts a parameter under these knobs. */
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
    if (next.shape !== this.#survey.shape || !isDeepStrictEqual(next.tables, this.#survey.tables)) return false;
    this.#survey = next;
    return true;
  }
}
