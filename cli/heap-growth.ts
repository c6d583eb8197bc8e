import { setFlagsFromString } from 'node:v8';

/**
 * For a run of many files. V8 counts each file's new frames against its small heap, and would run a full collection
 * every fourth photo. A thread that starts after any flag has changed cannot use Node's cached code and takes 30 ms
 * longer, so call this once the engine has started.
 */
export function letHeapGrow(): void {
  setFlagsFromString('--heap-growing-percent=500');
}
