import { now } from '../clock.ts';
import { Retimer } from './retimer.ts';
import { isKnown, type Packet, toSeconds, toTicks } from '../../ffmpeg/ffmpeg.ts';
import type { Demuxer } from '../../ffmpeg/demuxer.ts';
import { type Feed, firstAudio, Tracks } from './feed.ts';
import { Pacer } from './pacer.ts';

/** These carry no times, and FFmpeg makes some up at 25 frames a second. */
const UNTIMED = /^(mpjpeg|mjpeg|h264|hevc|\w+_pipe)$/;
/** A still is shown again this often, so that a new viewer and a new chain need not wait long. */
const STILL_SECONDS = 0.2;
/** A playlist gains a segment only every few seconds. */
const HLS_STALL_SECONDS = 20;

export interface DemuxedOptions {
  /** Opens the input again, to play it in a loop. */
  readonly reopen?: () => Promise<Demuxer>;
  /** Runs after the input has closed. */
  readonly onClose?: () => Promise<void>;
  /** Hand out packets at their natural pace, because they can be read faster. */
  readonly paced?: boolean;
}

/** A feed from a demuxer, which it owns. */
export class DemuxedFeed implements Feed {
  readonly tracks: Tracks;
  readonly pausable: boolean;
  readonly stallSeconds?: number;
  readonly #retimer: Retimer;
  readonly #pacer?: Pacer;
  #input: Demuxer;
  /** Opened ahead of time, so that the loop has no seam. */
  #nextInput?: Promise<Demuxer>;
  /** On the input's own clock: where a video packet without a time goes. */
  #nextTime = 0;
  #hadVideo = false;
  readonly #options: DemuxedOptions;

  constructor(input: Demuxer, signal: AbortSignal, options: DemuxedOptions = {}) {
    this.#options = options;
    this.#input = input;
    this.tracks = Tracks.copy(input);
    this.pausable = options.reopen !== undefined;
    if (input.format === 'hls') this.stallSeconds = HLS_STALL_SECONDS;
    this.#retimer = new Retimer(options.paced ? undefined : now);
    this.#begin(input);
    if (options.paced) this.#pacer = new Pacer(() => this.#readTimed(), this.tracks, signal);
  }

  read(): Promise<Packet | undefined> {
    return this.#pacer ? this.#pacer.read() : this.#readTimed();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#input.interrupt();
    await this.#pacer?.close();
    await this.#input.close();
    await (await this.#nextInput?.catch(() => undefined))?.close();
    this.tracks[Symbol.dispose]();
    await this.#options.onClose?.();
  }

  #begin(input: Demuxer): void {
    this.#input = input;
    this.#nextTime = input.start;
    this.#hadVideo = false;
    if (this.#options.paced) this.#retimer.splice(input.start);
    this.#nextInput = this.#options.reopen?.();
    this.#nextInput?.catch(() => {});
  }

  async #readTimed(): Promise<Packet | undefined> {
    for (;;) {
      const packet = await this.#input.read();
      if (packet && this.#retime(packet)) return packet;
      packet?.free();
      if (packet) continue;
      if (!this.#nextInput || !this.#hadVideo) return undefined;
      await this.#input.close();
      const next = await this.#nextInput;
      this.#input = next;
      // The file was replaced: a new feed must describe it.
      if (next.video.codecpar.codecId !== this.tracks.video.codecpar.codecId || !sameHeader(next, this.tracks))
        return undefined;
      this.#begin(next);
    }
  }

  /** Moves a packet to its track and onto the retimer. False if it has no place there. */
  #retime(packet: Packet): boolean {
    const input = this.#input;
    // RTMP does not name a track until its first packet, which may come long after the probe.
    if (packet.streamIndex >= input.streams.length) {
      input.streams = input.context.streams;
      this.tracks.copyAudio(input);
    }
    const isVideo = packet.streamIndex === input.video.index;
    const [from, to] = isVideo ? [input.video, this.tracks.video] : [firstAudio(input), this.tracks.audio];
    if (!from || !to || packet.streamIndex !== from.index) return false;
    const seconds = (ticks: bigint): number | undefined =>
      isKnown(ticks) ? toSeconds(ticks, from.timeBase) : undefined;
    let [dts, pts] = [seconds(packet.dts), seconds(packet.pts)];
    let duration = toSeconds(packet.duration, from.timeBase);
    let offset: number | undefined;
    if (isVideo) {
      if (input.still) duration = STILL_SECONDS;
      else if (!(duration > 0 && duration < 10)) duration = input.frameRate.den / input.frameRate.num;
      if (!this.#options.paced && UNTIMED.test(input.format)) dts = pts = now();
      dts ??= pts ?? this.#nextTime;
      this.#nextTime = dts + duration;
      this.#hadVideo = true;
      offset = this.#retimer.placeVideo(dts, Math.max(0, (pts ?? dts) - dts) + duration);
    } else {
      dts ??= pts;
      offset = dts === undefined ? undefined : this.#retimer.placeAudio(dts);
    }
    if (offset === undefined || dts === undefined) return false;
    packet.streamIndex = to.index;
    packet.dts = toTicks(dts + offset, to.timeBase);
    if (pts !== undefined) packet.pts = toTicks(pts + offset, to.timeBase);
    packet.duration = toTicks(duration, to.timeBase);
    return true;
  }
}

function sameHeader({ video }: Demuxer, tracks: Tracks): boolean {
  const [a, b] = [video, tracks.video].map(({ codecpar }) => codecpar.extradata ?? Buffer.alloc(0));
  return a.equals(b);
}
