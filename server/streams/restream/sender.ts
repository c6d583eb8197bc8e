import type { Announcement, RestreamChunk } from '../../../pipeline/live/restream/chunks.ts';

/** Connects to one target, again and again. Its errors hold no secret. */
export interface Sender {
  /** Ends any connection and makes a new one. `onLost` may fire later, unless another call has ended it first. */
  connect(announcement: Announcement, onLost: (reason: string) => void): Promise<void>;
  /** Returns at once. */
  send(chunk: RestreamChunk): void;
  /** Seconds that the oldest chunk has been waiting for the target. */
  readonly behind: number;
  /** Ends the connection or the attempt, however stuck, and frees everything. It may connect again afterwards. */
  close(): Promise<void>;
}
