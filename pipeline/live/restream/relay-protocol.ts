/** The messages between the server and the child process that sends one stream to one RTSP, RTMP or SRT target. */
import type { Size } from '../../frame/format.ts';
import type { NetworkSource } from '../sources/source.ts';

/** A frame of Annex B H.264, or a packet of Opus. */
export interface RelayChunk {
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

export type RelayProtocol = 'rtsp' | 'rtmp' | 'srt';

export type RelayCommand =
  | ({ readonly type: 'open'; readonly protocol: RelayProtocol; readonly address: NetworkSource } & Announcement)
  | ({ readonly type: 'write' } & RelayChunk);

/** Each command gets one reply, in order. An error holds no secret, and ends the connection. */
export interface RelayReply {
  readonly error?: string;
}
