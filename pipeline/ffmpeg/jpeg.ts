import { copyPlane } from '../frame/copy-plane.ts';
import { type Frame, type PixelFormat, planeShapes } from '../frame/format.ts';
import { Encoder } from './encoder.ts';
import { allocateFrame, check, rational } from './ffmpeg.ts';
import { colourTags, toAvFormat } from './pixel-formats.ts';

export const JPEG_PIXELS: PixelFormat = { layout: 'yuv420', depth: 8, matrix: 'bt601', range: 'full' };

/** The encoder's options for a quantiser from 1, the finest, to 31. */
export function jpegOptions(quantiser: number): Record<string, string | number> {
  return { flags: '+qscale', global_quality: 118 * quantiser, threads: 1, huffman: 'default' };
}

/** Encodes a frame that is in `JPEG_PIXELS`, finely. */
export async function encodeJpeg({ format, planes }: Frame): Promise<Uint8Array> {
  const { width, height } = format;
  const shape = { width, height, format: toAvFormat(format), pts: 0n, timeBase: rational({ num: 1, den: 1 }) };
  using frame = Object.assign(allocateFrame(), shape, colourTags(format));
  check(frame.getBuffer(), 'cannot allocate a frame');
  const [data, strides] = [frame.data!, frame.linesize];
  for (const [i, plane] of planeShapes(format).entries())
    copyPlane(planes[i], { data: data[i], stride: strides[i] }, plane);
  using encoder = await Encoder.open(frame, { name: 'mjpeg', options: jpegOptions(2) });
  using packet = (await encoder.encode(frame))[0];
  return packet.data!;
}
