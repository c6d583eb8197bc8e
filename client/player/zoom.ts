import { signal } from '@preact/signals';

const MAX_ZOOM = 16;

/** A point or a distance, in shares of the picture's width and height. */
export interface Point {
  readonly x: number;
  readonly y: number;
}

const MIDDLE = { x: 0.5, y: 0.5 };

/** How a picture is magnified and where its top left corner lies. It always covers its pane. */
export class Zoom {
  readonly view = signal({ scale: 1, x: 0, y: 0 });

  /** What is under `around` stays there. */
  by(factor: number, around: Point = MIDDLE): void {
    const { scale, x, y } = this.view.peek();
    const next = Math.min(MAX_ZOOM, Math.max(1, scale * factor));
    this.#set(next, around.x - ((around.x - x) * next) / scale, around.y - ((around.y - y) * next) / scale);
  }

  pan(by: Point): void {
    const { scale, x, y } = this.view.peek();
    this.#set(scale, x + by.x, y + by.y);
  }

  reset(): void {
    this.#set(1, 0, 0);
  }

  #set(scale: number, x: number, y: number): void {
    const within = (offset: number): number => Math.min(0, Math.max(1 - scale, offset));
    this.view.value = { scale, x: within(x), y: within(y) };
  }
}
