import type { Chain } from '../../chain/chain.ts';
import type { Engine, Enhancer } from '../../engines/engine.ts';
import { FramePool } from '../../ffmpeg/frame-pool.ts';
import { type Picture, toPicture } from '../../ffmpeg/picture.ts';
import { createEngine } from '../../library/create-engine.ts';

/** Masks the original that `compare` shows. A job is lent one enhancer and no engine, so this starts a small one. */
export class MaskedOriginal implements AsyncDisposable {
  readonly #pool = new FramePool();
  readonly #engine: Engine;
  readonly #enhancer: Enhancer;

  private constructor(engine: Engine, masks: Chain) {
    this.#engine = engine;
    this.#enhancer = engine.createEnhancer({ chain: masks });
  }

  static async open(masks: Chain): Promise<MaskedOriginal> {
    return new MaskedOriginal(await createEngine({ engine: 'cpu', threads: 1 }), masks);
  }

  /** The caller disposes the result. */
  async of(original: Picture): Promise<Picture> {
    using masked = await this.#enhancer.enhance(original);
    return toPicture(await this.#pool.copy([masked], original, { keepUntagged: true }));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#pool[Symbol.dispose]();
    await this.#engine.close();
  }
}
