import { availableParallelism } from 'node:os';
import type { Size } from '../../frame/format.ts';
import { now } from '../clock.ts';
import { type Rendition, rendition } from './renditions.ts';
import { timed } from '../../loop/step-times.ts';
import { Encoder, type EncoderSettings } from '../../ffmpeg/encoder.ts';
import { type AvFrame, toTicks } from '../../ffmpeg/ffmpeg.ts';
import { describe, Filter } from '../../ffmpeg/filter-graph.ts';
import { PerFormat } from '../../ffmpeg/per-format.ts';
import { VIDEO_TIME_BASE } from '../sources/feed.ts';
import type { LivePicture, Output, OutputContext } from './output.ts';

export type VideoCodec = 'h264' | 'vp8';

export interface VideoSpec {
  readonly codec: VideoCodec;
  readonly rung: number;
}

/** One encoded frame. H.264 is Annex B, with the parameter sets in every keyframe. */
export interface VideoChunk {
  readonly data: Uint8Array;
  /** Seconds on the monotonic clock. */
  readonly time: number;
  readonly key: boolean;
  /** When it left the encoder, on the same clock. */
  readonly madeAt: number;
}

/** Seconds between requested keyframes, however many viewers ask. */
const KEYFRAME_GAP = 0.2;
/** Frames between keyframes that nobody asked for, for players that cannot ask. */
const GOP = 300;
/** Seconds of the bitrate that one frame may take. It bounds the queue that a keyframe leaves on a full link. */
const BUFFER_SECONDS = 0.3;
/** The rate that the encoder is told. It budgets by the frame, so its bitrate is scaled by the rate that we see. */
const NOMINAL_FPS = 30;
/** A slice thread for each this many pixels. More threads cost more CPU and bits than they save in delay. */
const PIXELS_A_THREAD = 460_000;

/**
 * Changes the matrix of a picture with even sides, and nothing else. The scaler would go by way of RGB, which takes over
 * ten times as long.
 */
export const TO_BT601 = 'colorspace=space=bt470bg:fast=1:iprimaries=bt709:primaries=bt709:itrc=bt709:trc=bt709';

/** The size at which a frame's pixels are square, as WebRTC players take them to be. */
export function displaySize({ width, height, sampleAspectRatio: { num, den } }: AvFrame): Size {
  return { width: num > 0 ? Math.round((width * num) / den) : width, height };
}

/** One rendition, without B-frames or look-ahead: each frame that goes in comes straight out. */
export class VideoOutput implements Output {
  readonly #scaler = new Filter();
  readonly #encoder = new PerFormat<Encoder>();
  /** The frame rate that the encoder's bitrate is scaled for. */
  #fps = NOMINAL_FPS;
  #keyframeWanted = false;
  #keyframeAt = -Infinity;
  #time = -Infinity;
  #interval = 1 / NOMINAL_FPS;
  readonly #context: OutputContext<VideoChunk>;
  readonly #spec: VideoSpec;

  constructor(context: OutputContext<VideoChunk>, spec: VideoSpec) {
    this.#context = context;
    this.#spec = spec;
  }

  requestKeyframe(): void {
    this.#keyframeWanted = true;
  }

  async picture({ frame, time }: Pick<LivePicture, 'frame' | 'time'>): Promise<void> {
    const target = rendition(displaySize(frame), this.#spec.rung);
    using scaled = await this.#scale(frame, target);
    const encoder = await this.#encoder.get(describe(scaled, VIDEO_TIME_BASE), () => {
      this.#fps = NOMINAL_FPS;
      return Encoder.open(scaled, encoderSettings(this.#spec.codec, target));
    });
    this.#advance(time, encoder, target);
    scaled.pts = toTicks(this.#time, VIDEO_TIME_BASE);
    scaled.duration = toTicks(this.#interval, VIDEO_TIME_BASE);
    const forced = this.#keyframeWanted && now() - this.#keyframeAt >= KEYFRAME_GAP;
    if (forced) this.#keyframeWanted = false;
    for (const packet of await timed(this.#context.times, 'encode', encoder.encode(scaled, forced))) {
      // An encoder's first keyframe comes before its first viewer has connected, and must not make that viewer wait.
      if (forced) this.#keyframeAt = now();
      if (packet.isKeyframe && !forced) this.#keyframeWanted = false;
      this.#context.emit({ data: packet.data!, time: this.#time, key: packet.isKeyframe, madeAt: now() });
      packet.free();
    }
  }

  close(): void {
    this.#encoder[Symbol.dispose]();
    this.#scaler[Symbol.dispose]();
  }

  async #scale(frame: AvFrame, { width, height }: Size): Promise<AvFrame> {
    // VP8 cannot say what its matrix is: it is always BT.601.
    const matrix = this.#spec.codec === 'vp8' ? `,${TO_BT601}` : '';
    if (!matrix && width === frame.width && height === frame.height) return frame.clone()!;
    const filters = `scale=${width}:${height}:flags=bilinear${matrix},setsar=1,format=yuv420p`;
    return (await timed(this.#context.times, 'scale', this.#scaler.run(filters, [frame], VIDEO_TIME_BASE)))[0];
  }

  /** Keeps times rising, and the bitrate true to the frame rate. */
  #advance(time: number, encoder: Encoder, { bitrate }: Rendition): void {
    const step = Math.max(0.001, time - this.#time);
    this.#time = Math.max(time, this.#time + 0.001);
    if (step < 2) this.#interval += (Math.min(step, BUFFER_SECONDS) - this.#interval) / 8;
    const fps = 1 / this.#interval;
    if (this.#spec.codec !== 'h264' || Math.abs(fps / this.#fps - 1) < 0.1) return;
    this.#fps = fps;
    encoder.setBitrate((bitrate * NOMINAL_FPS) / fps, bitrate * BUFFER_SECONDS);
  }
}

function encoderSettings(codec: VideoCodec, { width, height, bitrate }: Rendition): EncoderSettings {
  const threads = Math.min(Math.ceil((width * height) / PIXELS_A_THREAD), availableParallelism(), 8);
  const common = { g: GOP, threads, maxrate: bitrate, bufsize: Math.round(bitrate * BUFFER_SECONDS) };
  const frameRate = { num: NOMINAL_FPS, den: 1 };
  if (codec === 'vp8') {
    const realtime = {
      deadline: 'realtime',
      'cpu-used': -12,
      'lag-in-frames': 0,
      'auto-alt-ref': 0,
      'max-intra-rate': 900,
    };
    return { name: 'libvpx', frameRate, options: { ...common, ...realtime, b: bitrate, minrate: bitrate, qmax: 63 } };
  }
  const options = {
    ...common,
    preset: 'ultrafast',
    tune: 'zerolatency',
    profile: 'baseline',
    crf: 21,
    'forced-idr': 1,
  };
  return { name: 'libx264', frameRate, options };
}
