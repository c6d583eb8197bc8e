/* What `process` and `worker` share when they work on many files at once. */
import { InvalidArgumentError } from 'commander';
import { setFlagsFromString } from 'node:v8';

export function parseJobs(text: string): number {
  if (!/^[1-9]\d{0,2}$/.test(text)) throw new InvalidArgumentError('It must be a whole number from 1 to 999.');
  return Number(text);
}

/** V8 counts each file's new frames against its small heap, and would run a full collection every fourth photo. */
export function collectLessOften(): void {
  setFlagsFromString('--heap-growing-percent=500');
}
