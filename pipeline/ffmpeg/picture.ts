import {
  AV_FRAME_DATA_DISPLAYMATRIX,
  AV_FRAME_FLAG_INTERLACED,
  AVALPHA_MODE_PREMULTIPLIED,
  AVCOL_SPC_YCGCO,
  AVCOL_TRC_ARIB_STD_B67,
  AVCOL_TRC_SMPTE2084,
} from 'node-av/constants';
import { checkSize, evenSize, type Frame, type Size } from '../frame/format.ts';
import { type StepTimes, timed } from '../loop/step-times.ts';
import { type AvFrame, rational, type Ratio, toSeconds } from './ffmpeg.ts';
import { Filter } from './filter-graph.ts';
import { colourTags, frameFormat, hasAlpha, nearestNative, pixelFormatName } from './pixel-formats.ts';

/** A decoded frame as a player shows it, in a format that the engines read. Valid until it is disposed. */
export interface Picture extends Frame, Disposable {
  /** Owns the planes, and holds `pts`, `duration` and `timeBase`, the pixel aspect and the colour tags. */
  readonly av: AvFrame;
}

export interface PictureOptions {
  /** Fit later pictures into the size of the first. Default: sizes may change. */
  readonly keepSize?: boolean;
  /** Fit them without black bars, whatever their shape. */
  readonly stretch?: boolean;
  /** Pixels that the container says to cut off: top, bottom, left, right. */
  readonly crop?: readonly number[];
  /** Gets `filter`. */
  readonly times?: StepTimes;
}

interface Shape extends Size {
  readonly aspect: Ratio;
}

/** Turns decoded frames, which must have `pts` and `timeBase`, into pictures. Most pass through untouched. */
export async function* toPictures(
  frames: AsyncIterable<AvFrame>,
  options: PictureOptions = {},
): AsyncGenerator<Picture> {
  using filter = new Filter();
  let first: Shape | undefined;
  let interlaced = false;
  let held: AvFrame | undefined;
  const ready: AvFrame[] = [];
  try {
    for await (const frame of frames) {
      held = frame;
      checkSize(frame);
      // Once on, the deinterlacer stays: it passes progressive frames, and mixed streams switch often.
      interlaced ||= frame.hasFlags(AV_FRAME_FLAG_INTERLACED);
      const plan = planFilters(frame, interlaced, options, first);
      if (options.keepSize) first ??= plan.shape;
      if (plan.filters) {
        ready.push(...(await timed(options.times, 'filter', filter.run(plan.filters, [frame], frame.timeBase))));
        frame.free();
      } else ready.push(...(await filter.drain()), frame);
      held = undefined;
      while (ready.length > 0) yield toPicture(ready.shift()!);
    }
    ready.push(...(await filter.drain()));
    while (ready.length > 0) yield toPicture(ready.shift()!);
  } finally {
    held?.free();
    for (const frame of ready) frame.free();
  }
}

/** Takes over a frame in a format that the engines read. */
export function toPicture(av: AvFrame): Picture {
  const strides = av.linesize;
  const format = frameFormat(av);
  const { num, den } = av.sampleAspectRatio;
  // FFmpeg gives 8-bit grey a palette as a second plane.
  const data = format.layout === 'gray' ? av.data!.slice(0, 1) : av.data!;
  return {
    av,
    format,
    planes: data.map((plane, i) => ({ data: plane, stride: strides[i] })),
    time: toSeconds(av.pts, av.timeBase),
    pixelAspect: num / den || 1,
    [Symbol.dispose]() {
      // The views are emptied before FFmpeg frees their memory, so that they cannot dangle. V8 also counts each as memory
      // of its own until then, and would run a full collection every twenty frames to find it.
      for (const { buffer } of data.splice(0)) (buffer as ArrayBuffer).transfer(0);
      av.free();
    },
  };
}

