import {
  AV_DISPOSITION_ATTACHED_PIC,
  AV_DISPOSITION_DEFAULT,
  AV_DISPOSITION_DEPENDENT,
  AVERROR_EAGAIN,
  AVERROR_EOF,
  AVERROR_EXIT,
  AVFMT_FLAG_NOPARSE,
  AVMEDIA_TYPE_AUDIO,
  AVMEDIA_TYPE_VIDEO,
  AVSEEK_FLAG_BACKWARD,
} from 'node-av/constants';
import { FormatContext, InputFormat, type IOContext, type Stream } from 'node-av/lib';
import { setTimeout } from 'node:timers/promises';
import type PQueue from 'p-queue';
import { InputError } from '../input-error.ts';
import {
  allocatePacket,
  type AvOptions,
  check,
  dictionary,
  isKnown,
  MediaError,
  type Packet,
  type Ratio,
} from './ffmpeg.ts';

export interface DemuxerOptions {
  /** The demuxer's name. Default: found from the content. */
  readonly format?: string;
  readonly options?: AvOptions;
  /** Read this in place of the URL. The input closes it with `closeIo`. */
  readonly io?: IOContext;
  readonly closeIo?: () => Promise<void> | void;
  /** Fires on an interrupt and before closing: end here any read callback of `io` that is waiting. */
  readonly onInterrupt?: () => void;
  /** Calls that may wait for `io` queue here. */
  readonly queue?: PQueue;
  /** An image demuxer's data is one picture, whatever follows it (a phone's depth map or motion clip). */
  readonly singleImage?: boolean;
  /** Read on the calling thread. For a local file that is several times cheaper, but a slow disk stalls the caller. */
  readonly blocking?: boolean;
  /** Interrupts opening and every later read. */
  readonly signal?: AbortSignal;
}

/** A declared frame rate outside this range is a time base or a guess. */
const PLAUSIBLE_FPS = [0.01, 300] as const;

/** An open demuxer with a video stream. */
export class Demuxer implements AsyncDisposable {
  readonly context = new FormatContext();
  streams: readonly Stream[] = [];
  /** The main video stream. Cover art is never chosen. */
  video!: Stream;
  /** The demuxer's name. */
  format = '';
  /** Whether this is a single picture. */
  still = false;
  readonly #options: DemuxerOptions;
  #interrupted = false;
  #reads = 0;
  #reading: Promise<unknown> = Promise.resolve();
  /** Of a call that is still in the queue. */
  #queued?: AbortController;
  #closing?: Promise<void>;

  private constructor(options: DemuxerOptions) {
    this.#options = options;
  }

  /** `url` goes to FFmpeg as it is: open a user's file with `openFile`. Throws `MediaError` or `InputError`. */
  static async open(url: string, options: DemuxerOptions = {}): Promise<Demuxer> {
    const input = new Demuxer(options);
    try {
      await input.#open(url);
      return input;
    } catch (error) {
      await input.close();
      options.signal?.throwIfAborted();
      throw error;
    }
  }

