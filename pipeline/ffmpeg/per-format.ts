/** Holds a codec or filter graph, which works for one format alone, and builds another when the format changes. */
export class PerFormat<Built extends Disposable> implements Disposable {
  #current?: { readonly format: string; readonly built: Built };

  /** `format` is text that differs whenever `build` would. What was built before is disposed of. One call at a time. */
  async get(format: string, build: () => Built | Promise<Built>): Promise<Built> {
    if (this.isStale(format)) this[Symbol.dispose]();
    return (this.#current ??= { format, built: await build() }).built;
  }

  isStale(format: string): boolean {
    return format !== this.#current?.format;
  }

  /** Hands over what was built, so that the caller can drain it. */
  take(): Built | undefined {
    const built = this.#current?.built;
    this.#current = undefined;
    return built;
  }

  [Symbol.dispose](): void {
    this.take()?.[Symbol.dispose]();
  }
}
