import {
  AVCOL_RANGE_JPEG,
  AVCOL_RANGE_MPEG,
  AVCOL_SPC_BT2020_CL,
  AVCOL_SPC_BT2020_NCL,
  AVCOL_SPC_BT470BG,
  AVCOL_SPC_BT709,
  AVCOL_SPC_FCC,
  AVCOL_SPC_RGB,
  AVCOL_SPC_SMPTE170M,
  AVCOL_SPC_SMPTE240M,
  type AVColorRange,
  type AVColorSpace,
  type AVPixelFormat,
} from 'node-av/constants';
import { avcodecFindBestPixFmtOfList, avGetPixFmtFromName, avGetPixFmtName } from 'node-av/lib';
import type { FrameFormat, Layout, PixelFormat } from '../frame/format.ts';
import type { AvFrame } from './ffmpeg.ts';

type Samples = Pick<PixelFormat, 'layout' | 'depth'>;

function nameOf({ layout, depth }: Samples): string {
  if (layout === 'rgb') return depth === 8 ? 'rgb24' : `rgb${3 * depth}le`;
  if (layout === 'rgba') return depth === 8 ? 'rgba' : `rgba${4 * depth}le`;
  return `${layout}${layout === 'gray' ? '' : 'p'}${depth === 8 ? '' : `${depth}le`}`;
}

/** The FFmpeg formats that the engines read and write as they are. */
const NATIVE = new Map<AVPixelFormat, Samples>();
for (const depth of [8, 9, 10, 12, 14, 16]) {
  for (const layout of ['gray', 'yuv420', 'yuv422', 'yuv444', 'rgb', 'yuva420', 'rgba'] as const) {
    const format = avGetPixFmtFromName(nameOf({ layout, depth }));
    if (format >= 0) NATIVE.set(format, { layout, depth });
  }
}
const CONVERSION_TARGETS = [...NATIVE.keys()];
for (const layout of ['yuv420', 'yuv422', 'yuv444'] as const) {
  NATIVE.set(avGetPixFmtFromName(`${layout.replace('yuv', 'yuvj')}p`), { layout, depth: 8 });
}

const MATRICES = new Map<AVColorSpace, PixelFormat['matrix']>([
  [AVCOL_SPC_BT709, 'bt709'],
  [AVCOL_SPC_SMPTE240M, 'bt709'],
  [AVCOL_SPC_SMPTE170M, 'bt601'],
  [AVCOL_SPC_BT470BG, 'bt601'],
  [AVCOL_SPC_FCC, 'bt601'],
  [AVCOL_SPC_BT2020_NCL, 'bt2020'],
  [AVCOL_SPC_BT2020_CL, 'bt2020'],
]);
const MATRIX_TAGS = { bt601: AVCOL_SPC_BT470BG, bt709: AVCOL_SPC_BT709, bt2020: AVCOL_SPC_BT2020_NCL };

/** What every browser and player shows correctly. */
export const WEB_VIDEO: PixelFormat = { layout: 'yuv420', depth: 8, matrix: 'bt709', range: 'limited' };

export function hasAlpha(layout: Layout): boolean {
  return layout === 'rgba' || layout === 'yuva420';
}

export function isYuv(layout: Layout): boolean {
  return layout.startsWith('yuv');
}

export function pixelFormatName(format: number): string {
  return avGetPixFmtName(format as AVPixelFormat) ?? 'unknown';
}

export function toAvFormat(format: Samples): AVPixelFormat {
  return avGetPixFmtFromName(nameOf(format));
}

/** The format itself if the engines take it, else the one they take that loses least. */
export function nearestNative(format: number): AVPixelFormat {
  const source = format as AVPixelFormat;
  return NATIVE.has(source) ? source : avcodecFindBestPixFmtOfList(CONVERSION_TARGETS, source);
}

export function colourTags(format: PixelFormat): { colorSpace: AVColorSpace; colorRange: AVColorRange } {
  return {
    colorSpace: format.layout.startsWith('rgb') ? AVCOL_SPC_RGB : MATRIX_TAGS[format.matrix],
    colorRange: format.range === 'full' ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG,
  };
}

/** The engine format that a frame has, or gets by `nearestNative`. Missing tags are guessed as players do. */
export function frameFormat(frame: AvFrame): FrameFormat {
  const { width, height, colorRange } = frame;
  const samples = NATIVE.get(nearestNative(frame.format))!;
  const isHd = width >= 1280 || height > 576;
  const fullByDefault = !isYuv(samples.layout) || pixelFormatName(frame.format).startsWith('yuvj');
  const isFull = colorRange === AVCOL_RANGE_JPEG || (colorRange !== AVCOL_RANGE_MPEG && fullByDefault);
  return {
    width,
    height,
    ...samples,
    matrix: MATRICES.get(frame.colorSpace) ?? (isHd ? 'bt709' : 'bt601'),
    range: isFull || samples.layout.startsWith('rgb') ? 'full' : 'limited',
  };
}
