import { signal } from '@preact/signals';
import { type Handle, minus, ORIGIN, type Pixel, plus, type Values } from './figure.ts';

export const ARROWS: Readonly<Record<string, Pixel>> = {
  ArrowLeft: { x: -1, y: 0 },
  ArrowRight: { x: 1, y: 0 },
  ArrowUp: { x: 0, y: -1 },
  ArrowDown: { x: 0, y: 1 },
};
const SHIFT_PIXELS = 10;
/** On the screen. A pointer that moves less has only tapped. */
const TAP_PIXELS = 3;

/**
 * One drag at a time, by a pointer or by held arrow keys. Only the page sees its course, and the chain gets its end.
 * So a drag is one change and one step to undo, a camera's viewers never see a mask that is on its way, and a crop
 * does not restart their encoder at each size that it passes.
 */
export class Drag {
  /** What the drag would change if it ended now. */
  readonly draft = signal<Values | undefined>(undefined);
  #listening?: AbortController;
  #keys?: { readonly move: Handle['move']; by: Pixel };
  readonly #commit: (values: Values) => void;

  constructor(commit: (values: Values) => void) {
    this.#commit = commit;
  }

  get active(): boolean {
    return this.#listening !== undefined;
  }

  /** `tapped` is what a press changes even if it does not move. */
  press(start: PointerEvent, locate: (event: PointerEvent) => Pixel, move: Handle['move'], tapped?: Values): void {
    const options = this.#begin();
    const from = locate(start);
    let moved = false;
    this.draft.value = tapped;
    const follow = (event: PointerEvent): void => {
      if (event.pointerId !== start.pointerId) return;
      moved ||= Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) >= TAP_PIXELS;
      if (moved) this.#propose(move(minus(locate(event), from)));
    };
    addEventListener('pointermove', follow, options);
    addEventListener('pointerup', ({ pointerId }) => pointerId === start.pointerId && this.#end(), options);
    addEventListener('pointercancel', () => this.cancel(), options);
  }

  /** An arrow moves by one pixel of the picture. */
  key({ key, shiftKey }: KeyboardEvent, move: Handle['move']): void {
    if (!this.#keys) {
      addEventListener('keyup', (event) => event.key in ARROWS && this.#end(), this.#begin());
      this.#keys = { move, by: ORIGIN };
    }
    const pixels = shiftKey ? SHIFT_PIXELS : 1;
    this.#keys.by = plus(this.#keys.by, { x: ARROWS[key].x * pixels, y: ARROWS[key].y * pixels });
    this.#propose(this.#keys.move(this.#keys.by));
  }

  /** Says whether there was a drag to give up. */
  cancel(): boolean {
    const { active } = this;
    this.#listening?.abort();
    this.#listening = this.#keys = this.draft.value = undefined;
    return active;
  }

  #begin(): AddEventListenerOptions {
    this.cancel();
    this.#listening = new AbortController();
    const options = { signal: this.#listening.signal };
    // A second finger makes it a pinch. The press that begins this drag is past the capturing phase.
    addEventListener('pointerdown', () => this.cancel(), { ...options, capture: true });
    addEventListener('blur', () => this.cancel(), options);
    return options;
  }

  #propose(values?: Values): void {
    if (values) this.draft.value = values;
  }

  #end(): void {
    const values = this.draft.peek();
    this.cancel();
    if (values) this.#commit(values);
  }
}
