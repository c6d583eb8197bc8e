import { AV_LOG_QUIET, AV_NOPTS_VALUE, AVERROR_EAGAIN, AVERROR_EOF } from 'node-av/constants';
import { Dictionary, FFmpegError, Frame as AvFrame, Log, Packet, Rational } from 'node-av/lib';

// FFmpeg's log names neither the job nor the time, and it prints passwords. Faults are reported from return codes.
Log.setLevel(AV_LOG_QUIET);

export type { AvFrame, Packet };

export interface Ratio {
  readonly num: number;
  readonly den: number;
}

/** Options of a demuxer, muxer or codec, by FFmpeg's names. */
export type AvOptions = Readonly<Record<string, string | number | undefined>>;

/** A failed FFmpeg call. */
export class MediaError extends Error {
  override readonly name = 'MediaError';
  /** FFmpeg's negative error code. */
  readonly code: number;

  constructor(action: string, code: number) {
    super(`${action}: ${FFmpegError.strerror(code)}`);
    this.code = code;
  }
}

/** Throws a `MediaError` for a negative return code. `action` reads like `cannot open the encoder`. */
export function check(code: number, action: string): void {
  if (code < 0) throw new MediaError(action, code);
}

/** Whether a receive call says that there is nothing more for now, or for good. */
export function isDrained(code: number): boolean {
  return code === AVERROR_EAGAIN || code === AVERROR_EOF;
}

export function allocateFrame(): AvFrame {
  const frame = new AvFrame();
  frame.alloc();
  return frame;
}

export function allocatePacket(): Packet {
  const packet = new Packet();
  packet.alloc();
  return packet;
}

export function dictionary(options: AvOptions = {}): Dictionary {
  return Dictionary.fromObject(options);
}

export function rational({ num, den }: Ratio): Rational {
  return new Rational(num, den);
}

export function isKnown(timestamp: bigint): boolean {
  return timestamp !== AV_NOPTS_VALUE;
}

export function toSeconds(ticks: bigint, timeBase: Ratio): number {
  return (Number(ticks) * timeBase.num) / timeBase.den;
}

/** A packet's presentation time in seconds, or failing that its decoding time. */
export function shownAt({ pts, dts }: Packet, timeBase: Ratio): number {
  return toSeconds(isKnown(pts) ? pts : dts, timeBase);
}

export function toTicks(seconds: number, timeBase: Ratio): bigint {
  return BigInt(Math.round((seconds * timeBase.den) / timeBase.num));
}
