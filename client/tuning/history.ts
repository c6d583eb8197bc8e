import { signal } from '@preact/signals';
import { baseOf, type Change, onlyField } from './change.ts';

/** Changes that can be undone. Each holds two chains, of a few kB. */
const DEPTH = 200;

/** This page's own changes, to undo and redo. All that one drag or one held key does to a field is one change. */
export class History {
  readonly done = signal<readonly Change[]>([]);
  readonly undone = signal<readonly Change[]>([]);
  /** The field that the present gesture has changed. */
  #dragged?: string;

  startGesture(): void {
    this.#dragged = undefined;
  }

  add(change: Change): void {
    const field = baseOf(change.from) === baseOf(change.to) ? onlyField(change)?.field : undefined;
    const earlier = this.done.value;
    const joined = field !== undefined && field === this.#dragged && { from: earlier.at(-1)!.from, to: change.to };
    // If another page has changed something during the drag, joining would make that ours to undo.
    this.done.value = joined && onlyField(joined) ? earlier.with(-1, joined) : [...earlier, change].slice(-DEPTH);
    this.undone.value = [];
    this.#dragged = field;
  }

  /** Forgets a change that the server refused. One that ends a drag stays, since most of the drag has had its effect. */
  drop(refused: Change): void {
    this.done.value = this.done.value.filter((change) => change !== refused);
    this.startGesture();
  }

  /** Gives the change to make, if there is one. */
  step(direction: 'undo' | 'redo'): Change | undefined {
    const [source, target] = direction === 'undo' ? [this.done, this.undone] : [this.undone, this.done];
    const last = source.value.at(-1);
    if (!last) return undefined;
    const reverse = { from: last.to, to: last.from };
    source.value = source.value.slice(0, -1);
    target.value = [...target.value, reverse];
    this.startGesture();
    return reverse;
  }
}
