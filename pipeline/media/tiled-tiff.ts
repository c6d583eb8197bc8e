/*
 * FFmpeg decodes a tiled TIFF as black, with no error. A tile is coded exactly as a strip is, so the file is relabelled
 * as one column of tiles, which FFmpeg decodes, and its filters then put the tiles in their places.
 */
import { checkSize } from '../frame/format.ts';
import { InputError } from '../input-error.ts';
import type { AvFrame } from './ffmpeg.ts';
import { FilterGraph } from './filter-graph.ts';
import { TIFF_TAG_BYTES } from './metadata/still-parts.ts';

const TAG = {
  width: 256,
  height: 257,
  compression: 259,
  tileWidth: 322,
  tileHeight: 323,
  tileOffsets: 324,
  tileBytes: 325,
  dng: 50706,
};
const STRIP_TAG = { offsets: 273, rows: 278, bytes: 279 };
/** The start of the private range, whose tags decoders pass over. */
const IGNORED_TAG = 65000;
const JPEG_COMPRESSIONS = [6, 7];
const [SHORT, LONG] = [3, 4];

export interface StackedTiles {
  readonly file: Buffer;
  /** Makes the picture from the decoded column. */
  readonly filters: string;
}

/** Undefined for any file but a tiled TIFF. FFmpeg reads the tiles of a DNG itself. */
export function stackTiles(original: Buffer): StackedTiles | undefined {
  if (original.length < 8) return undefined;
  const order = original[0] === 0x49 ? 'LE' : 'BE';
  const page = original[`readUInt32${order}`](4);
  const count = page + 2 <= original.length ? original[`readUInt16${order}`](page) : 0;
  if (count === 0 || page + 2 + count * TIFF_TAG_BYTES > original.length) return undefined;
  const entries = Array.from({ length: count }, (_, i) =>
    Buffer.copyBytesFrom(original, page + 2 + i * TIFF_TAG_BYTES, TIFF_TAG_BYTES),
  );
  const tagOf = (entry: Buffer): number => entry[`readUInt16${order}`](0);
  const tags = new Map(entries.map((entry) => [tagOf(entry), entry]));
  const numberOf = (tag: number): number => {
    const entry = tags.get(tag);
    return entry?.[`readUInt${order}`](8, entry[`readUInt16${order}`](2) === SHORT ? 2 : 4) ?? 0;
  };
  if (tags.has(TAG.dng)) return undefined;
  // FFmpeg gives black for these too.
  if (JPEG_COMPRESSIONS.includes(numberOf(TAG.compression)))
    throw new InputError('a TIFF with JPEG compression cannot be decoded');
  if (!tags.has(TAG.tileOffsets)) return undefined;

  const [width, height, tileWidth, tileHeight] = [TAG.width, TAG.height, TAG.tileWidth, TAG.tileHeight].map(numberOf);
  checkSize({ width, height });
  const [columns, rows] = [Math.ceil(width / tileWidth), Math.ceil(height / tileHeight)];
  if (!(columns * rows * tileHeight < 2 ** 31)) throw new InputError('the size of its tiles is missing or damaged');

  const set = (tag: number, number: number): void => {
    tags.get(tag)![`writeUInt16${order}`](LONG, 2);
    tags.get(tag)![`writeUInt32${order}`](number, 8);
  };
  set(TAG.width, tileWidth);
  set(TAG.height, columns * rows * tileHeight);
  const renamed = [
    [TAG.tileOffsets, STRIP_TAG.offsets],
    [TAG.tileHeight, STRIP_TAG.rows],
    [TAG.tileBytes, STRIP_TAG.bytes],
    ...[TAG.tileWidth, ...Object.values(STRIP_TAG)].map((tag, i) => [tag, IGNORED_TAG + i]),
  ];
  for (const [from, to] of renamed) tags.get(from)?.[`writeUInt16${order}`](to, 0);

  const file = Buffer.from(original);
  Buffer.concat(entries.sort((a, b) => tagOf(a) - tagOf(b))).copy(file, page + 2);
  return { file, filters: `untile=1x${columns * rows},tile=${columns}x${rows},crop=${width}:${height}:0:0:exact=1` };
}

/** Frees the column. Its time must be stamped already. */
export async function placeTiles(column: AvFrame, { filters }: StackedTiles): Promise<AvFrame> {
  using stacked = column;
  const { pts, duration, timeBase } = stacked;
  using graph = new FilterGraph(filters, [stacked], timeBase);
  const [picture] = [...(await graph.run([stacked])), ...(await graph.run(null))];
  return Object.assign(picture, { pts, duration });
}
