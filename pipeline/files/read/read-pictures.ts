import {
  AV_CODEC_ID_TIFF,
  AV_FRAME_FLAG_CORRUPT,
  AV_PKT_DATA_FRAME_CROPPING,
  AV_PKT_FLAG_CORRUPT,
} from 'node-av/constants';
import { checkSize, MAX_SIDE } from '../../frame/format.ts';
import { type StepTimes, timed } from '../../loop/step-times.ts';
import { Decoder } from '../../ffmpeg/decoder.ts';
import { type AvFrame, type AvOptions, isKnown, type Packet, toSeconds } from '../../ffmpeg/ffmpeg.ts';
import { FrameClock } from './frame-clock.ts';
import type { Demuxer } from '../../ffmpeg/demuxer.ts';
import { type Picture, toPictures } from '../../ffmpeg/picture.ts';
import { planTiffRepair } from './tiff-repair.ts';

/** A `Demuxer`, or a stand-in for a source without a demuxer. */
export type VideoInput = Pick<Demuxer, 'video' | 'still' | 'frameRate' | 'read'>;

export interface ReadOptions {
  /** Where packets come from, in place of `input.read()`: to pace, loop, retime or cut them. */
  readonly read?: () => Promise<Packet | undefined>;
  /** Sees every packet of every stream before it is decoded. It is freed afterwards: `clone()` it to keep it. */
  readonly onPacket?: (packet: Packet) => Promise<void> | void;
  /** Fires for each damaged video packet or frame, with its time in seconds. Decoding carries on. */
  readonly onDamage?: (time: number) => void;
  /** Whether the frame at a time is wanted. Default: all are. */
  readonly keep?: (time: number) => boolean;
  /** The time in seconds of the first frame of a stream without timestamps. Default: 0. */
  readonly origin?: number;
  readonly decoder?: AvOptions;
  /** Fit later pictures into the size of the first. */
  readonly keepSize?: boolean;
  /** Fit them without black bars, whatever their shape. */
  readonly stretch?: boolean;
  /** Gets `demux`, `decode` and `filter`. */
  readonly times?: StepTimes;
}

/** The input's video as a player shows it, in order and with rising times. The caller disposes each picture. */
export function readPictures(input: VideoInput, options: ReadOptions = {}): AsyncGenerator<Picture> {
  const { codecpar } = input.video;
  const margins = codecpar.getCodedSideData(AV_PKT_DATA_FRAME_CROPPING);
  const crop = margins ? [0, 4, 8, 12].map((offset) => margins.readUInt32LE(offset)) : undefined;
  return toPictures(decodeFrames(input, options), { ...options, crop });
}

/** The input's video frames as they are stored, with repaired times. The caller frees each. */
export async function* decodeFrames(input: VideoInput, options: ReadOptions = {}): AsyncGenerator<AvFrame> {
  const { read = () => input.read(), onPacket, onDamage, times } = options;
  const { index, timeBase, codecpar, sampleAspectRatio } = input.video;
  if (Math.max(codecpar.width, codecpar.height) > MAX_SIDE) checkSize(codecpar);
  const isTiff = codecpar.codecId === AV_CODEC_ID_TIFF;
  // Frame threads have nothing to share out in a still, and would part a TIFF's frame from its tiles.
  using decoder = await Decoder.open(input.video, {
    ...((input.still || isTiff) && { threads: 1 }),
    ...options.decoder,
  });
  const clock = new FrameClock(timeBase, input.frameRate, options.origin);
  let time = 0;
  for (let ended = false; !ended;) {
    using packet = await timed(times, 'demux', read);
    ended = !packet;
    if (packet) {
      await onPacket?.(packet);
      if (packet.streamIndex !== index) continue;
      if (isKnown(packet.dts)) time = toSeconds(packet.dts, timeBase);
    }
    const file = isTiff && packet?.data;
    const repair = file ? planTiffRepair(file) : undefined;
    if (repair?.file) packet!.data = repair.file;
    const { frames, error } = await timed(times, 'decode', decoder.decode(packet ?? null));
    ended ||= input.still && frames.length > 0;
    if (error < 0 || packet?.hasFlags(AV_PKT_FLAG_CORRUPT)) onDamage?.(time);
    try {
      for (let frame = frames.shift(); frame; frame = frames.shift()) {
        clock.stamp(frame);
        if (repair) frame = await repair.apply(frame);
        time = toSeconds(frame.pts, clock.timeBase);
        if (frame.decodeErrorFlags !== 0 || frame.hasFlags(AV_FRAME_FLAG_CORRUPT)) onDamage?.(time);
        // Players trust the container's pixel aspect over the codec's.
        if (sampleAspectRatio.num > 0) frame.sampleAspectRatio = sampleAspectRatio;
        if (options.keep?.(time) ?? true) yield frame;
        else frame.free();
      }
    } finally {
      for (const frame of frames) frame.free();
    }
  }
}
