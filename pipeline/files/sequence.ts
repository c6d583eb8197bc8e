import { readdir } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';

/** Numbered stills, named like `frames/%04d.png`. Only the last part of the path holds the number. */
export interface Sequence {
  path(index: number): string;
  /** The files that exist, in the order of their numbers. Gaps are allowed. */
  list(): Promise<string[]>;
}

export function parseSequence(pattern: string): Sequence | undefined {
  const match = /^(.*)%(?:0(\d))?d(.*)$/s.exec(basename(pattern));
  if (!match) return undefined;
  const [, before, digits = '1', after] = match;
  const name = (index: number): string => `${before}${String(index).padStart(Number(digits), '0')}${after}`;
  const path = (index: number): string => join(dirname(pattern), name(index));
  return {
    path,
    async list() {
      const names = await readdir(dirname(pattern)).catch((): string[] => []);
      const numbers = names.flatMap((candidate) => {
        const index = Number(candidate.slice(before.length, candidate.length - after.length));
        return Number.isInteger(index) && index >= 0 && name(index) === candidate ? [index] : [];
      });
      return numbers.sort((a, b) => a - b).map(path);
    },
  };
}
