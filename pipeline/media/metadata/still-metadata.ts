import { AV_FRAME_DATA_EXIF, AV_FRAME_DATA_ICC_PROFILE } from 'node-av/constants';
import type { Size } from '../../frame/format.ts';
import type { AvFrame } from '../ffmpeg.ts';
import { afterJfif, TIFF_TAG_BYTES } from './still-parts.ts';

export interface StillMetadata {
  readonly profile?: Buffer;
  /** A TIFF structure. FFmpeg has taken the orientation out. */
  readonly exif?: Buffer;
}

const JPEG_SEGMENT_BYTES = 0xffff;
const TIFF_PROFILE_TAG = 34675;

export function readStillMetadata(frame: AvFrame): StillMetadata {
  const copy = (data: Buffer | null): Buffer | undefined => (data ? Buffer.from(data) : undefined);
  return {
    profile: copy(frame.getSideData(AV_FRAME_DATA_ICC_PROFILE)),
    exif: copy(frame.getSideData(AV_FRAME_DATA_EXIF)),
  };
}

/** Whether a picture's EXIF says more than how its pixels are laid out, which every TIFF's does. */
export function describesScene(frame: AvFrame): boolean {
  using metadata = frame.getMetadata();
  return Object.keys(metadata.getAll()).some((key) => /Make|Model|Date|GPS|Artist|Copyright|Description/.test(key));
}

/** Whether a profile describes pictures of this kind. A CMYK profile does not outlive decoding. */
export function profileFits(profile: Buffer, grey: boolean): boolean {
  return profile.toString('latin1', 16, 20) === (grey ? 'GRAY' : 'RGB ');
}

/** FFmpeg's PNG encoder writes both from the frame, and its JPEG encoder the profile. */
export function attachStillMetadata(frame: AvFrame, { profile, exif }: StillMetadata): void {
  if (profile) profile.copy(frame.newSideData(AV_FRAME_DATA_ICC_PROFILE, profile.length));
  if (exif) exif.copy(frame.newSideData(AV_FRAME_DATA_EXIF, exif.length));
}

export function holdsExif(format: string, exif: Buffer): boolean {
  return format !== 'tiff' && (format !== 'jpg' || exif.length + 8 <= JPEG_SEGMENT_BYTES);
}

/** Adds to an encoded picture what its encoder leaves out. */
export function embedStillMetadata(format: string, file: Buffer, size: Size, metadata: StillMetadata): Buffer {
  if (format === 'jpg' && metadata.exif) return withJpegExif(file, metadata.exif);
  if (format === 'tiff' && metadata.profile) return withTiffProfile(file, metadata.profile);
  if (format === 'webp' && (metadata.profile || metadata.exif)) return withWebpChunks(file, size, metadata);
  return file;
}

function withJpegExif(file: Buffer, exif: Buffer): Buffer {
  const header = Buffer.from('\xff\xe1\0\0Exif\0\0', 'latin1');
  header.writeUInt16BE(exif.length + 8, 2);
  const at = afterJfif(file);
  return Buffer.concat([file.subarray(0, at), header, exif, file.subarray(at)]);
}

/** Appends the profile and a copy of the (little-endian) tag list with one more entry. */
function withTiffProfile(file: Buffer, profile: Buffer): Buffer {
  const list = file.readUInt32LE(4);
  const count = file.readUInt16LE(list);
  const [body, data] = [padToEven(file), padToEven(profile)];
  const tags = Buffer.concat([file.subarray(list, list + 2 + TIFF_TAG_BYTES * count), Buffer.alloc(16)]);
  tags.writeUInt16LE(count + 1, 0);
  let at = tags.writeUInt16LE(TIFF_PROFILE_TAG, tags.length - 16);
  at = tags.writeUInt16LE(7, at); // UNDEFINED: bytes
  tags.writeUInt32LE(body.length, tags.writeUInt32LE(profile.length, at));
  const result = Buffer.concat([body, data, tags]);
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
