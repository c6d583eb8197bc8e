import { isDeepStrictEqual } from 'node:util';
import type { Chain } from '../chain/chain.ts';
import type { Engine, EnhancedFrame, Enhancer } from '../engines/engine.ts';
import { sameFormat } from '../frame/format.ts';
import type { AvFrame } from './ffmpeg.ts';
import { FramePool } from './frame-pool.ts';
import type { Picture } from './picture.ts';

/**
 * Stacks a picture above its enhanced self. As one frame, the two cannot drift apart on the way to a player. The
 * original goes through the geometric stages, and no others, so that the halves line up.
 */
export class BeforeAfter implements AsyncDisposable {
  readonly #pool = new FramePool();
  readonly #enhancer: Enhancer;
  #steps: Chain = [];

  constructor(engine: Pick<Engine, 'createEnhancer'>) {
    this.#enhancer = engine.createEnhancer({ chain: [] });
  }

  /** Each half has even sides. The caller frees the result. */
  async stack(original: Picture, enhanced: EnhancedFrame): Promise<AvFrame> {
    const [format, steps] = [enhanced.format, enhanced.geometry.steps];
    if (!isDeepStrictEqual(steps, this.#steps)) this.#enhancer.configure({ chain: (this.#steps = steps) });
    const matches = steps.length === 0 && sameFormat(original.format, format);
    using matched = matches ? undefined : await this.#enhancer.enhance(original, format);
    return await this.#pool.copy([matched ?? original, enhanced], original, { even: true });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#pool[Symbol.dispose]();
    await this.#enhancer.close();
  }
}
