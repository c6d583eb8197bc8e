/*
 * FFmpeg decodes some kinds of TIFF wrongly, with no error, so each file's tags are read first. Tiles are relabelled as
 * strips before decoding. Signed samples, premultiplied alpha and full-range YCbCr are put right after it. The rest are refused.
 */
import { AVALPHA_MODE_PREMULTIPLIED, AVCOL_RANGE_JPEG } from 'node-av/constants';
import { checkSize } from '../../frame/format.ts';
import { InputError } from '../../input-error.ts';
import type { AvFrame } from '../../ffmpeg/ffmpeg.ts';
import { FilterGraph } from '../../ffmpeg/filter-graph.ts';
import { TiffDirectory } from '../metadata/tiff-directory.ts';
import { pixelFormatName } from '../../ffmpeg/pixel-formats.ts';

const TAG = {
  width: 256,
  height: 257,
  bits: 258,
  compression: 259,
  colourModel: 262,
  stripOffsets: 273,
  stripRows: 278,
  stripBytes: 279,
  tileWidth: 322,
  tileHeight: 323,
  tileOffsets: 324,
  tileBytes: 325,
  extraSamples: 338,
  sampleFormat: 339,
  blackAndWhite: 532,
  dng: 50706,
};
/** The start of the private range, whose tags decoders pass over. */
const IGNORED_TAG = 65000;
const TILES_AS_STRIPS = new Map([
  [TAG.tileOffsets, TAG.stripOffsets],
  [TAG.tileHeight, TAG.stripRows],
  [TAG.tileBytes, TAG.stripBytes],
  ...[TAG.tileWidth, TAG.stripOffsets, TAG.stripRows, TAG.stripBytes].map((tag, i) => [tag, IGNORED_TAG + i] as const),
]);
const REFUSED_COMPRESSIONS: Record<number, string> = { 6: 'JPEG', 7: 'JPEG', 50000: 'Zstandard', 50001: 'WebP' };
const COLOUR_MODEL = { grey: [0, 1], yCbCr: 6, lab: [8, 9, 10] };
const [SIGNED_SAMPLES, PREMULTIPLIED_ALPHA] = [2, 1];

export interface TiffRepair {
  /** What to decode in place of the file. */
  readonly file?: Buffer;
  /** Makes the picture from the decoded frame, which it takes. The frame's time must be stamped already. */
  apply(frame: AvFrame): Promise<AvFrame>;
}

/** Undefined for a file with no directory, and for a DNG, which FFmpeg reads by rules of its own. */
export function planTiffRepair(original: Buffer): TiffRepair | undefined {
  if (/^(II\+\0|MM\0\+)$/.test(original.toString('latin1', 0, 4))) throw new InputError('a BigTIFF cannot be decoded');
  const tags = TiffDirectory.read(original);
  if (!tags || tags.get(TAG.dng) !== undefined) return undefined;
  const fault = undecodable(tags);
  if (fault) throw new InputError(`a TIFF with ${fault} cannot be decoded`);
  const tiles = tags.get(TAG.tileOffsets) === undefined ? undefined : stackTiles(original);
  return {
    file: tiles?.file,
    async apply(frame) {
      if (tags.get(TAG.sampleFormat) === SIGNED_SAMPLES) makeUnsigned(frame);
      if (tags.get(TAG.extraSamples) === PREMULTIPLIED_ALPHA) frame.alphaMode = AVALPHA_MODE_PREMULTIPLIED;
      const isFullRange = tags.get(TAG.colourModel) === COLOUR_MODEL.yCbCr && !tags.get(TAG.blackAndWhite);
      if (isFullRange) frame.colorRange = AVCOL_RANGE_JPEG;
      return tiles ? placeTiles(frame, tiles.filters) : frame;
    },
  };
}

function undecodable(tags: TiffDirectory): string | undefined {
  const [compression, model, bits] = [TAG.compression, TAG.colourModel, TAG.bits].map((tag) => tags.get(tag) ?? 1);
  if (compression in REFUSED_COMPRESSIONS) return `${REFUSED_COMPRESSIONS[compression]} compression`;
  if (COLOUR_MODEL.lab.includes(model)) return 'Lab colour';
  return COLOUR_MODEL.grey.includes(model) && bits > 16 ? `${bits}-bit grey` : undefined;
}

/** Flipping the sign bit puts the lowest value at black and the highest at white. */
function makeUnsigned(frame: AvFrame): void {
  const order = /[lb]e$/.exec(pixelFormatName(frame.format))?.[0];
  for (const plane of frame.data!) {
    for (let at = order === 'le' ? 1 : 0; at < plane.length; at += order ? 2 : 1) plane[at] ^= 0x80;
  }
}

/**
 * FFmpeg leaves a tiled picture black. A tile is coded exactly as a strip is, so a copy of the file is relabelled as
 * one column of tiles, and `filters` put the decoded tiles in their places.
 */
function stackTiles(original: Buffer): { file: Buffer; filters: string } {
  const file = Buffer.from(original);
  const tags = TiffDirectory.read(file)!;
  const sizes = [TAG.width, TAG.height, TAG.tileWidth, TAG.tileHeight];
  const [width, height, tileWidth, tileHeight] = sizes.map((tag) => tags.get(tag) ?? 0);
  checkSize({ width, height });
  const [columns, rows] = [Math.ceil(width / tileWidth), Math.ceil(height / tileHeight)];
  if (!(columns * rows * tileHeight < 2 ** 31)) throw new InputError('the size of its tiles is missing or damaged');
  tags.set(TAG.width, tileWidth);
  tags.set(TAG.height, columns * rows * tileHeight);
  tags.rename(TILES_AS_STRIPS);
  return { file, filters: `untile=1x${columns * rows},tile=${columns}x${rows},crop=${width}:${height}:0:0:exact=1` };
}

async function placeTiles(column: AvFrame, filters: string): Promise<AvFrame> {
  using stacked = column;
  const { pts, duration, timeBase } = stacked;
  using graph = new FilterGraph(filters, [stacked], timeBase);
  const [picture] = [...(await graph.run([stacked])), ...(await graph.run(null))];
  return Object.assign(picture, { pts, duration });
}
