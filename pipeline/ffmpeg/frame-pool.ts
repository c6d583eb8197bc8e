import {
  AVCOL_PRI_BT709,
  AVCOL_PRI_RESERVED,
  AVCOL_PRI_RESERVED0,
  AVCOL_PRI_UNSPECIFIED,
  AVCOL_TRC_BT709,
  AVCOL_TRC_RESERVED,
  AVCOL_TRC_RESERVED0,
  AVCOL_TRC_UNSPECIFIED,
} from 'node-av/constants';
import type { Geometry } from '../chain/geometry.ts';
import { copyInto, planeCopies } from '../frame/copy-plane.ts';
import {
  evenSize,
  type Frame,
  type FrameFormat,
  planeShapes,
  type PlaneShape,
  type Plane,
  rowBytes,
} from '../frame/format.ts';
import { allocateFrame, type AvFrame, check, rational } from './ffmpeg.ts';
import { pooledCopy } from './pooled-copy.ts';
import type { Picture } from './picture.ts';
import { colourTags, toAvFormat } from './pixel-formats.ts';

/** The engines' row alignment. With equal strides a plane is one copy. */
const ALIGNMENT = 64;

const UNTAGGED_PRIMARIES: readonly number[] = [AVCOL_PRI_RESERVED0, AVCOL_PRI_UNSPECIFIED, AVCOL_PRI_RESERVED];
const UNTAGGED_TRANSFERS: readonly number[] = [AVCOL_TRC_RESERVED0, AVCOL_TRC_UNSPECIFIED, AVCOL_TRC_RESERVED];

export interface CopyOptions {
  /** Repeat the last column or row of an odd-sized frame, as H.264 and HEVC demand. */
  readonly even?: boolean;
  /** Leave unknown primaries and transfer unknown, as a still with a colour profile needs. Default: BT.709. */
  readonly keepUntagged?: boolean;
  /** Copy a large frame on the thread pool, leaving this thread to feed the engine. */
  readonly offThread?: boolean;
}

/** A frame, which is placed as its source was unless a chain has given it a geometry. */
type Placed = Frame & { readonly geometry?: Geometry };

/** Copies enhanced frames out of engine memory into FFmpeg frames, whose buffers it reuses. */
export class FramePool implements Disposable {
  #frames: AvFrame[] = [];

  /** Frames of one format, stacked from the top down. Any number of encoders may read the copy; then free it. */
  async copy(frames: readonly Placed[], source: Picture, options: CopyOptions = {}): Promise<AvFrame> {
    const { format } = frames[0];
    const padded = options.even ? { ...format, ...evenSize(format) } : format;
    const owner = this.#take({ ...padded, height: padded.height * frames.length });
    const stack = owner.clone()!;
    // The owner's views are made once. V8 would count new ones as a new frame of memory.
    const [data, strides, paddedShapes] = [owner.data!, owner.linesize, planeShapes(padded)];
    const copy = options.offThread ? pooledCopy : copyInto;
    const copies = frames.flatMap(({ planes }, position) =>
      planeShapes(format).map(async (shape, i) => {
        const target = data[i].subarray(position * paddedShapes[i].height * strides[i]);
        await copy(target, planeCopies(planes[i], strides[i], shape));
        repeatEdges({ data: target, stride: strides[i] }, shape, paddedShapes[i]);
      }),
    );
    await Promise.all(copies);
    return describeFrame(stack, frames.at(-1)!, source, options);
  }

  /** A frame whose buffer nobody else holds. The pool grows to the number of frames in use at once. */
  #take(format: FrameFormat): AvFrame {
    const wanted = { width: format.width, height: format.height, format: toAvFormat(format) };
    const [held] = this.#frames;
    if (held && (held.width !== wanted.width || held.height !== wanted.height || held.format !== wanted.format)) {
      this[Symbol.dispose]();
    }
    let frame = this.#frames.find((candidate) => candidate.isWritable);
    if (!frame) {
      frame = Object.assign(allocateFrame(), wanted);
      this.#frames.push(frame);
      check(frame.getBuffer(ALIGNMENT), 'cannot allocate a frame');
    }
    return frame;
  }

  [Symbol.dispose](): void {
    for (const frame of this.#frames.splice(0)) frame.free();
  }
}

/** Gives an enhanced frame the time, pixel aspect and primaries of its source. */
export function describeFrame<Result extends AvFrame>(
  frame: Result,
  { format, geometry }: Placed,
  source: Picture,
  options: CopyOptions = {},
): Result {
  const { pts, duration, timeBase, sampleAspectRatio: aspect, colorPrimaries, colorTrc } = source.av;
  Object.assign(frame, { pts, duration, timeBase, colorPrimaries, colorTrc }, colourTags(format));
  frame.sampleAspectRatio = geometry?.transposed ? rational({ num: aspect.den, den: aspect.num }) : aspect;
  if (!options.keepUntagged) {
    if (UNTAGGED_PRIMARIES.includes(colorPrimaries)) frame.colorPrimaries = AVCOL_PRI_BT709;
    if (UNTAGGED_TRANSFERS.includes(colorTrc)) frame.colorTrc = AVCOL_TRC_BT709;
  }
  return frame;
}

function repeatEdges({ data, stride }: Plane, filled: PlaneShape, whole: PlaneShape): void {
  const [end, pixel] = [rowBytes(filled), filled.channels * filled.bytes];
  for (let y = 0; whole.width > filled.width && y < filled.height; y++) {
    data.copyWithin(y * stride + end, y * stride + end - pixel, y * stride + end);
  }
  const last = (filled.height - 1) * stride;
  if (whole.height > filled.height) data.copyWithin(last + stride, last, last + rowBytes(whole));
}
