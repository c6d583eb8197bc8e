import { type Signal, useSignal } from '@preact/signals';
import { useEffect, useRef } from 'preact/hooks';
import { api } from './api.ts';
import { attended } from './visibility.ts';

export interface Polled<Result> {
  readonly data?: Result;
  readonly error?: Error;
  /** Asks again now, and discards any answer that is on its way. */
  refresh(): void;
}

/** Follows a resource that the control channel does not cover. `interval` gives the milliseconds until the next look. */
export function usePolled<Result>(path: string, interval: (data: Result) => number): Polled<Result> {
  const state: Signal<Omit<Polled<Result>, 'refresh'>> = useSignal({});
  const round = useSignal(0);
  const next = useRef(interval);
  next.current = interval;
  useEffect(() => {
    if (!attended.value) return;
    let stopped = false;
    let timer: ReturnType<typeof setTimeout> | undefined;
    const look = async (): Promise<void> => {
      const result = await api<Result>('GET', path).then(
        (data): typeof state.value => ({ data }),
        (error: Error) => ({ error, data: undefined }),
      );
      if (stopped) return;
      state.value = result;
      if (result.data) timer = setTimeout(look, next.current(result.data));
    };
    void look();
    return () => {
      stopped = true;
      clearTimeout(timer);
    };
  }, [path, attended.value, round.value]);
  return { ...state.value, refresh: () => round.value++ };
}
