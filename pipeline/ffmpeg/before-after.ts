import { isDeepStrictEqual } from 'node:util';
import type { Chain } from '../chain/chain.ts';
import { GEOMETRY_STAGES } from '../chain/geometry.ts';
import { copyPlane } from '../frame/copy-plane.ts';
import type { Engine, Enhancer } from '../engines/engine.ts';
import { type Frame, type FrameFormat, planeShapes, rowBytes, sameFormat } from '../frame/format.ts';
import type { AvFrame } from './ffmpeg.ts';
import { FramePool } from './frame-pool.ts';
import type { Picture } from './picture.ts';

/**
 * Stacks a picture above its enhanced self. As one frame, the two cannot drift apart on the way to a player. The
 * original goes through the stages that move pixels, and no others, so that the halves line up.
 */
export class BeforeAfter implements AsyncDisposable {
  readonly #pool = new FramePool();
  readonly #enhancer: Enhancer;
  #geometry: Chain = [];
  #stack?: Frame;

  constructor(engine: Pick<Engine, 'createEnhancer'>) {
    this.#enhancer = engine.createEnhancer({ chain: [] });
  }

  /** `enhanced` is what `chain` made of `original`. The result has even sides, and the caller frees it. */
  async stack(original: Picture, enhanced: Frame, chain: Chain): Promise<AvFrame> {
    const geometry = chain.filter(({ stage, bypass }) => GEOMETRY_STAGES.includes(stage) && !bypass);
    if (!isDeepStrictEqual(geometry, this.#geometry)) this.#enhancer.configure({ chain: (this.#geometry = geometry) });
    const { format } = enhanced;
    const matches = geometry.length === 0 && sameFormat(original.format, format);
    using matched = matches ? undefined : await this.#enhancer.enhance(original, format);

    const half = { ...format, height: format.height + (format.height % 2) };
    const stack = this.#allocate({ ...half, height: 2 * half.height });
    for (const [i, shape] of planeShapes(format).entries()) {
      const { data, stride } = stack.planes[i];
      for (const [position, { planes }] of [matched ?? original, enhanced].entries()) {
        const part = data.subarray((position * data.length) / 2, ((position + 1) * data.length) / 2);
        copyPlane(planes[i], { data: part, stride }, shape);
        // An odd height leaves a row over.
        part.copyWithin(shape.height * stride, (shape.height - 1) * stride);
      }
    }
    return this.#pool.copy(stack, original, { even: true, chain });
  }

  /** `createFrame` would refuse twice the greatest height. */
  #allocate(format: FrameFormat): Frame {
    if (this.#stack && sameFormat(this.#stack.format, format)) return this.#stack;
    const planes = planeShapes(format).map((shape) => ({
      data: new Uint8Array(rowBytes(shape) * shape.height),
      stride: rowBytes(shape),
    }));
    return (this.#stack = { format, planes, time: 0 });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#pool[Symbol.dispose]();
    await this.#enhancer.close();
  }
}
