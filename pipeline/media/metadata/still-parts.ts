/* What a picture file holds that FFmpeg's decoders do not pass on. */
import type { FormatName } from '../writing/formats.ts';

export interface StillParts {
  /** Captions, keywords and the like, as whole segments or chunks that fit a file of the same format. */
  readonly notes?: { readonly format: FormatName; readonly blocks: readonly Buffer[] };
  /** Names of what no output gets. */
  readonly lost: readonly string[];
  readonly cutShort?: boolean;
}

const [APP1, APP13, COMMENT, START_OF_SCAN] = [0xe1, 0xed, 0xfe, 0xda];
const END_OF_IMAGE = Buffer.of(0xff, 0xd9);
/** Cameras pad a JPEG with a little. More is a motion clip, a gain map or a preview. */
const PADDING_BYTES = 4096;
const PNG_END_BYTES = 12;
export const TIFF_TAG_BYTES = 12;

export function readStillParts(file: Buffer): StillParts {
  if (file[0] === 0xff && file[1] === 0xd8) return jpegParts(file);
  if (file.toString('latin1', 1, 4) === 'PNG') return pngParts(file);
  const lost = file.includes('<x:xmpmeta') ? ['the XMP metadata'] : [];
  return { lost: hasMoreTiffPages(file) ? [...lost, 'every page after the first'] : lost };
}

/** The file with the notes of another of its format. */
export function withNotes(file: Buffer, { format, blocks }: NonNullable<StillParts['notes']>): Buffer {
  const at = format === 'png' ? file.length - PNG_END_BYTES : afterJfif(file);
  return Buffer.concat([file.subarray(0, at), ...blocks, file.subarray(at)]);
}

/** Where segments can be put into a JPEG. */
export function afterJfif(file: Buffer): number {
  return file[3] === 0xe0 ? 4 + file.readUInt16BE(4) : 2;
}

function jpegParts(file: Buffer): StillParts {
  const blocks: Buffer[] = [];
  let at = 2;
  while (at + 4 <= file.length && file[at] === 0xff && file[at + 1] !== START_OF_SCAN) {
    const segment = file.subarray(at, at + (file[at + 1] === 0xff ? 1 : 2 + file.readUInt16BE(at + 2)));
    const start = segment.toString('latin1', 4, 24);
    if (segment[1] === APP1 && start === 'http://ns.adobe.com/') blocks.push(upright(segment));
    else if (segment[1] === APP13 || (segment[1] === COMMENT && !/^(Lavc|CS=)/.test(start))) blocks.push(segment);
    at += segment.length;
  }
  const end = file.indexOf(END_OF_IMAGE, at);
  const lost =
    end >= 0 && file.length - end > PADDING_BYTES ? ['the data after the picture (a clip or a gain map)'] : [];
  return { notes: { format: 'jpg', blocks }, lost, cutShort: end < 0 };
}

/** XMP may repeat the orientation, which has been applied. */
function upright(xmp: Buffer): Buffer {
  return Buffer.from(xmp.toString('latin1').replace(/(?<=tiff:Orientation(?:=["']|>))\d/, '1'), 'latin1');
}

function pngParts(file: Buffer): StillParts {
  const blocks: Buffer[] = [];
  for (let at = 8; at + PNG_END_BYTES <= file.length;) {
    const end = at + PNG_END_BYTES + file.readUInt32BE(at);
    if (end <= file.length && /^(tEXt|zTXt|iTXt)$/.test(file.toString('latin1', at + 4, at + 8))) {
      blocks.push(file.subarray(at, end));
    }
    at = end;
  }
  return { notes: { format: 'png', blocks }, lost: [] };
}

function hasMoreTiffPages(file: Buffer): boolean {
  const order = file.toString('latin1', 0, 4);
  if (order !== 'II*\0' && order !== 'MM\0*') return false;
  const read = (at: number, bytes: number): number =>
    at + bytes > file.length ? 0 : order[0] === 'I' ? file.readUIntLE(at, bytes) : file.readUIntBE(at, bytes);
  const page = read(4, 4);
  return read(page + 2 + TIFF_TAG_BYTES * read(page, 2), 4) !== 0;
}
