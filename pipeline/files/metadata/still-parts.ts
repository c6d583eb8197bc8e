/* Walks a JPEG's segments, a PNG's chunks or a TIFF's tags for what FFmpeg's decoders do not pass on, or not whole. */
import { crc32 } from 'node:zlib';
import type { FormatName } from '../write/formats.ts';
import { TiffDirectory } from './tiff-directory.ts';

export interface StillParts {
  /** Captions, keywords and the like, as whole segments or chunks that fit a file of the same format. */
  readonly notes?: { readonly format: FormatName; readonly blocks: readonly Buffer[] };
  /** A JPEG's EXIF as it is stored. FFmpeg lays it out anew, which breaks the offsets in a camera's own notes. */
  readonly exif?: Buffer;
  /** The print density in dots an inch, if it is the same across and down. */
  readonly dpi?: number;
  /** Names of what no result gets. */
  readonly lost: readonly string[];
  readonly cutShort?: boolean;
}

const [APP0, APP1, APP13, COMMENT, START_OF_SCAN] = [0xe0, 0xe1, 0xed, 0xfe, 0xda];
const END_OF_IMAGE = Buffer.of(0xff, 0xd9);
/** Cameras pad a JPEG with a little. More is a motion clip, a gain map or a preview. */
const PADDING_BYTES = 4096;
/** A PNG chunk's length, type and checksum. */
const PNG_FRAMING_BYTES = 12;
/** The signature and the IHDR chunk. */
const PNG_HEADER_BYTES = 33;
const TIFF_TAG = { across: 282, down: 283, unit: 296, geoKeys: 34735 };
/** For each format's codes of a unit of length, how many make an inch. Other codes give an aspect and no density. */
const UNITS_AN_INCH: Record<'jpg' | 'png' | 'tiff', Record<number, number>> = {
  jpg: { 1: 1, 2: 2.54 },
  png: { 1: 0.0254 },
  tiff: { 2: 1, 3: 2.54 },
};

export function readStillParts(file: Buffer): StillParts {
  if (file[0] === 0xff && file[1] === 0xd8) return jpegParts(file);
  if (file.toString('latin1', 1, 4) === 'PNG') return pngParts(file);
  const tags = TiffDirectory.read(file);
  const lost = [
    ...(file.includes('<x:xmpmeta') ? ['the XMP metadata'] : []),
    ...(tags?.get(TIFF_TAG.geoKeys) ? ['the GeoTIFF coordinates'] : []),
    ...(tags?.next ? ['every page after the first'] : []),
  ];
  const unit = UNITS_AN_INCH.tiff[tags?.get(TIFF_TAG.unit) ?? 2];
  return { lost, dpi: toDpi(tags?.get(TIFF_TAG.across), tags?.get(TIFF_TAG.down), unit) };
}

/** The file with the notes of another of its format. They go before the pixels, where every reader looks. */
export function withNotes(file: Buffer, { format, blocks }: NonNullable<StillParts['notes']>): Buffer {
  const at = format === 'png' ? PNG_HEADER_BYTES : afterJfif(file);
  return Buffer.concat([file.subarray(0, at), ...blocks, file.subarray(at)]);
}

/** Where segments can be put into a JPEG. */
export function afterJfif(file: Buffer): number {
  return file[3] === APP0 ? 4 + file.readUInt16BE(4) : 2;
}

function toDpi(across = 0, down = 0, unitsAnInch = 0): number | undefined {
  const dpi = Math.round(across * unitsAnInch);
  return across === down && dpi >= 1 && dpi <= 0xffff ? dpi : undefined;
}

function jpegParts(file: Buffer): StillParts {
  const blocks: Buffer[] = [];
  let exif: Buffer | undefined;
  let dpi: number | undefined;
  let at = 2;
  while (at + 4 <= file.length && file[at] === 0xff && file[at + 1] !== START_OF_SCAN) {
    const segment = file.subarray(at, at + (file[at + 1] === 0xff ? 1 : 2 + file.readUInt16BE(at + 2)));
    const [marker, start] = [segment[1], segment.toString('latin1', 4, 24)];
    if (marker === APP1 && start.startsWith('Exif\0')) exif ??= segment.subarray(10);
    else if (marker === APP1 && /^(http:\/\/ns\.adobe|XMP\0)/.test(start)) blocks.push(upright(segment));
    else if (marker === APP13 || (marker === COMMENT && !/^(Lavc|CS=)/.test(start))) blocks.push(segment);
    else if (marker === APP0 && start.startsWith('JFIF\0') && segment.length >= 16) {
      dpi = toDpi(segment.readUInt16BE(12), segment.readUInt16BE(14), UNITS_AN_INCH.jpg[segment[11]]);
    }
    at += segment.length;
  }
  const end = file.indexOf(END_OF_IMAGE, at);
  const lost =
    end >= 0 && file.length - end > PADDING_BYTES ? ['the data after the picture (a clip or a gain map)'] : [];
  return { notes: { format: 'jpg', blocks }, exif, dpi, lost, cutShort: end < 0 };
}

/** XMP may repeat the orientation, which has been applied. */
function upright(xmp: Buffer): Buffer {
  return Buffer.from(xmp.toString('latin1').replace(/(?<=tiff:Orientation(?:=["']|>))\d/, '1'), 'latin1');
}

function pngParts(file: Buffer): StillParts {
  const blocks: Buffer[] = [];
  let dpi: number | undefined;
  for (let at = 8; at + PNG_FRAMING_BYTES <= file.length;) {
    const end = at + PNG_FRAMING_BYTES + file.readUInt32BE(at);
    if (end > file.length) break;
    const [chunk, type] = [file.subarray(at, end), file.toString('latin1', at + 4, at + 8)];
    if (/^(tEXt|zTXt|iTXt)$/.test(type)) {
      const text = upright(chunk);
      text.writeUInt32BE(crc32(text.subarray(4, -4)), text.length - 4);
      blocks.push(text);
    } else if (type === 'pHYs' && chunk.length > 16) {
      dpi = toDpi(chunk.readUInt32BE(8), chunk.readUInt32BE(12), UNITS_AN_INCH.png[chunk[16]]);
    }
    at = end;
  }
  return { notes: { format: 'png', blocks }, dpi, lost: [] };
}
