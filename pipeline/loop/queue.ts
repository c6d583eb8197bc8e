/** A bounded queue from one producer to one consumer. */
export class Queue<T> implements AsyncIterable<T> {
  readonly #items: T[] = [];
  readonly #capacity: number;
  #ended = false;
  #waiting: (() => void)[] = [];

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  get ended(): boolean {
    return this.#ended;
  }

  /** Resolves when there is room, or the queue has ended. */
  async room(): Promise<void> {
    while (this.#items.length >= this.#capacity && !this.#ended) await this.#change();
  }

  /** Adds an item. In a full queue it takes the place of the oldest, which is returned. */
  push(item: T): T | undefined {
    this.#items.push(item);
    this.#notify();
    return this.#items.length > this.#capacity ? this.#items.shift() : undefined;
  }

  /** The oldest item, or undefined once the queue has ended and is empty. */
  async shift(): Promise<T | undefined> {
    while (this.#items.length === 0 && !this.#ended) await this.#change();
    this.#notify();
    return this.#items.shift();
  }

  /** Wakes both sides. The consumer still gets what is queued. */
  end(): void {
    this.#ended = true;
    this.#notify();
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<T> {
    for (let item = await this.shift(); item !== undefined; item = await this.shift()) yield item;
  }

  #change(): Promise<void> {
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  #notify(): void {
    for (const wake of this.#waiting.splice(0)) wake();
  }
}