  async #open(url: string): Promise<void> {
    const { format, options, io, signal, singleImage } = this.#options;
    signal?.throwIfAborted();
    const demuxer = format === undefined ? null : InputFormat.findInputFormat(format);
    if (format !== undefined && !demuxer) throw new InputError(`this build of FFmpeg cannot read ${format}`);
    this.context.allocContext();
    if (io) this.context.pb = io;
    signal?.addEventListener('abort', this.interrupt);
    using settings = dictionary(options);
    check(await this.#inQueue(() => this.context.openInput(url, demuxer, settings)), 'cannot open the input');
    this.format = this.context.iformat?.name ?? '';
    this.still = singleImage === true && this.pictures;
    // Probing a picture would decode it a second time.
    if (this.still) this.context.setFlags(AVFMT_FLAG_NOPARSE);
    else check(await this.#inQueue(() => this.context.findStreamInfo()), 'cannot read the input');
    this.streams = this.context.streams;
    this.video = mainVideo(this.streams);
    // AVIF and HEIF pictures come through the MP4 demuxer.
    this.still ||= singleImage === true && this.video.nbFrames === 1n && this.video.timeBase.den === 1;
  }

  async #inQueue(call: () => Promise<number>): Promise<number> {
    const { queue } = this.#options;
    if (!queue) return call();
    if (this.#interrupted) return AVERROR_EXIT;
    const { signal } = (this.#queued = new AbortController());
    const start = (): Promise<number> => {
      this.#queued = undefined;
      return call();
    };
    return queue
      .add(start, { signal })
      .catch((error: unknown) => (signal.aborted ? AVERROR_EXIT : Promise.reject(error)));
  }

  /** Whether this is a picture file, or a run of them. */
  get pictures(): boolean {
    return /^image2$|_pipe$/.test(this.format);
  }

  /** The declared frame rate if it is believable, else 25. Good for an encoder's hint, not for timing frames. */
  get frameRate(): Ratio {
    const plausible = ({ num, den }: Ratio): boolean => num / den >= PLAUSIBLE_FPS[0] && num / den <= PLAUSIBLE_FPS[1];
    return [this.video.avgFrameRate, this.video.rFrameRate].find(plausible) ?? { num: 25, den: 1 };
  }

  /** Seconds at which the earliest stream starts. */
  get start(): number {
    return isKnown(this.context.startTime) ? Number(this.context.startTime) / 1e6 : 0;
  }

  /** The declared length in seconds, which may be false. */
  get duration(): number | undefined {
    return this.context.duration > 0n ? Number(this.context.duration) / 1e6 : undefined;
  }

  get seekable(): boolean {
    return this.#options.io?.seekable !== 0;
  }

  /** The error code of the medium under the demuxer, or 0: it tells a failing disk from damaged content. */
  get ioError(): number {
    return this.#options.io?.error ?? 0;
  }

  /** The next packet of any stream, which the caller frees, or undefined at the end. */
  async read(): Promise<Packet | undefined> {
    const packet = allocatePacket();
    let code = AVERROR_EAGAIN as number;
    while (!this.#interrupted) {
      // An occasional iteration of the event loop lets signals and aborts through.
      if (this.#options.blocking && ++this.#reads % 256 !== 0) code = this.context.readFrameSync(packet);
      else code = await (this.#reading = this.#inQueue(() => this.context.readFrame(packet)));
      if (code >= 0) return packet;
      if (code !== AVERROR_EAGAIN) break;
      await setTimeout(5);
    }
    packet.free();
    this.#options.signal?.throwIfAborted();
    if (this.#interrupted) throw new DOMException('reading was interrupted', 'AbortError');
    if (code === AVERROR_EOF && this.ioError === 0) return undefined;
    throw new MediaError('cannot read the input', this.ioError || code);
  }

  /** Goes to the keyframe at or before a time on the input's own clock. False if the input cannot seek. */
  async seek(seconds: number): Promise<boolean> {
    return (await this.context.seekFrame(-1, BigInt(Math.round(seconds * 1e6)), AVSEEK_FLAG_BACKWARD)) >= 0;
  }

  /** Makes the read in progress, and every later one, throw. */
  readonly interrupt = (): void => {
    this.#interrupted = true;
    this.#queued?.abort();
    this.context.interrupt();
    this.#options.onInterrupt?.();
  };

  close(): Promise<void> {
    return (this.#closing ??= this.#close());
  }

  async #close(): Promise<void> {
    this.#options.signal?.removeEventListener('abort', this.interrupt);
    this.interrupt();
    await this.#reading;
    if (this.#options.blocking) this.context.closeInputSync();
    else await this.context.closeInput();
    await this.#options.closeIo?.();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}

function mainVideo(streams: readonly Stream[]): Stream {
  const videos = streams.filter(
    (stream) => stream.codecpar.codecType === AVMEDIA_TYPE_VIDEO && !stream.hasDisposition(AV_DISPOSITION_ATTACHED_PIC),
  );
  if (videos.filter((stream) => stream.hasDisposition(AV_DISPOSITION_DEPENDENT)).length > 1) {
    throw new InputError('it is a tiled HEIF picture, which is not supported: convert it to JPEG or PNG first');
  }
  const area = ({ codecpar }: Stream): number => codecpar.width * codecpar.height;
  const isDefault = (stream: Stream): number => Number(stream.hasDisposition(AV_DISPOSITION_DEFAULT));
  const [video] = videos.sort(
    (a, b) => isDefault(b) - isDefault(a) || area(b) - area(a) || Number(b.nbFrames - a.nbFrames),
  );
  if (video) return video;
  const hasAudio = streams.some((stream) => stream.codecpar.codecType === AVMEDIA_TYPE_AUDIO);
  throw new InputError(hasAudio ? 'it has only audio and no video' : 'it has no video');
}
