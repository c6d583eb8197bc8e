import { InputError } from '../input-error.ts';

/** The longest side of a frame, in pixels. */
export const MAX_SIDE = 8192;

/** `gray` has one plane, `rgb` and `rgba` one interleaved plane, and the YUV layouts a plane per component. */
export type Layout = 'gray' | 'rgb' | 'rgba' | 'yuv420' | 'yuv422' | 'yuv444' | 'yuva420';

const MATRICES = ['bt601', 'bt709', 'bt2020'] as const;

export interface PixelFormat {
  readonly layout: Layout;
  /** Bits a sample, 8 to 16. Above 8, a sample is the low bits of a little-endian 16-bit word. */
  readonly depth: number;
  /** Read for the YUV layouts only. */
  readonly matrix: (typeof MATRICES)[number];
  /** Alpha is always full range. */
  readonly range: 'limited' | 'full';
}

export interface Size {
  readonly width: number;
  readonly height: number;
}

export interface FrameFormat extends PixelFormat, Size {}

export interface Plane {
  readonly data: Uint8Array;
  /** Bytes from one row to the next. */
  readonly stride: number;
}

export interface Frame {
  readonly format: FrameFormat;
  readonly planes: readonly Plane[];
  /** Presentation time in seconds. Stages that adapt over time go by the step from the frame before. */
  readonly time: number;
  /** A pixel's width over its height, by which a rotation or a lens keeps shapes true. Default: 1. */
  readonly pixelAspect?: number;
}

export interface PlaneShape extends Size {
  /** Interleaved samples a pixel. */
  readonly channels: number;
  /** Bytes a sample. */
  readonly bytes: 1 | 2;
  /** log2 of the subsampling. */
  readonly shiftX: 0 | 1;
  readonly shiftY: 0 | 1;
}

type Sampling = Pick<PlaneShape, 'channels' | 'shiftX' | 'shiftY'>;
const WHOLE: Sampling = { channels: 1, shiftX: 0, shiftY: 0 };
const HALF: Sampling = { ...WHOLE, shiftX: 1 };
const QUARTER: Sampling = { ...HALF, shiftY: 1 };
const SAMPLING: Record<Layout, readonly Sampling[]> = {
  gray: [WHOLE],
  rgb: [{ ...WHOLE, channels: 3 }],
  rgba: [{ ...WHOLE, channels: 4 }],
  yuv420: [WHOLE, QUARTER, QUARTER],
  yuv422: [WHOLE, HALF, HALF],
  yuv444: [WHOLE, WHOLE, WHOLE],
  yuva420: [WHOLE, QUARTER, QUARTER, WHOLE],
};

/** The planes of a frame in this format, in order. */
export function planeShapes(format: FrameFormat): PlaneShape[] {
  // This runs several times a frame, and a spread object would take ten times as long to build and to read.
  return SAMPLING[format.layout].map(({ channels, shiftX, shiftY }) => ({
    width: (format.width + shiftX) >> shiftX,
    height: (format.height + shiftY) >> shiftY,
    channels,
    bytes: format.depth > 8 ? 2 : 1,
    shiftX,
    shiftY,
  }));
}

/** The bytes of a row that hold samples. */
export function rowBytes(shape: Pick<PlaneShape, 'width' | 'channels'> & { readonly bytes: number }): number {
  return shape.width * shape.channels * shape.bytes;
}

/** The size with odd sides padded, as 4:2:0 encoders demand. */
export function evenSize({ width, height }: Size): Size {
  return { width: width + (width % 2), height: height + (height % 2) };
}

/** Refuses a size that the engines do not take. */
export function checkSize({ width, height }: Size): void {
  if (![width, height].every((side) => Number.isInteger(side) && side >= 1 && side <= MAX_SIDE)) {
    throw new InputError(`a ${width}x${height} picture is outside the supported sizes, 1x1 to ${MAX_SIDE}x${MAX_SIDE}`);
  }
}

/** A zeroed frame with no padding between rows. */
export function createFrame(format: FrameFormat, time = 0): Frame {
  checkSize(format);
  const planes = planeShapes(format).map((shape) => ({
    data: new Uint8Array(rowBytes(shape) * shape.height),
    stride: rowBytes(shape),
  }));
  return { format, planes, time };
}

export function sameFormat(a: FrameFormat, b: FrameFormat): boolean {
  return (['width', 'height', 'layout', 'depth', 'matrix', 'range'] as const).every((field) => a[field] === b[field]);
}

/** Refuses a frame whose planes do not hold what its format says, or a format that does not exist. */
export function checkFrame({ format, planes }: Frame, output: PixelFormat): void {
  checkSize(format);
  for (const { layout, depth, matrix, range } of [format, output]) {
    const known = layout in SAMPLING && MATRICES.includes(matrix) && (range === 'limited' || range === 'full');
    if (!known || !Number.isInteger(depth) || depth < 8 || depth > 16) {
      throw new InputError(`unknown pixel format: layout ${layout}, depth ${depth}, matrix ${matrix}, range ${range}`);
    }
  }
  planeShapes(format).forEach((shape, index) => {
    const [plane, row] = [planes.at(index), rowBytes(shape)];
    if (!plane || !(plane.stride >= row) || plane.data.length < plane.stride * (shape.height - 1) + row) {
      throw new InputError(`plane ${index} is too small for ${shape.height} rows of ${row} bytes`);
    }
  });
}
