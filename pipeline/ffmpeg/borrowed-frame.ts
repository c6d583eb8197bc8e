import { Frame as AvFrame } from 'node-av/lib';
import type { EnhancedFrame } from '../engines/engine.ts';
import { planeShapes } from '../frame/format.ts';
import { check } from './ffmpeg.ts';
import { toAvFormat } from './pixel-formats.ts';

/**
 * An FFmpeg frame whose planes are the engine's own memory. Freeing it releases that, so it suits only an encoder that
 * has finished reading when its call returns.
 */
export class BorrowedFrame extends AvFrame {
  readonly #enhanced: EnhancedFrame;

  private constructor(enhanced: EnhancedFrame) {
    super();
    this.#enhanced = enhanced;
    const { format, planes } = enhanced;
    const [{ data, stride }, { bytes, channels }] = [planes[0], planeShapes(format)[0]];
    this.alloc();
    // FFmpeg copies a frame that has no counted buffer, so it gets a token one.
    check(Object.assign(this, { format: toAvFormat(format), width: 2, height: 2 }).getBuffer(), 'cannot make a frame');
    // `fromBuffer` does not copy, whatever its documentation says: it points the planes at unpadded rows.
    Object.assign(this, { width: stride / bytes / channels, height: format.height });
    check(this.fromBuffer(Buffer.from(data.buffer, data.byteOffset)), 'cannot make a frame');
    this.width = format.width;
  }

  /** Undefined unless the planes lie end to end, with rows in proportion, as FFmpeg would lay them. */
  static of(enhanced: EnhancedFrame): BorrowedFrame | undefined {
    const [first] = enhanced.planes;
    let end = first.data.byteOffset;
    for (const [index, { height, shiftX }] of planeShapes(enhanced.format).entries()) {
      const { data, stride } = enhanced.planes[index];
      if (data.byteOffset !== end || stride !== first.stride >> shiftX) return undefined;
      end += stride * height;
    }
    return new BorrowedFrame(enhanced);
  }

  /** Reading memory that a closed or lost GPU has taken back would crash the process. */
  checkValid(): void {
    if (this.#enhanced.planes[0].data.length === 0) throw new Error('the engine was closed or lost');
  }

  override free(): void {
    super.free();
    // The release starts work on another frame, which should not come between the encoder and its next one.
    setImmediate(this.#enhanced.release);
  }

  override [Symbol.dispose](): void {
    this.free();
  }
}
