import { refuse } from '../refusal.ts';

export type SeatKind = 'viewers' | 'pages' | 'publishers';

interface Seat {
  readonly kind: SeatKind;
  readonly allowed: () => boolean;
  readonly end: () => void;
}

/** How often lasting connections are checked against the tokens in force. */
const REVIEW_MS = 1000;

/** The connections that outlast their request. It bounds them, and ends those whose token is no longer good. */
export class Seats implements Disposable {
  readonly #taken = new Set<Seat>();
  readonly #review = setInterval(() => this.#endWhere((seat) => !seat.allowed()), REVIEW_MS).unref();
  readonly #limit: (kind: SeatKind) => number;

  constructor(limit: (kind: SeatKind) => number) {
    this.#limit = limit;
  }

  count(kind: SeatKind): number {
    return [...this.#taken].filter((seat) => seat.kind === kind).length;
  }

  /** Refuses with 503 if there is no room. Call the result when the connection has ended. */
  take(seat: Seat): () => void {
    const limit = this.#limit(seat.kind);
    if (this.count(seat.kind) >= limit) refuse(503, `the server is at its limit of ${limit} ${seat.kind}`);
    this.#taken.add(seat);
    return () => void this.#taken.delete(seat);
  }

  [Symbol.dispose](): void {
    clearInterval(this.#review);
    this.#endWhere(({ kind }) => kind === 'pages');
  }

  #endWhere(test: (seat: Seat) => boolean): void {
    for (const seat of this.#taken) if (test(seat) && this.#taken.delete(seat)) seat.end();
  }
}