/** Fills in the frame's missing tags, and lists the filters that it needs. */
function planFilters(
  frame: AvFrame,
  interlaced: boolean,
  { crop, stretch = false }: PictureOptions,
  fitInto: Shape | undefined,
): { filters: string; shape: Shape } {
  const format = frameFormat(frame);
  let target = pixelFormatName(nearestNative(frame.format));
  if (frame.colorSpace === AVCOL_SPC_YCGCO) target = 'rgb48le';
  else Object.assign(frame, colourTags(format));
  if (!(frame.sampleAspectRatio.num > 0)) frame.sampleAspectRatio = rational({ num: 1, den: 1 });

  const filters: string[] = [];
  let shape: Shape = { width: frame.width, height: frame.height, aspect: frame.sampleAspectRatio };
  if (interlaced && Math.min(shape.width, shape.height) >= 8) filters.push('bwdif=mode=send_frame:deint=interlaced');
  if (crop) {
    const [top, bottom, left, right] = crop;
    shape = { ...shape, width: shape.width - left - right, height: shape.height - top - bottom };
    filters.push(`crop=${shape.width}:${shape.height}:${left}:${top}:exact=1`);
  }
  if (frame.colorTrc === AVCOL_TRC_SMPTE2084 || frame.colorTrc === AVCOL_TRC_ARIB_STD_B67) {
    target = 'yuv420p10le';
    filters.push(toneMap(shape));
  } else if (frame.alphaMode === AVALPHA_MODE_PREMULTIPLIED && hasAlpha(format.layout)) {
    filters.push('unpremultiply=inplace=1');
  }
  const upright = orientation(frame);
  filters.push(...upright);
  if (upright[0]?.startsWith('transpose')) {
    shape = { width: shape.height, height: shape.width, aspect: { num: shape.aspect.den, den: shape.aspect.num } };
  }
  if (fitInto) filters.push(...fit(shape, fitInto, stretch));
  // Bottom-up rows have a negative stride, which a typed array cannot describe.
  if (frame.linesize[0] < 0 || upright.includes('vflip')) filters.push('copy');
  if (filters.length > 0 || target !== pixelFormatName(frame.format)) filters.push(`format=${target}`);
  return { filters: filters.join(), shape };
}

/** To BT.709 at 10 bits, so that enhancing comes before any loss of depth. `tonemapx` works on 2x2 blocks. */
function toneMap({ width, height }: Size): string {
  const map = 'format=yuv420p10le,tonemapx=tonemap=bt2390:desat=0:t=bt709:m=bt709:p=bt709:r=tv:format=yuv420p10le';
  const even = evenSize({ width, height });
  if (even.width === width && even.height === height) return map;
  return `scale=${even.width}:${even.height},${map},scale=${width}:${height}`;
}

/** The filters for the nearest of the eight right-angled orientations. Decoders turn EXIF into a display matrix. */
function orientation(frame: AvFrame): string[] {
  const matrix = frame.getSideData(AV_FRAME_DATA_DISPLAYMATRIX);
  if (!matrix) return [];
  // A stored pixel (x, y) is shown at (a x + c y, b x + d y).
  const [a, b, c, d] = [0, 1, 3, 4].map((i) => matrix.readInt32LE(4 * i));
  if (Math.abs(b) <= Math.abs(a)) return [...(a < 0 ? ['hflip'] : []), ...(d < 0 ? ['vflip'] : [])];
  return [`transpose=${c < 0 ? (b < 0 ? 'clock_flip' : 'clock') : b < 0 ? 'cclock' : 'cclock_flip'}`];
}

/** Scales to the largest undistorted size inside `frame`, and fills the rest with black, or else stretches. */
function fit(shape: Shape, frame: Shape, stretch: boolean): string[] {
  const displayed = ({ width, height, aspect }: Shape): number => (width * aspect.num) / (height * aspect.den);
  const wider = displayed(shape) / displayed(frame);
  if (shape.width === frame.width && shape.height === frame.height && wider === 1) return [];
  const shrink = (side: number, by: number): number =>
    stretch || side * (1 - by) < 2 ? side : Math.max(2, 2 * Math.round((side * by) / 2));
  const [width, height] = [shrink(frame.width, wider), shrink(frame.height, 1 / wider)];
  const filters = [`scale=${width}:${height}`];
  if (width !== frame.width || height !== frame.height) {
    // `pad` rounds an odd size down where chroma is subsampled.
    const padded = evenSize(frame);
    filters.push(`pad=${padded.width}:${padded.height}:-1:-1`, `crop=${frame.width}:${frame.height}:0:0:exact=1`);
  }
  return [...filters, `setsar=${frame.aspect.num}/${frame.aspect.den}:max=65535`];
}
