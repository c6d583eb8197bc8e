import { readdir } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { foldName, statIfExists } from './identity.ts';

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
      // The disk may list a name in another case or Unicode form, and only it knows whether that is the same name.
      const [start, end] = [foldName(before).length, foldName(after).length];
      const numbers = new Set<number>();
      for (const listed of names) {
        const folded = foldName(listed);
        const index = Number(folded.slice(start, folded.length - end));
        if (!Number.isInteger(index) || index < 0 || foldName(name(index)) !== folded) continue;
        if (name(index) === listed || (await statIfExists(path(index)))) numbers.add(index);
      }
      return [...numbers].sort((a, b) => a - b).map(path);
    },
  };
}
