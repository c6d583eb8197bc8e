/**
 * Shares scratch memory between images whose lifetimes do not overlap. An image lives from the phase that writes it to
 * the last that reads it. The largest are placed first, each at the lowest offset that is free for all that time.
 */
import type { Image, Value } from '../graph/value.ts';
import type { Phase } from './plan.ts';

interface Lifetime {
  readonly first: number;
  last: number;
}

function valuesUsedBy(phase: Phase): readonly Value[] {
  if (phase.kind === 'control') return [];
  if (phase.kind === 'fourier') return Object.values(phase.images);
  return [...phase.sinks, ...phase.nodes.flatMap((node) => (node.is('fetch') ? [node.args[0]] : []))];
}

/** Whether an image holds nothing from one frame to the next. */
export function isTransient({ home, memory, table }: Image): boolean {
  return home === 'scratch' && !memory && !table;
}

/** Each transient image's offset, and the bytes that they take together. */
export function packTransients(
  phases: readonly Phase[],
  bytesOf: (image: Image) => number,
): { offsets: Map<Image, number>; bytes: number } {
  const lifetimes = new Map<Image, Lifetime>();
  let at = 0;
  for (const phase of phases) {
    if (phase.kind !== 'pass' || !phase.concurrent) at++;
    for (const { operation } of valuesUsedBy(phase)) {
      if (operation.op === 'image' && isTransient(operation))
        lifetimes.getOrInsert(operation, { first: at, last: at }).last = at;
    }
  }
  const placed: (Lifetime & { image: Image; start: number; end: number })[] = [];
  for (const [image, { first, last }] of [...lifetimes].sort(([a], [b]) => bytesOf(b) - bytesOf(a))) {
    const rivals = placed.filter((other) => other.first <= last && first <= other.last);
    let start = 0;
    for (const rival of rivals.sort((a, b) => a.start - b.start)) {
      if (rival.start < start + bytesOf(image)) start = Math.max(start, rival.end);
    }
    placed.push({ image, first, last, start, end: start + bytesOf(image) });
  }
  return {
    offsets: new Map(placed.map(({ image, start }) => [image, start])),
    bytes: Math.max(0, ...placed.map(({ end }) => end)),
  };
}
