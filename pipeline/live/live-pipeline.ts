import { setTimeout as sleep } from 'node:timers/promises';
import { TRIAL_FORMAT, tryChain } from '../compiler/trial.ts';
import type { Engine, EnhancedFrame, Enhancer, EnhancerSettings } from '../engines/engine.ts';
import type { Frame, PixelFormat } from '../frame/format.ts';
import { InputError } from '../input-error.ts';
import { BackOff } from './back-off.ts';
import { now } from './clock.ts';
import type { Cause, PipelineSettings } from './protocol.ts';
import { StatusKeeper } from './status-keeper.ts';
import { type AvFrame, MediaError, type Packet, toTicks } from '../ffmpeg/ffmpeg.ts';
import { FramePool } from '../ffmpeg/frame-pool.ts';
import type { Picture } from '../ffmpeg/picture.ts';
import { type Feed, SourceError, VIDEO_TIME_BASE } from './sources/feed.ts';
import { drawOfflineCard } from './outputs/offline-card.ts';
import { openFeed } from './sources/open-feed.ts';
import { OpenOutputs, type Report } from './outputs/open-outputs.ts';
import { Playback, type PlaybackHost } from './playback.ts';
import { IngestQueue } from './sources/ingest-feed.ts';
import { displaySize } from './outputs/video-output.ts';

const OPEN_SECONDS = 10;
/** Cameras lock an account after a few wrong passwords in quick succession. */
const WRONG_PASSWORD_WAIT = 5;
/** The offline card is sent this often, once there has been no picture for `after`, in seconds. */
const CARD = { every: 0.2, after: 1, size: { width: 640, height: 360 } };
const NO_PUBLISHER: Cause = { code: 'no-publisher', message: 'nobody is publishing to this stream' };

/** One stream, from its source to its outputs. It reconnects for ever. */
export class LivePipeline {
  readonly outputs: OpenOutputs;
  readonly ingest: IngestQueue;
  readonly #status: StatusKeeper;
  readonly #pool = new FramePool();
  #enhancerSettings: EnhancerSettings;
  #connection = new AbortController();
  #playback?: Playback;
  #pictureAt = -Infinity;
  #card?: AvFrame;
  readonly #settings: PipelineSettings;
  readonly #enhancer: Enhancer;
  readonly #report: (report: Report) => void;

