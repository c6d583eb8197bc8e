import {
  AV_DISPOSITION_DEFAULT,
  AV_FRAME_DATA_A53_CC,
  AV_PKT_DATA_SPHERICAL,
  AV_PKT_DATA_STEREO3D,
  AVFMT_GLOBALHEADER,
} from 'node-av/constants';
import type { Stream } from 'node-av/lib';
import { open } from 'node:fs/promises';
import type { Writable } from 'node:stream';
import { InputError } from '../../input-error.ts';
import { Queue } from '../../loop/queue.ts';
import { timed } from '../../loop/step-times.ts';
import { BorrowedFrame } from '../../ffmpeg/borrowed-frame.ts';
import { Encoder } from '../../ffmpeg/encoder.ts';
import { type AvFrame, type AvOptions, type Packet, rational, type Ratio } from '../../ffmpeg/ffmpeg.ts';
import { preferHardware } from '../../ffmpeg/hardware.ts';
import type { Demuxer } from '../../ffmpeg/demuxer.ts';
import type { Chapter } from '../metadata/read-chapters.ts';
import { readStillMetadata } from '../metadata/still-metadata.ts';
import { carriedTags, needsFreeFormTags } from '../metadata/tags.ts';
import { type ChapterPatch, matroskaChapters, mp4Chapters } from '../metadata/write-chapters.ts';
import { Muxer } from '../../ffmpeg/muxer.ts';
import type { Picture } from '../../ffmpeg/picture.ts';
import type { Encoding } from './encoding.ts';
import { type Container, CONTAINERS } from './formats.ts';
import { addTrack, codecName, describeTrack, mayHoldPicture, setTags } from './tracks.ts';
import { MAY_SHOW, type Track, type Writer, type WriterOptions } from './writer.ts';

/** Frames that may wait for the encoder. */
const QUEUED_FRAMES = 3;
/** Other tracks wait in memory until the first picture lets the header be written. */
const MAX_EARLY_BYTES = 512 * 2 ** 20;
/** Pixels in about 20 s of 1080p. A shorter job would not repay a trial of hardware encoders. */
const WORTH_A_TRIAL = 600 * 1920 * 1080;

export interface VideoWriterOptions extends WriterOptions {
  readonly frameRate: Ratio;
  readonly chapters: readonly Chapter[];
  /** The expected length, if a hardware encoder may be tried. */
  readonly hardwareSeconds?: number;
}

/** Writes video into a container, with all of the input's other tracks, tags and chapters that it can hold. */
export class VideoWriter implements Writer {
  readonly #target: string | Writable;
  readonly #input?: Demuxer;
  readonly #options: VideoWriterOptions;
  readonly #container: Container;
  readonly #muxer: Muxer;
  readonly #frames = new Queue<AvFrame>(QUEUED_FRAMES);
  readonly #tracks = new Map<number, Track>();
  /** Undefined once the header is written. */
  #early?: Packet[] = [];
  #earlyBytes = 0;
  #encoder?: Encoder;
  #encoding?: Promise<void>;
  #failure?: { error: unknown };
  #addChapters?: () => Promise<void>;

  /** `target` is an absolute path or a stream. */
  constructor(target: string | Writable, input: Demuxer | undefined, options: VideoWriterOptions) {
    this.#target = target;
    this.#input = input;
    this.#options = options;
    this.#container = CONTAINERS[options.format]!;
    const url = typeof target === 'string' ? `file:${target}` : target;
    this.#muxer = new Muxer(url, this.#container.muxer, options);
  }

  get encoderName(): string | undefined {
    return this.#encoder?.name;
  }

  /** x264 copies a picture before its call returns. Hardware encoders may keep it. */
  get borrows(): boolean {
    return this.encoderName === 'libx264';
  }

