import type { EnhancedFrame } from '../engines/engine.ts';
import { copyPlane } from '../frame/copy-plane.ts';
import { createFrame, type Frame, type PixelFormat, planeShapes, sameFormat } from '../frame/format.ts';
import { type ChainChoice, chooseChain, type EnhanceOptions, LibraryCall } from './call.ts';

/** Enhances the frames of one clip. It keeps its compiled chain, and what adaptive stages have learnt. */
export interface FrameEnhancer extends AsyncDisposable {
  /** For people: `GPU (NVIDIA H200)` or `CPU (2 threads)`. */
  readonly engine: string;
  /**
   * The result is yours to keep. It has the format `output` (default: the frame's own), and is written into `reuse`
   * if that is a frame of the right format and size. Calls may overlap; leave `frame` untouched until its call ends.
   */
  enhance(
    frame: Frame,
    options?: { readonly output?: PixelFormat; readonly reuse?: Frame },
  ): Promise<Frame & Pick<EnhancedFrame, 'findings'>>;
  /** Acts on the next frame. */
  configure(choice: ChainChoice): void;
  /** Treats the next frame as the first of a new clip. */
  reset(): void;
  close(): Promise<void>;
}

export async function createEnhancer(options: EnhanceOptions = {}): Promise<FrameEnhancer> {
  const call = new LibraryCall(options);
  const close = (): Promise<void> => call[Symbol.asyncDispose]();
  const enhancer = await call.createEnhancer().catch(async (error: unknown) => {
    await close();
    throw error;
  });
  return {
    engine: (await call.engine).description,
    async enhance(frame, { output, reuse } = {}) {
      using enhanced = await enhancer.enhance(frame, output);
      const { format, time, findings } = enhanced;
      const { planes } = reuse && sameFormat(reuse.format, format) ? reuse : createFrame(format);
      for (const [i, shape] of planeShapes(format).entries()) copyPlane(enhanced.planes[i], planes[i], shape);
      return { format, planes, time, findings };
    },
    configure: (choice) => enhancer.configure({ chain: chooseChain(choice) }),
    reset: () => enhancer.reset(),
    close,
    [Symbol.asyncDispose]: close,
  };
}
