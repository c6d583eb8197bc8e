import { batch, signal } from '@preact/signals';
import { api } from '../connection/api.ts';
import { report } from '../ui/toast.tsx';

/** The moment of an upload that its page shows. Only the server knows when its frames are, since the rate may vary. */
export class FrameCursor {
  /** Seconds, as `--start` takes them. At rest it is a frame's own time. */
  readonly time = signal(0);
  /** Where the slider is. Snapping it to a frame would keep its arrow keys from leaving a long one. */
  readonly position = signal(0);
  /** Frames still to step by, once the server has answered. */
  #waiting?: number;
  #busy = false;
  #seeks = 0;
  readonly #path: string;

  constructor(path: string) {
    this.#path = path;
  }

  get busy(): boolean {
    return this.#busy;
  }

  seek(seconds: number): void {
    this.#seeks++;
    this.#waiting = undefined;
    batch(() => (this.time.value = this.position.value = seconds));
  }

  /** Goes on or back by some frames. By none, it finds the time of the frame that is shown. */
  async step(frames: number): Promise<void> {
    this.#waiting = (this.#waiting ?? 0) + frames;
    if (this.#busy) return;
    this.#busy = true;
    while (this.#waiting !== undefined) {
      const [step, seeks]: number[] = [this.#waiting, this.#seeks];
      this.#waiting = undefined;
      const query = new URLSearchParams({ time: String(this.time.peek()), step: String(step) });
      const found = await api<{ time: number }>('GET', `${this.#path}?${query}`).catch(report);
      if (!found || seeks !== this.#seeks) continue;
      this.time.value = found.time;
      if (step !== 0) this.position.value = found.time;
    }
    this.#busy = false;
  }
}