  async carry(packet: Packet): Promise<void> {
    const index = packet.streamIndex;
    if (!this.#input || index === this.#input.video.index) return;
    if (index >= this.#input.streams.length) return this.#options.dropped(`track ${index} (it begins in mid-file)`);
    if (!this.#early) return this.#tracks.get(index)?.write(packet.clone());
    this.#early.push(packet.clone()!);
    this.#earlyBytes += packet.size;
    if (this.#earlyBytes > MAX_EARLY_BYTES)
      throw new InputError('no picture comes in its first 512 MB of other tracks');
  }

  async write(frame: AvFrame, encoding: Encoding, source: Picture | undefined): Promise<void> {
    if (!this.#encoding && source && readStillMetadata(source.av).profile) this.#options.dropped('the colour profile');
    const captions = source?.av.getSideData(AV_FRAME_DATA_A53_CC);
    if (captions && encoding.codec === 'h264') captions.copy(frame.newSideData(AV_FRAME_DATA_A53_CC, captions.length));
    else if (captions) this.#options.dropped('the closed captions');
    this.#encoding ??= this.#encodeAll(encoding);
    await this.#frames.room();
    this.#frames.push(frame);
    if (this.#failure) throw this.#failure.error;
  }

  async #encodeAll(encoding: Encoding): Promise<void> {
    let stream: Stream | undefined;
    let count = 0;
    const encode = async (frame: AvFrame | null): Promise<void> => {
      if (this.#failure) return;
      try {
        stream ??= await this.#start(frame!, encoding);
        if (frame instanceof BorrowedFrame) frame.checkValid();
        const encoder = this.#encoder!;
        if (frame) count++;
        for (const packet of await timed(this.#options.times, 'encode', encoder.encode(frame))) {
          // x265 learns its delay from the third frame. Without one, `dts` is whatever was in memory.
          if (!frame && count < 3 && encoder.name === 'libx265') packet.dts = packet.pts;
          await this.#muxer.write(packet, stream, encoder.context.timeBase);
        }
      } catch (error) {
        this.#failure = { error };
      }
    };
    for await (using frame of this.#frames) await encode(frame);
    await encode(null);
  }

  async #start(frame: AvFrame, encoding: Encoding): Promise<Stream> {
    const { frameRate, hardwareSeconds = 0 } = this.#options;
    const { muxer } = this.#container;
    const globalHeader = this.#muxer.context.oformat!.hasFlags(AVFMT_GLOBALHEADER);
    const pixels = (hardwareSeconds * frame.width * frame.height * frameRate.num) / frameRate.den;
    const settings = { ...encoding, frameRate, globalHeader };
    const chosen = pixels >= WORTH_A_TRIAL ? await preferHardware(encoding.codec, frame, settings) : settings;
    this.#encoder = await Encoder.open(frame, chosen);

    const stream = this.#muxer.addEncoded(this.#encoder);
    stream.disposition = AV_DISPOSITION_DEFAULT;
    stream.avgFrameRate = rational(frameRate);
    // What tells a player that the picture is 360-degree or 3D.
    for (const type of [AV_PKT_DATA_SPHERICAL, AV_PKT_DATA_STEREO3D]) {
      const data = this.#input?.video.codecpar.getCodedSideData(type);
      if (data) stream.codecpar.addCodedSideData(type, data);
    }
    const isQuickTime = muxer === 'mp4' || muxer === 'mov';
    // Apple's players refuse the default tag, `hev1`.
    if (isQuickTime && encoding.codec === 'hevc') stream.codecpar.codecTag = 'hvc1';
    const chapters = this.#planChapters();
    const tags = carriedTags(this.#input?.context.metadata ?? null);
    const freeForm = needsFreeFormTags(tags, muxer);
    setTags(this.#muxer.context, tags);
    setTags(stream, { ...carriedTags(this.#input?.video.metadata ?? null), ...chapters?.videoTags });
    await this.#addTracks(muxer === 'matroska' || (muxer === 'mp4' && !freeForm));

    await this.#muxer.start({ ...this.#muxerOptions(isQuickTime, freeForm), ...chapters?.muxerOptions });
    if (chapters) {
      await this.#muxer.context.flush();
      const headerBytes = Number(this.#muxer.context.pbBytes);
      this.#addChapters = async () => {
        await using file = await open(this.#target as string, 'r+');
        await chapters.apply(file, headerBytes);
      };
    }
    for (let packet = this.#early!.shift(); packet; packet = this.#early!.shift()) {
      await (this.#tracks.get(packet.streamIndex)?.write(packet) ?? packet.free());
    }
    this.#early = undefined;
    return stream;
  }

  #muxerOptions(isQuickTime: boolean, freeForm: boolean): AvOptions {
    // Without `bitexact` Matroska gets random ids, and a repeated job would have another hash.
    if (!isQuickTime) return { loop: 0, plays: 0, fflags: '+bitexact' };
    const layout = typeof this.#target === 'string' ? 'faststart' : 'frag_keyframe+delay_moov+default_base_moof';
    // The default movie clock counts milliseconds, too coarse for a late start. 360-degree boxes are unofficial.
    return {
      movflags: `+${layout}${freeForm ? '+use_metadata_tags' : ''}`,
      movie_timescale: 90_000,
      strict: 'unofficial',
    };
  }

  #planChapters(): ChapterPatch | undefined {
    const { chapters, dropped } = this.#options;
    if (chapters.length === 0) return undefined;
    const plans = { mp4: mp4Chapters, mov: mp4Chapters, matroska: matroskaChapters, webm: matroskaChapters };
    const plan = typeof this.#target === 'string' ? plans[this.#container.muxer as 'mp4']?.(chapters) : undefined;
    if (!plan) dropped('the chapters');
    else if (plan.count < chapters.length) dropped(`every chapter after the first ${plan.count}`);
    return plan;
  }

  async #addTracks(holdsCover: boolean): Promise<void> {
    for (const source of this.#input?.streams ?? []) {
      if (source === this.#input?.video) continue;
      if (this.#options.masked && mayHoldPicture(source)) {
        this.#options.dropped(describeTrack(source) + MAY_SHOW);
        continue;
      }
      const cover = holdsCover ? this.#early?.find(({ streamIndex }) => streamIndex === source.index) : undefined;
      const track = await addTrack(source, this.#muxer, this.#container, cover);
      // QuickTime keeps chapters and the timecode in tracks. They are carried as chapters and as a tag.
      const isCarriedOtherwise = codecName(source) === 'bin_data' && source.codecpar.codecTagString === 'text';
      if (track) this.#tracks.set(source.index, track);
      else if (!isCarriedOtherwise && source.codecpar.codecTagString !== 'tmcd') {
        this.#options.dropped(describeTrack(source));
      }
    }
  }

  async finish(): Promise<void> {
    this.#frames.end();
    await this.#encoding;
    if (this.#failure) throw this.#failure.error;
    for (const track of this.#tracks.values()) await track.write(null);
    await this.#muxer.finish();
    await this.#muxer.close();
    await this.#addChapters?.();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#failure ??= { error: new Error('the writer is closed') };
    this.#frames.end();
    await this.#encoding;
    await this.#muxer.close();
    for (const packet of this.#early?.splice(0) ?? []) packet.free();
    for (const track of this.#tracks.values()) track[Symbol.dispose]?.();
    this.#encoder?.[Symbol.dispose]();
  }
}
