/*
 * Carries a still's colour profile, EXIF and print density to its result. The EXIF is first made true of the result.
 * What an encoder takes from the frame is attached to that; the rest is spliced into the encoded file, by its format.
 */
import { AV_FRAME_DATA_EXIF, AV_FRAME_DATA_ICC_PROFILE } from 'node-av/constants';
import type { Size } from '../../frame/format.ts';
import type { AvFrame } from '../../ffmpeg/ffmpeg.ts';
import { afterJfif } from './still-parts.ts';
import { TIFF_ENTRY_BYTES, TIFF_TYPE, TiffDirectory } from './tiff-directory.ts';

export interface StillMetadata {
  readonly profile?: Buffer;
  /** A TIFF structure. */
  readonly exif?: Buffer;
  /** The print density, in dots an inch. */
  readonly dpi?: number;
}

const JPEG_SEGMENT_BYTES = 0xffff;
/** In a JPEG that starts with a JFIF segment: a unit, then the density across and down. */
const JFIF_DENSITY_AT = 13;
const JFIF_INCHES = 1;
const TAG = {
  orientation: 274,
  thumbnail: 513,
  thumbnailBytes: 514,
  cameraDirectory: 34665,
  profile: 34675,
  width: 40962,
  height: 40963,
};

export function readStillMetadata(frame: AvFrame): StillMetadata {
  const copy = (data: Buffer | null): Buffer | undefined => (data ? Buffer.from(data) : undefined);
  return {
    profile: copy(frame.getSideData(AV_FRAME_DATA_ICC_PROFILE)),
    exif: copy(frame.getSideData(AV_FRAME_DATA_EXIF)),
  };
}

/** Whether a still's EXIF says more than how its pixels are laid out, which every TIFF's does. */
export function describesScene(frame: AvFrame): boolean {
  using metadata = frame.getMetadata();
  return Object.keys(metadata.getAll()).some((key) => /Make|Model|Date|GPS|Artist|Copyright|Description/.test(key));
}

/** Whether a profile describes pictures of this kind. A CMYK profile does not outlive decoding. */
export function profileFits(profile: Buffer, grey: boolean): boolean {
  return profile.toString('latin1', 16, 20) === (grey ? 'GRAY' : 'RGB ');
}

/** A copy of the input's EXIF that is true of the result: upright, of its size, and without the old thumbnail. */
export function updateExif(original: Buffer, { width, height }: Size): Buffer {
  const exif = Buffer.from(original);
  const main = TiffDirectory.read(exif);
  if (!main) return exif;
  main.set(TAG.orientation, 1);
  const camera = TiffDirectory.read(exif, main.get(TAG.cameraDirectory) ?? 0);
  camera?.set(TAG.width, width);
  camera?.set(TAG.height, height);
  // Its bytes go too, since they show whatever the chain has cropped away.
  const preview = TiffDirectory.read(exif, main.next);
  const thumbnail = exif.subarray(preview?.get(TAG.thumbnail) ?? exif.length);
  if (thumbnail[0] === 0xff && thumbnail[1] === 0xd8) thumbnail.subarray(0, preview!.get(TAG.thumbnailBytes)).fill(0);
  main.next = 0;
  return exif;
}

/** FFmpeg's PNG encoder writes the profile and the EXIF from the frame, and its JPEG encoder the profile. */
export function attachStillMetadata(frame: AvFrame, { profile, exif }: StillMetadata): void {
  if (profile) profile.copy(frame.newSideData(AV_FRAME_DATA_ICC_PROFILE, profile.length));
  if (exif) exif.copy(frame.newSideData(AV_FRAME_DATA_EXIF, exif.length));
}

export function holdsExif(format: string, exif: Buffer): boolean {
  return format !== 'tiff' && (format !== 'jpg' || exif.length + 8 <= JPEG_SEGMENT_BYTES);
}

/** Adds to an encoded still what its encoder leaves out. */
export function embedStillMetadata(format: string, file: Buffer, size: Size, metadata: StillMetadata): Buffer {
  if (format === 'jpg') return withJpegSegments(file, metadata);
  if (format === 'tiff' && metadata.profile) return withTiffProfile(file, metadata.profile);
  if (format === 'webp' && (metadata.profile || metadata.exif)) return withWebpChunks(file, size, metadata);
  return file;
}

function withJpegSegments(file: Buffer, { exif, dpi }: StillMetadata): Buffer {
  const at = afterJfif(file);
  if (dpi && at > JFIF_DENSITY_AT)
    file.writeUInt16BE(dpi, file.writeUInt16BE(dpi, file.writeUInt8(JFIF_INCHES, JFIF_DENSITY_AT)));
  if (!exif) return file;
  const header = Buffer.from('\xff\xe1\0\0Exif\0\0', 'latin1');
  header.writeUInt16BE(exif.length + 8, 2);
  return Buffer.concat([file.subarray(0, at), header, exif, file.subarray(at)]);
}

/** Appends the profile, and a copy of the directory with one more entry. FFmpeg writes little-endian TIFF. */
function withTiffProfile(file: Buffer, profile: Buffer): Buffer {
  const [body, data] = [padToEven(file), padToEven(profile)];
  const entry = Buffer.alloc(TIFF_ENTRY_BYTES);
  entry.writeUInt16LE(TAG.profile, 0);
  entry.writeUInt16LE(TIFF_TYPE.bytes, 2);
  entry.writeUInt32LE(profile.length, 4);
  entry.writeUInt32LE(body.length, 8);
  const { entries } = TiffDirectory.read(file)!;
  const [count, noNextPage] = [Buffer.alloc(2), Buffer.alloc(4)];
  count.writeUInt16LE(entries.length / TIFF_ENTRY_BYTES + 1);
  const result = Buffer.concat([body, data, count, entries, entry, noNextPage]);
  result.writeUInt32LE(body.length + data.length, 4);
  return result;
}

/** The extended layout of the WebP container: VP8X, ICCP, the picture, EXIF. */
function withWebpChunks(file: Buffer, { width, height }: Size, { profile, exif }: StillMetadata): Buffer {
  const extended = file.toString('latin1', 12, 16) === 'VP8X';
  const header = Buffer.alloc(10);
  header[0] = (extended ? file[20] : 0) | (profile ? 0x20 : 0) | (exif ? 0x08 : 0);
  header.writeUIntLE(height - 1, header.writeUIntLE(width - 1, 4, 3), 3);
  const chunks = [
    Buffer.from('WEBP'),
    riffChunk('VP8X', header),
    ...(profile ? [riffChunk('ICCP', profile)] : []),
    file.subarray(extended ? 30 : 12),
    ...(exif ? [riffChunk('EXIF', exif)] : []),
  ];
  return riffChunk('RIFF', Buffer.concat(chunks));
}

function riffChunk(type: string, body: Buffer): Buffer {
  const header = Buffer.from(`${type}\0\0\0\0`);
  header.writeUInt32LE(body.length, 4);
  return Buffer.concat([header, padToEven(body)]);
}

function padToEven(bytes: Buffer): Buffer {
  return Buffer.concat([bytes], bytes.length + (bytes.length % 2));
}
