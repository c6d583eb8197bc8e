import { FF_QP2LAMBDA } from 'node-av/constants';
import { availableParallelism } from 'node:os';
import type { PixelFormat } from '../../frame/format.ts';
import type { AvOptions } from '../../ffmpeg/ffmpeg.ts';
import { hasAlpha, isYuv, pixelFormatName, toAvFormat, WEB_VIDEO } from '../../ffmpeg/pixel-formats.ts';
import { CONTAINERS, type EncodeOptions, ENCODER_PRESETS, type FormatName, type VideoCodec } from './formats.ts';

// SVT-AV1 prints to the terminal by itself, and this is its only switch.
process.env.SVT_LOG ??= '0';

/** How one result is encoded. */
export interface Encoding {
  readonly codec?: VideoCodec;
  /** FFmpeg's encoder. */
  readonly name: string;
  readonly options: AvOptions;
  /** The format to encode, as near as the engines can write it. */
  readonly pixels: PixelFormat;
  /** FFmpeg's name for the format that the encoder takes. */
  readonly pixelFormat: string;
  /** Whether both sides must be even. */
  readonly even: boolean;
  /** The shortest side, in pixels, that the encoder takes. */
  readonly shortestSide?: number;
}

type Choice = Pick<Encoding, 'name' | 'options' | 'pixels'> & Partial<Encoding>;

const DEFAULT_QUALITY = 92;
/** x264 takes 1.5 threads a core. At its fastest preset, more than 12 only hold frames and wait for its serial part. */
const ULTRAFAST_THREADS = Math.min(Math.floor(1.5 * availableParallelism()), 12);
/** For each of `ENCODER_PRESETS`. */
const VP9_SPEEDS = [8, 7, 5, 4, 3, 2, 1, 1, 0];
const AV1_SPEEDS = [12, 11, 9, 8, 7, 6, 5, 3, 2];

/** The encoder and pixel format that keep most of `source` in a format. */
export function chooseEncoding(
  format: FormatName,
  animated: boolean,
  source: PixelFormat,
  options: EncodeOptions,
): Encoding {
  const codec = options.codec ?? CONTAINERS[format]?.codecs[0];
  const choice = codec ? video(codec, format, source, options) : image(format, animated, source, options);
  return { codec, even: false, pixelFormat: pixelFormatName(toAvFormat(choice.pixels)), ...choice };
}

function video(codec: VideoCodec, format: FormatName, source: PixelFormat, options: EncodeOptions): Choice {
  const { crf, encoderPreset: preset = 'veryfast' } = options;
  const speed = ENCODER_PRESETS.indexOf(preset);
  const deep = { ...WEB_VIDEO, depth: source.depth > 8 ? 10 : 8 };
  switch (codec) {
    case 'h264': {
      // Browsers and QuickTime do not play 10-bit H.264.
      const pixels = format === 'mkv' ? deep : WEB_VIDEO;
      const threads = preset === 'ultrafast' ? ULTRAFAST_THREADS : undefined;
      return { name: 'libx264', options: { preset, crf: crf ?? 18, threads }, pixels, even: true };
    }
    case 'hevc': {
      const settings = { preset, crf: crf ?? 20, 'x265-params': 'log-level=none' };
      return { name: 'libx265', options: settings, pixels: deep, even: true, shortestSide: 16 };
    }
    case 'vp9': {
      const deadline = VP9_SPEEDS[speed] >= 5 ? 'realtime' : 'good';
      const settings = { crf: crf ?? 28, b: 0, 'cpu-used': VP9_SPEEDS[speed], deadline, 'row-mt': 1 };
      const keepsAlpha = hasAlpha(source.layout) && format !== 'mp4';
      return { name: 'libvpx-vp9', options: settings, pixels: keepsAlpha ? { ...WEB_VIDEO, layout: 'yuva420' } : deep };
    }
    case 'av1': {
      const settings = { crf: crf ?? 28, preset: AV1_SPEEDS[speed] };
      // SVT-AV1 accepts frames smaller than its 64-pixel superblock, but on some of them it never returns.
      return { name: 'libsvtav1', options: settings, pixels: deep, even: true, shortestSide: 64 };
    }
    case 'ffv1': {
      const { layout, depth, matrix, range } = source;
      const pixelFormat = depth === 8 ? { rgb: 'bgr0', rgba: 'bgra' }[layout as string] : undefined;
      const pixels = { layout, depth, matrix, range };
      return { name: 'ffv1', options: { level: 3, g: 1 }, pixels, ...(pixelFormat && { pixelFormat }) };
    }
  }
}

function image(format: FormatName, animated: boolean, source: PixelFormat, options: EncodeOptions): Choice {
  const { quality = DEFAULT_QUALITY } = options;
  const alpha = hasAlpha(source.layout);
  const layout = alpha ? 'rgba' : source.layout === 'gray' ? 'gray' : 'rgb';
  const plain: PixelFormat = { layout, depth: source.depth > 8 ? 16 : 8, matrix: 'bt601', range: 'full' };
  switch (format) {
    case 'jpg': {
      // FFmpeg has quantiser scales, not libjpeg's quality. Scale 2 is close to quality 92.
      const scale = Math.max(1, Math.round((100 - quality) / 4));
      const settings = { flags: '+qscale', global_quality: scale * FF_QP2LAMBDA, qmin: 1, threads: 1 };
      const sampling = layout === 'gray' ? 'yuv420' : isYuv(source.layout) && !alpha ? source.layout : 'yuv444';
      return { name: 'mjpeg', options: settings, pixels: { ...plain, layout: sampling, depth: 8 } };
    }
    case 'webp': {
      const pixels: PixelFormat = { ...WEB_VIDEO, layout: alpha ? 'yuva420' : 'yuv420', matrix: 'bt601' };
      return { name: animated ? 'libwebp_anim' : 'libwebp', options: { quality }, pixels };
    }
    case 'gif':
      return { name: 'gif', options: {}, pixels: { ...plain, layout: 'rgba', depth: 8 }, pixelFormat: 'pal8' };
    case 'tiff':
      return { name: 'tiff', options: { compression_algo: 'deflate', threads: 1 }, pixels: plain };
    default: {
      const pixelFormat = pixelFormatName(toAvFormat(plain)).replace(/le$/, 'be');
      const settings = { compression_level: 1, pred: 'paeth', threads: 1 };
      return { name: animated ? 'apng' : 'png', options: settings, pixels: plain, pixelFormat };
    }
  }
}
