import { readFileSync, statSync } from 'node:fs';
import { getSystemErrorMap } from 'node:util';
import { LRUCache } from 'lru-cache';
import { InputError } from '../input-error.ts';

const LARGEST = { 1: 65536, 3: 129 } as const;
/** A table of the largest size, written with many digits. */
const MOST_BYTES = 96 * 2 ** 20;

/** A colour look-up table in the .cube format. */
export interface Cube {
  readonly dimensions: 1 | 3;
  /** Entries along each dimension. */
  readonly size: number;
  /** For each channel, the inputs of the first and last entry. */
  readonly low: readonly number[];
  readonly high: readonly number[];
  /** For each channel, its entries. In three dimensions red changes fastest. */
  readonly channels: readonly Float32Array[];
}

/** Throws an `InputError` that names the line, and never quotes the text: a path may come from the network. */
export function parseCube(text: string): Cube {
  let shape: Pick<Cube, 'dimensions' | 'size'> | undefined;
  let [low, high] = [
    [0, 0, 0],
    [1, 1, 1],
  ];
  const entries: number[] = [];
  text.split(/\r\n?|\n/).forEach((line, index) => {
    const words = line.replace(/#.*/, '').trim().split(/\s+/);
    const numbers = (from: number, count: number): number[] => {
      const found = words.slice(from).map(Number);
      if (found.length === count && found.every(Number.isFinite)) return found;
      throw new InputError(`line ${index + 1} should have ${count} ${count === 1 ? 'number' : 'numbers'}`);
    };
    const keyword = words[0].toUpperCase();
    if (/^[-+.\d]/.test(keyword)) entries.push(...numbers(0, 3));
    else if (keyword === 'DOMAIN_MIN') low = numbers(1, 3);
    else if (keyword === 'DOMAIN_MAX') high = numbers(1, 3);
    else if (/^LUT_[13]D_INPUT_RANGE$/.test(keyword)) [low, high] = numbers(1, 2).map((end) => [end, end, end]);
    else if (/^LUT_[13]D_SIZE$/.test(keyword)) {
      if (shape)
        throw new InputError(
          `line ${index + 1} starts a second table; a shaper and a cube in one file are not supported`,
        );
      const [dimensions, [size]] = [keyword === 'LUT_1D_SIZE' ? 1 : 3, numbers(1, 1)] as const;
      if (!Number.isInteger(size) || size < 2 || size > LARGEST[dimensions]) {
        throw new InputError(`line ${index + 1}: the size must be 2 to ${LARGEST[dimensions]}`);
      }
      shape = { dimensions, size };
    }
  });
  if (!shape) throw new InputError('it is not a .cube file: it has no LUT_3D_SIZE or LUT_1D_SIZE line');
  const count = shape.size ** shape.dimensions;
  if (entries.length !== 3 * count)
    throw new InputError(`it has ${entries.length / 3} entries where its size calls for ${count}`);
  if (low.some((end, channel) => end >= high[channel]))
    throw new InputError('its domain must end above where it starts');
  const channels = [0, 1, 2].map((channel) =>
    Float32Array.from({ length: count }, (_, entry) => entries[3 * entry + channel]),
  );
  return { ...shape, low, high, channels };
}

const remembered = new LRUCache<string, Cube>({ max: 8 });

/** A chain is planned again at every change of a slider, so a file is read again only when it has changed. */
export function readCube(path: string): Cube {
  try {
    const stats = statSync(path);
    if (!stats.isFile()) throw new InputError('it is not a file');
    if (stats.size > MOST_BYTES) throw new InputError(`it is over ${MOST_BYTES / 2 ** 20} MiB`);
    const key = `${stats.mtimeMs} ${stats.size} ${path}`;
    if (!remembered.has(key)) remembered.set(key, parseCube(readFileSync(path, 'utf8')));
    return remembered.get(key)!;
  } catch (error) {
    const { errno, message } = error as NodeJS.ErrnoException;
    throw new InputError(`lut.file ${path}: ${getSystemErrorMap().get(errno!)?.[1] ?? message}`);
  }
}
