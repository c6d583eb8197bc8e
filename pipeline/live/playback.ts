import type { EnhancedFrame, Enhancer } from '../engines/engine.ts';
import { now } from './clock.ts';
import { runFrameLoop } from '../loop/frame-loop.ts';
import type { StepTimes } from '../loop/step-times.ts';
import type { Packet } from '../ffmpeg/ffmpeg.ts';
import type { Picture } from '../ffmpeg/picture.ts';
import { WEB_VIDEO } from '../ffmpeg/pixel-formats.ts';
import { readPictures } from '../files/read/read-pictures.ts';
import { Backlog } from './backlog.ts';
import { type Feed, SourceError } from './sources/feed.ts';

/** While the decoder catches up, a picture is still shown this often, in seconds. */
const CATCH_UP_GLIMPSE = 0.5;
/** Seconds of packets without a picture. Some cameras send a keyframe only every 10 s. */
const UNDECODABLE = 20;
/** Seconds into the past from which a feed may go on after a pause. */
const RESUME_SLACK = 0.5;
const DEFAULT_STALL = 4;
/** In frames. */
const LONG_GOP = 300;
/** Above this many pixels one core may not decode in time, and frame threads are worth the frames that they hold back. */
const ONE_CORE_PIXELS = 2560 * 1440;
/** Each holds memory of its own, and cameras cut a frame into few slices. */
const DECODER_THREADS = 4;

export interface PlaybackHost {
  readonly enhancer: Pick<Enhancer, 'enhance'>;
  readonly times: StepTimes;
  readonly stallSeconds?: number;
  /** What is wanted of the source. Call `wake` when it changes. */
  demand(): 'nothing' | 'packets' | 'pictures';
  onPacket(packet: Packet): void;
  onPicture(enhanced: EnhancedFrame, picture: Picture): Promise<void>;
  onDrop(frames: number): void;
  /** Only a WHIP publisher can be asked. */
  requestKeyframe(): void;
}

/**
 * Plays one connection to a source until it fails. One loop reads packets into the backlog whatever the decoder does, so
 * no delay builds up. Another decodes them while pictures are wanted, and enhances only those that are still current.
 */
export class Playback {
  readonly #backlog = new Backlog(now);
  #waiting: (() => void)[] = [];
  #packetAt = now();
  #pictureAt = now();
  #shownAt = now();
  /** Pictures from before a feed's pause would date a recording, or a snapshot, to that time. */
  #staleBefore = -Infinity;
  /** Whether the decoder has caught up since it woke. Frames skipped before that are no sign of overload. */
  #caughtUp = false;
  readonly #feed: Feed;
  readonly #host: PlaybackHost;
  readonly #connection: AbortController;

  /** `connection` is the controller whose signal the feed was opened with. */
  constructor(feed: Feed, host: PlaybackHost, connection: AbortController) {
    this.#feed = feed;
    this.#host = host;
    this.#connection = connection;
  }

  /** Always rejects, with the first fault or the connection's reason, once nothing is in flight. */
  async run(): Promise<never> {
    using _ = this.#backlog;
    const { signal } = this.#connection;
    signal.addEventListener('abort', () => this.wake());
    const watchdog = setInterval(() => this.#watch(), 250);
    const fail = (error: unknown): void => this.#connection.abort(error);
    await Promise.all([this.#read().catch(fail), this.#enhance().catch(fail)]);
    clearInterval(watchdog);
    throw signal.reason;
  }

  wake(): void {
    for (const resume of this.#waiting.splice(0)) resume();
  }

  async #until(ready: () => boolean): Promise<void> {
    for (;;) {
      this.#connection.signal.throwIfAborted();
      if (ready()) return;
      await new Promise<void>((resume) => this.#waiting.push(resume));
    }
  }

  async #read(): Promise<never> {
    const [feed, host] = [this.#feed, this.#host];
    for (let first = true; ;) {
      // One packet shows that the source works.
      if (!first && feed.pausable && host.demand() === 'nothing') {
        await this.#until(() => host.demand() !== 'nothing');
        this.#staleBefore = now() - RESUME_SLACK;
      }
      const packet = await feed.read();
      if (!packet) throw new SourceError('ended', 'the source ended the stream');
      host.onPacket(packet);
      if (feed.tracks.of(packet) !== feed.tracks.video) {
        packet.free();
        continue;
      }
      first = false;
      this.#packetAt = now();
      const dropped = this.#backlog.push(packet);
      if (this.#caughtUp && host.demand() === 'pictures') host.onDrop(dropped);
      this.wake();
    }
  }

  #enhance(): Promise<void> {
    const host = this.#host;
    return runFrameLoop({
      pictures: this.#pictures(),
      enhancer: host.enhancer,
      policy: 'drop',
      output: () => WEB_VIDEO,
      sink: (enhanced, picture) => host.onPicture(enhanced, picture),
      onDrop: () => this.#caughtUp && host.onDrop(1),
      times: host.times,
      signal: this.#connection.signal,
    });
  }

  async *#pictures(): AsyncGenerator<Picture> {
    const [host, feed] = [this.#host, this.#feed];
    const backlog = this.#backlog;
    const { width, height } = feed.tracks.video.codecpar;
    const read = async (): Promise<Packet | undefined> => {
      await this.#until(() => host.demand() === 'pictures' && backlog.length > 0);
      return backlog.shift();
    };
    const decoder = { threads: DECODER_THREADS, ...(width * height <= ONE_CORE_PIXELS && { thread_type: 'slice' }) };
    const options = { decoder, onDamage: host.requestKeyframe, times: host.times };
    for await (const picture of readPictures({ ...feed.tracks, read }, options)) {
      this.#pictureAt = now();
      const late = backlog.behind || (!this.#caughtUp && backlog.length > 1);
      const stale = picture.time < Math.max(backlog.skippedTo, this.#staleBefore);
      if (stale || (late && now() - this.#shownAt < CATCH_UP_GLIMPSE)) {
        picture[Symbol.dispose]();
        if (this.#caughtUp && picture.time >= this.#staleBefore) host.onDrop(1);
      } else {
        this.#shownAt = now();
        this.#caughtUp = true;
        yield picture;
      }
    }
  }

  #watch(): void {
    const [feed, host] = [this.#feed, this.#host];
    if (host.demand() !== 'pictures') {
      this.#pictureAt = this.#shownAt = now();
      this.#caughtUp = false;
    }
    // Browsers send a keyframe only when asked, so without this a wake would decode minutes of backlog.
    if (this.#backlog.behind && (host.demand() === 'pictures' || this.#backlog.length > LONG_GOP))
      host.requestKeyframe();
    const limit = host.stallSeconds ?? feed.stallSeconds ?? DEFAULT_STALL;
    if (!feed.pausable && now() - this.#packetAt > limit) {
      this.#connection.abort(new SourceError('stalled', `the source has sent no video for ${limit} s`));
    } else if (this.#packetAt - this.#pictureAt > UNDECODABLE + limit) {
      this.#connection.abort(new SourceError('no-video', "the source's video cannot be decoded"));
    }
  }
}
