import { batch, signal } from '@preact/signals';
import { Call, type CallEnd } from './call.ts';

/** Retries are further apart while the MJPEG fallback is showing. */
const RETRY_MS = { usual: 1000, blocked: 5000 };

export interface View {
  /** Whether each frame holds before and after. */
  readonly stacked: boolean;
  /** A browser holds the picture back to match the sound, so sound is not asked for until somebody listens. */
  readonly heard: boolean;
}

export interface Feed extends View {
  readonly call: Call;
  readonly video: HTMLVideoElement;
}

/** Plays a stream over WHEP, and reconnects. On a change of view the old feed stays until the new one has a picture. */
export class Playback {
  readonly shown = signal<Feed | undefined>(undefined);
  /** Why the last attempt failed, until one succeeds. */
  readonly trouble = signal<CallEnd>({});
  #next?: Feed;
  #retry?: ReturnType<typeof setTimeout>;
  readonly #stream: string;

  constructor(stream: string) {
    this.#stream = stream;
  }

  play({ stacked, heard }: View): void {
    this.#abandonNext();
    const shown = this.shown.peek();
    if (shown?.heard) shown.video.muted = !heard;
    if (shown?.stacked === stacked && shown.heard === heard) return;
    const video = Object.assign(document.createElement('video'), { muted: !heard, playsInline: true, autoplay: true });
    const feed: Feed = (this.#next = { video, stacked, heard, call: new Call((end) => this.#ended(feed, end)) });
    const { connection } = feed.call;
    video.srcObject = new MediaStream(
      (heard ? ['video', 'audio'] : ['video']).map(
        (kind) => connection.addTransceiver(kind, { direction: 'recvonly' }).receiver.track,
      ),
    );
    video.onloadeddata = video.onresize = () => feed === this.#next && video.readyState >= 2 && this.#show(feed);
    // Where the browser will not start with sound, the picture must not wait for it.
    video.play().catch(() =>
      Object.assign(video, { muted: true })
        .play()
        .catch(() => {}),
    );
    feed.call.start(`whep/${encodeURIComponent(this.#stream)}${stacked ? '?view=compare' : ''}`);
  }

  stop(): void {
    this.#abandonNext();
    this.#replace(undefined, {});
  }

  #show(feed: Feed): void {
    this.#next = undefined;
    this.#replace(feed, {});
  }

  #replace(feed: Feed | undefined, trouble: CallEnd): void {
    const old = this.shown.peek();
    old?.call.close();
    if (old) old.video.srcObject = null;
    batch(() => ([this.shown.value, this.trouble.value] = [feed, trouble]));
  }

  #ended(feed: Feed, end: CallEnd): void {
    const view = this.#next ?? feed;
    this.#abandonNext();
    this.#replace(undefined, end);
    this.#retry = setTimeout(() => this.play(view), end.blockage ? RETRY_MS.blocked : RETRY_MS.usual);
  }

  #abandonNext(): void {
    clearTimeout(this.#retry);
    this.#next?.call.close();
    this.#next = undefined;
  }
}
