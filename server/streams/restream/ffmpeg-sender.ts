import { Child } from '../../../pipeline/ipc/child.ts';
import { now } from '../../../pipeline/live/clock.ts';
import type { RestreamCalls } from '../../../pipeline/live/restream/child.ts';
import type { Announcement, RestreamChunk, RestreamProtocol } from '../../../pipeline/live/restream/chunks.ts';
import type { NetworkSource } from '../../../pipeline/live/sources/source.ts';
import type { Sender } from './sender.ts';

/** Sends by RTSP, RTMP or SRT through a child process, which lasts through reconnections. */
export class FfmpegSender implements Sender {
  #child?: Child<RestreamCalls>;
  /** When each chunk of this connection that is not yet written was sent, oldest first. */
  #waiting: number[] = [];
  #onLost?: (reason: string) => void;
  readonly #protocol: RestreamProtocol;
  readonly #address: NetworkSource;

  constructor(protocol: RestreamProtocol, address: NetworkSource) {
    this.#protocol = protocol;
    this.#address = address;
  }

  get behind(): number {
    return this.#waiting.length > 0 ? now() - this.#waiting[0] : 0;
  }

  connect(announcement: Announcement, onLost: (reason: string) => void): Promise<void> {
    this.#onLost = onLost;
    this.#waiting = [];
    if (!this.#child?.running) {
      // It has no log, because libsrt writes to stderr and may name the stream ID there.
      this.#child = new Child('restream-child', {
        execArgv: ['--max-semi-space-size=1'],
        // One thread blocks in FFmpeg while the other looks up a TLS target's host.
        env: { ...process.env, UV_THREADPOOL_SIZE: '2' },
      });
    }
    return this.#child.calls.open(this.#protocol, this.#address, announcement);
  }

  send(chunk: RestreamChunk): void {
    const [waiting, onLost] = [this.#waiting, this.#onLost];
    waiting.push(now());
    this.#child?.calls.write(chunk).then(
      () => waiting.shift(),
      (error: Error) => onLost?.(error.message),
    );
  }

  async close(): Promise<void> {
    await this.#child?.close();
  }
}
