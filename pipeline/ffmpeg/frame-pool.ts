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

import type { Chain } from '../chain/chain.ts';
import { copyInto, planeCopies } from '../frame/copy-plane.ts';
import { type Frame, type FrameFormat, planeShapes, type PlaneShape, type Plane, rowBytes } from '../frame/format.ts';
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
  /** The chain that made the frame: a quarter turn inverts the pixel aspect. */
  readonly chain?: Chain;
  /** Leave unknown primaries and transfer unknown, as a picture with a colour profile needs. Default: BT.709. */
  readonly keepUntagged?: boolean;
  /** Copy a large frame on the thread pool, leaving this thread to feed the engine. */
  readonly offThread?: boolean;
}

/** Copies enhanced frames out of engine memory into FFmpeg frames, whose buffers it reuses. */
export class FramePool implements Disposable {
  #frames: AvFrame[] = [];

  /** Any number of encoders may read the copy; then free it. */
  async copy(enhanced: Frame, source: Picture, options: CopyOptions = {}): Promise<AvFrame> {
    const { format } = enhanced;
    const pad = (side: number): number => (options.even ? side + (side % 2) : side);
    const padded = { ...format, width: pad(format.width), height: pad(format.height) };
    const owner = this.#take(padded);
    const frame = owner.clone()!;
    // The owner's views are made once. V8 would count new ones as a new frame of memory.
    const [data, strides, paddedShapes] = [owner.data!, owner.linesize, planeShapes(padded)];
    const copy = options.offThread ? pooledCopy : copyInto;
    await Promise.all(
      planeShapes(format).map((shape, i) => copy(data[i], planeCopies(enhanced.planes[i], strides[i], shape))),
    );
    planeShapes(format).forEach((shape, i) =>
      repeatEdges({ data: data[i], stride: strides[i] }, shape, paddedShapes[i]),
    );

    return describeFrame(frame, format, source, options);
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
  format: FrameFormat,
  source: Picture,
  options: CopyOptions,
): Result {
  const { pts, duration, timeBase, sampleAspectRatio: aspect, colorPrimaries, colorTrc } = source.av;
  Object.assign(frame, { pts, duration, timeBase, colorPrimaries, colorTrc }, colourTags(format));
  frame.sampleAspectRatio = isTurned(options.chain) ? rational({ num: aspect.den, den: aspect.num }) : aspect;
  if (!options.keepUntagged) {
    if (UNTAGGED_PRIMARIES.includes(colorPrimaries)) frame.colorPrimaries = AVCOL_PRI_BT709;
    if (UNTAGGED_TRANSFERS.includes(colorTrc)) frame.colorTrc = AVCOL_TRC_BT709;
  }
  return frame;
}

function isTurned(chain: Chain = []): boolean {
  const turns = chain.filter((step: { stage: string; bypass?: boolean; angle?: unknown }) => {
    return step.stage === 'rotate' && !step.bypass && Number(step.angle) % 180 !== 0;
  });
  return turns.length % 2 === 1;
}

function repeatEdges({ data, stride }: Plane, filled: PlaneShape, whole: PlaneShape): void {
  const [end, pixel] = [rowBytes(filled), filled.channels * filled.bytes];
  for (let y = 0; whole.width > filled.width && y < filled.height; y++) {
    data.copyWithin(y * stride + end, y * stride + end - pixel, y * stride + end);
  }
  const last = (filled.height - 1) * stride;
  if (whole.height > filled.height) data.copyWithin(last + stride, last, last + rowBytes(whole));
}
