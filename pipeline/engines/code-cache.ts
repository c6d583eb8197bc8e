/** Enough for every preset on a mixed folder of files. */
const MOST_ENTRIES = 64;

/** Remembers what `compile` made of each source, and forgets the least recently used. */
export function cacheCompiled<Compiled>(compile: (source: string) => Compiled): (source: string) => Compiled {
  const cache = new Map<string, Compiled>();
  return (source) => {
    const compiled = cache.get(source) ?? compile(source);
    cache.delete(source);
    cache.set(source, compiled);
    if (cache.size > MOST_ENTRIES) cache.delete(cache.keys().next().value!);
    return compiled;
  };
}
