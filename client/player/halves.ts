import { signal } from '@preact/signals';
import type { Size } from '../../pipeline/frame/format.ts';

/** Two canvases that show the upper and lower half of a before/after frame. */
export class Halves {
  readonly before = document.createElement('canvas');
  readonly after = document.createElement('canvas');
  /** Of one half, once there has been a frame. */
  readonly size = signal<Size | undefined>(undefined);

  /**
   * A video can move on between two reads, so it is read once: `after` holds the whole frame, of which its style shows
   * the lower half, and `before` is copied from that.
   */
  draw(frame: CanvasImageSource, width: number, stacked: number): void {
    const height = stacked >> 1;
    if (height === 0) return;
    if (this.after.width !== width || this.after.height !== stacked || !this.size.peek()) {
      Object.assign(this.after, { width, height: stacked });
      Object.assign(this.before, { width, height });
      this.size.value = { width, height };
    }
    this.after.getContext('2d', { alpha: false })!.drawImage(frame, 0, 0, width, stacked);
    this.before.getContext('2d', { alpha: false })!.drawImage(this.after, 0, 0);
  }

  /** Draws each of a video's frames until the returned function is called. */
  follow(video: HTMLVideoElement): () => void {
    let request = 0;
    const draw = (): void => {
      this.draw(video, video.videoWidth, video.videoHeight);
      request = video.requestVideoFrameCallback(draw);
    };
    draw();
    return () => video.cancelVideoFrameCallback(request);
  }
}
