import type { Size } from '../../frame/format.ts';

/** A frame of Annex B H.264, or a packet of Opus. */
export interface RestreamChunk {
  readonly track: 'video' | 'audio';
  readonly data: Uint8Array;
  /** Seconds on the monotonic clock. */
  readonly time: number;
  readonly key: boolean;
}

/** What a target is told when it is opened. It cannot change while the connection lasts. */
export interface Announcement extends Size {
  readonly sound: boolean;
  readonly keyframe: Uint8Array;
}

export type RestreamProtocol = 'rtsp' | 'rtmp' | 'srt';
