import { type Signal, signal } from '@preact/signals';

export const storageKey = (name: string): string => `imenhance.${name}`;

/** A signal that this browser keeps. A frame in another site's page may have no storage, and then it just forgets. */
export function remembered<Value extends string>(name: string, initial: Value): Signal<Value> {
  const key = storageKey(name);
  const kept = signal(initial);
  try {
    kept.value = (localStorage.getItem(key) as Value | null) ?? initial;
    kept.subscribe((value) => (value === initial ? localStorage.removeItem(key) : localStorage.setItem(key, value)));
  } catch {}
  return kept;
}
