import type { Engine, EnhancedFrame } from '../../engines/engine.ts';
import type { StepTimes } from '../../loop/step-times.ts';
import type { AvFrame, Packet } from '../../ffmpeg/ffmpeg.ts';
import type { Picture } from '../../ffmpeg/picture.ts';
import type { Tracks } from '../sources/feed.ts';

/** Valid until the promise of the call that got it settles. Outputs share it, so none may change it. */
export interface LivePicture {
  /** The enhanced picture as 8-bit 4:2:0 BT.709 with even sides, timed on the monotonic clock. */
  readonly frame: AvFrame;
  readonly time: number;
  /** The same picture before and after the chain. Absent when `frame` is the card that says the source is offline. */
  readonly pair?: { readonly original: Picture; readonly enhanced: EnhancedFrame };
}

/**
 * Something that a stream's process makes while anybody subscribes. An output gets one call at a time, in order. If a
 * call throws, that output alone is closed.
 */
export interface Output {
  /** What it needs of the enhancer. */
  readonly needs?: { readonly scopes?: boolean; readonly profile?: boolean };
  /** Having this keeps the stream decoding. While it works, newer frames are dropped for every output. */
  picture?(picture: LivePicture): Promise<void> | void;
  /** Each packet of the source, video and audio, timed on the monotonic clock. Other `tracks` mean a new connection. */
  packet?(packet: Packet, tracks: Tracks): Promise<void> | void;
  /** May be called at any time. */
  requestKeyframe?(): void;
  close?(): Promise<void> | void;
}

export interface OutputContext<Data> {
  /** Sends data to the subscribers in the server, as a structured clone. */
  emit(data: Data): void;
  /** The steps that the stream's status reports. */
  readonly times: StepTimes;
  /** The stream's engine, for an output that needs an enhancer of its own. */
  readonly engine: Pick<Engine, 'createEnhancer'>;
}
