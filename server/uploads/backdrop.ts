import type { Chain } from '../../pipeline/chain/chain.ts';
import type { Engine } from '../../pipeline/engines/engine.ts';
import { encodeJpeg, JPEG_PIXELS } from '../../pipeline/ffmpeg/jpeg.ts';
import type { Frame } from '../../pipeline/frame/format.ts';

export interface Backdrop {
  /** With the very pixels that the chain gives, square or not. */
  readonly jpeg: Uint8Array;
  /** A pixel's width over its height. */
  readonly pixelAspect: number;
}

/** What a chain makes of one frame, for the studio to draw on. */
export async function makeBackdrop(engine: Engine, frame: Frame, chain: Chain): Promise<Backdrop> {
  await using enhancer = engine.createEnhancer({ chain, still: true });
  const enhanced = await enhancer.enhance(frame, JPEG_PIXELS);
  const { pixelAspect = 1 } = frame;
  return {
    jpeg: await encodeJpeg(enhanced),
    pixelAspect: enhanced.geometry.transposed ? 1 / pixelAspect : pixelAspect,
  };
}
