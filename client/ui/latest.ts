/**
 * Runs `work` for one value at a time. Of the values that come meanwhile only the last is kept, so a slider never
 * builds a queue. `work` must not reject.
 */
export function latestOnly<Value>(work: (value: Value) => Promise<void>): (value: Value) => void {
  let waiting: [Value] | undefined;
  let running = false;
  return async (value) => {
    waiting = [value];
    if (running) return;
    running = true;
    while (waiting) {
      const [next] = waiting;
      waiting = undefined;
      await work(next);
    }
    running = false;
  };
}
