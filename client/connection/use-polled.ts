import { type Signal, useSignal } from '@preact/signals';
import { useEffect, useRef } from 'preact/hooks';
import { api, type ApiError } from './api.ts';
import { attended } from './visibility.ts';

const RETRY_MS = 1500;

interface Polled<Result> {
  /** The last answer. It stays through a fault that may pass. */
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
      try {
        const data = await api<Result>('GET', path);
        if (stopped) return;
        state.value = { data };
        timer = setTimeout(look, next.current(data));
      } catch (error) {
        if (stopped) return;
        const { passing } = error as ApiError;
        state.value = { error: error as Error, data: passing ? state.value.data : undefined };
        if (passing) timer = setTimeout(look, RETRY_MS);
      }
    };
    void look();
    return () => {
      stopped = true;
      clearTimeout(timer);
    };
  }, [path, attended.value, round.value]);
  return { ...state.value, refresh: () => round.value++ };
}
