import { refuse } from '../refusal.ts';

export type ConnectionKind = 'viewers' | 'snapshots' | 'pages' | 'publishers';

interface Connection {
  readonly kind: ConnectionKind;
  readonly allowed: () => boolean;
  readonly end: () => void;
}

/** How often lasting connections are checked against the tokens in force. */
const REVIEW_MS = 1000;

/** The connections that outlast their request. It bounds them, and ends those whose token is no longer good. */
export class Connections implements Disposable {
  readonly #open = new Set<Connection>();
  readonly #review = setInterval(() => this.review(), REVIEW_MS).unref();
  readonly #limit: (kind: ConnectionKind) => number;

  constructor(limit: (kind: ConnectionKind) => number) {
    this.#limit = limit;
  }

  count(kind: ConnectionKind): number {
    return [...this.#open].filter((connection) => connection.kind === kind).length;
  }

  /** Refuses with 503 if there is no room. Call the result when the connection has ended. */
  add(connection: Connection): () => void {
    const limit = this.#limit(connection.kind);
    if (this.count(connection.kind) >= limit) refuse(503, `the server is at its limit of ${limit} ${connection.kind}`);
    this.#open.add(connection);
    return () => void this.#open.delete(connection);
  }

  /** Ends the connections whose token is no longer good. */
  review(): void {
    this.#endWhere((connection) => !connection.allowed());
  }

  [Symbol.dispose](): void {
    clearInterval(this.#review);
    this.#endWhere(({ kind }) => kind === 'pages');
  }

  #endWhere(test: (connection: Connection) => boolean): void {
    for (const connection of this.#open) if (test(connection) && this.#open.delete(connection)) connection.end();
  }
}
