import { signal } from '@preact/signals';
import type { Chain } from '../../pipeline/chain/chain.ts';

/** Joins a page's tuning panel, which owns the chain and its history, to the board on which a step is drawn. */
export class Drawing {
  /** The name of the step that is being drawn. */
  readonly step = signal<string | undefined>(undefined);
  /** The chain as the panel shows it, and the way that its own controls change it. */
  readonly panel = signal<{ readonly chain: Chain; change(chain: Chain): void } | undefined>(undefined);

  toggle(name: string): void {
    this.step.value = this.step.value === name ? undefined : name;
  }
}
