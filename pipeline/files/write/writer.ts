import type { AvFrame, Packet } from '../../ffmpeg/ffmpeg.ts';
import type { OutputOptions } from '../../ffmpeg/muxer.ts';
import type { Picture } from '../../ffmpeg/picture.ts';
import type { Encoding } from './encoding.ts';
import type { FormatName } from './formats.ts';

/** Encodes finished frames and stores them. Always dispose it. */
export interface Writer extends AsyncDisposable {
  /** Sees each packet of the input. The packet stays the caller's. */
  carry(packet: Packet): Promise<void> | void;
  /** Takes a frame and frees it. Resolves when there is room for another. */
  write(frame: AvFrame, encoding: Encoding, source: Picture | undefined): Promise<void>;
  finish(): Promise<void>;
  /** FFmpeg's name for the video encoder, once a frame is written. */
  readonly encoderName: string | undefined;
  /** Whether `write` may now be given a `BorrowedFrame`. */
  readonly borrows?: boolean;
}

/** A stream of the input, other than its video, on its way into the muxer. */
export interface Track extends Partial<Disposable> {
  /** Takes a packet and frees it. `null` ends the track. */
  write(packet: Packet | null): Promise<void>;
}

export interface WriterOptions extends OutputOptions {
  readonly format: FormatName;
  /** The chain hides something, so nothing may be carried that could hold a copy of the picture. */
  readonly masked: boolean;
  /** Names something that the result does not get: `audio track 2 (dts)`. */
  readonly dropped: (what: string) => void;
  readonly warn: (message: string) => void;
}

/** Says why something is dropped from a masked result. */
export const MAY_SHOW = ' (it may show what is masked)';