  constructor(settings: PipelineSettings, enhancer: Enhancer, engine: Engine, report: (report: Report) => void) {
    this.#settings = settings;
    this.#enhancer = enhancer;
    this.#report = report;
    this.#enhancerSettings = settings.enhancer;
    this.#status = new StatusKeeper(engine.description, (status) => report({ type: 'status', status }));
    this.outputs = new OpenOutputs(report, { times: this.#status.times, engine }, () => this.#demandChanged());
    this.ingest = new IngestQueue(() => report({ type: 'keyframe-needed' }));
  }

  /** Throws an `InputError`, and changes nothing, if the enhancer refuses. */
  configure(settings: Partial<EnhancerSettings>): void {
    const { input, output } = this.#status.current;
    // Until somebody watches, the enhancer has had no frame, and only the source knows the picture's size.
    if (settings.chain && input && !output) {
      tryChain(settings.chain, { ...TRIAL_FORMAT, width: input.width, height: input.height });
    }
    const next = { ...this.#enhancerSettings, ...settings };
    const wanted = (what: 'scopes' | 'profile'): boolean =>
      Boolean(next[what]) || this.outputs.some(({ needs }) => needs?.[what]);
    this.#enhancer.configure({ ...settings, scopes: wanted('scopes'), profile: wanted('profile') });
    this.#enhancerSettings = next;
  }

  /** Rejects only for a fault that a new connection cannot mend, such as a lost GPU device. */
  async run(): Promise<never> {
    void this.#showCard();
    const backOff = new BackOff(now);
    const isWhip = this.#settings.source.kind === 'whip';
    if (isWhip) this.#status.update({ state: 'offline', cause: NO_PUBLISHER });
    for (;;) {
      const cause = await this.#connect().catch(causeOf);
      const shown = isWhip && cause.code === 'ended' ? NO_PUBLISHER : cause;
      this.#status.update({ state: 'offline', cause: shown, audio: false });
      const wait = backOff.next();
      if (!isWhip) await sleep(1000 * Math.max(wait, cause.code === 'wrong-password' ? WRONG_PASSWORD_WAIT : 0));
    }
  }

  async #connect(): Promise<never> {
    const connection = (this.#connection = new AbortController());
    await using feed = await this.#open(connection);
    this.#enhancer.reset();
    this.#playback = new Playback(feed, this.#host(feed), connection);
    try {
      return await this.#playback.run();
    } finally {
      await this.outputs.settled();
    }
  }

  async #open(connection: AbortController): Promise<Feed> {
    const giveUp = (): void =>
      connection.abort(new SourceError('no-video', `the source sent nothing for ${OPEN_SECONDS} s`));
    const timer = this.#settings.source.kind === 'whip' ? undefined : setTimeout(giveUp, OPEN_SECONDS * 1000);
    try {
      return await openFeed(this.#settings, this.ingest, connection);
    } finally {
      clearTimeout(timer);
    }
  }

  #host(feed: Feed): PlaybackHost {
    const { tracks } = feed;
    const { width, height } = tracks.video.codecpar;
    const codec = tracks.videoCodec;
    if (width > 0) this.#status.update({ input: { width, height, codec } });
    const fatal = (error: unknown): never => {
      // The frame loop stops only once its read does.
      this.#connection.abort(error);
      throw error;
    };
    return {
      enhancer: { enhance: (frame, format) => this.#enhance(frame, format).catch(fatal) },
      times: this.#status.times,
      stallSeconds: this.#settings.stallSeconds,
      demand: () => this.#demand(),
      onPacket: (packet: Packet) => {
        this.outputs.packet(packet, tracks);
        if (tracks.of(packet) !== tracks.video) return this.#status.update({ audio: true });
        this.#status.counts.lastFrameAt = now();
        if (this.#demand() !== 'pictures') this.#status.update({ state: 'idle', cause: undefined });
      },
      onPicture: (enhanced, picture) => this.#deliver(enhanced, picture, codec).catch(fatal),
      onDrop: (frames) => (this.#status.counts.drops += frames),
      requestKeyframe: () => this.#report({ type: 'keyframe-needed' }),
    };
  }

  async #enhance(frame: Frame, format?: PixelFormat): Promise<EnhancedFrame> {
    const start = performance.now();
    const enhanced = await this.#enhancer.enhance(frame, format);
    this.#status.findings.add(enhanced.findings);
    // A profiling enhancer names its own steps.
    if (!enhanced.timings) this.#status.times.add('enhance', performance.now() - start);
    return enhanced;
  }

  async #deliver(enhanced: EnhancedFrame, original: Picture, codec: string): Promise<void> {
    using frame = await this.#pool.copy([enhanced], original, { even: true });
    this.#pictureAt = now();
    this.#status.counts.frames++;
    const { width, height } = original.format;
    const state = this.#demand() === 'pictures' ? 'live' : 'idle';
    this.#status.update({ state, cause: undefined, input: { width, height, codec }, output: displaySize(frame) });
    await this.outputs.picture({ frame, time: original.time, pair: { original, enhanced } });
  }

  #demand(): ReturnType<PlaybackHost['demand']> {
    if (this.#settings.alwaysOn || this.outputs.some((output) => output.picture)) return 'pictures';
    return this.outputs.some(() => true) ? 'packets' : 'nothing';
  }

  #demandChanged(): void {
    this.configure({});
    if (this.#demand() !== 'pictures' && this.#status.current.state === 'live') this.#status.update({ state: 'idle' });
    this.#playback?.wake();
  }

  async #showCard(): Promise<never> {
    for (;;) {
      await sleep(CARD.every * 1000);
      const { state, output } = this.#status.current;
      if (state !== 'offline' || now() - this.#pictureAt < CARD.after) {
        this.#card?.free();
        this.#card = undefined;
      } else if (this.outputs.some((each) => each.picture)) {
        const [frame, time] = [(this.#card ??= drawOfflineCard(output ?? CARD.size)), now()];
        frame.pts = toTicks(time, VIDEO_TIME_BASE);
        await this.outputs.picture({ frame, time });
      }
    }
  }
}

/** FFmpeg's and our own messages are fixed texts, so no password can be in them. Any other fault is passed on. */
function causeOf(error: unknown): Cause {
  if (error instanceof SourceError) return { code: error.code, message: error.message };
  if (error instanceof InputError) return { code: 'no-video', message: error.message };
  if (error instanceof MediaError) return { code: 'failed', message: error.message };
  throw error;
}
