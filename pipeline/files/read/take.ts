/** The first `count` items, which is 1 or more. It does not wait for a further one. */
export async function* take<T>(items: AsyncIterable<T>, count: number): AsyncGenerator<T> {
  for await (const item of items) {
    yield item;
    if (--count === 0) return;
  }
}
