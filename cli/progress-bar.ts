import type { BatchProgress } from '../pipeline/files/batch/ledger.ts';

export type Progress = Pick<BatchProgress, 'frames'> & Partial<BatchProgress>;
type Terminal = Pick<NodeJS.WriteStream, 'isTTY' | 'columns' | 'write'>;

const REDRAW_MS = 100;
const BAR_CELLS = 24;
const CLEAR_LINE = '\r\x1b[K';

/** One line that redraws itself on a terminal, and nothing anywhere else. */
export class ProgressBar {
  readonly #terminal: Terminal;
  readonly #now: () => number;
  /** Rates count from the first report, which leaves start-up out. */
  #first?: { at: number; frames: number; fraction: number };
  #drawnAt = -Infinity;

  constructor(terminal: Terminal, now = (): number => performance.now()) {
    this.#terminal = terminal;
    this.#now = now;
  }

  update({ frames, fraction, finished, total }: Progress): void {
    if (!this.#terminal.isTTY) return;
    const at = this.#now();
    const first = (this.#first ??= { at, frames, fraction: fraction ?? 0 });
    if (at - Math.max(this.#drawnAt, first.at) < REDRAW_MS) return;
    this.#drawnAt = at;
    const seconds = (at - first.at) / 1000;
    const parts = [total === undefined ? `frame ${frames}` : `${finished}/${total} files`];
    parts.push(`${Math.round((frames - first.frames) / seconds)} fps`);
    if (fraction !== undefined) {
      const bar = '█'.repeat(Math.round(fraction * BAR_CELLS)).padEnd(BAR_CELLS, '░');
      parts.unshift(`${bar} ${Math.floor(fraction * 100)}%`);
      const left = Math.ceil((seconds * (1 - fraction)) / (fraction - first.fraction));
      if (fraction > first.fraction) parts.push(`${Math.floor(left / 60)}:${String(left % 60).padStart(2, '0')} left`);
    }
    this.#terminal.write(CLEAR_LINE + parts.join('  ').slice(0, (this.#terminal.columns || 80) - 1));
  }

  /** Prints a line above the bar. */
  print(line: string): void {
    this.clear();
    this.#terminal.write(`${line}\n`);
  }

  clear(): void {
    if (this.#drawnAt > -Infinity) this.#terminal.write(CLEAR_LINE);
  }
}
