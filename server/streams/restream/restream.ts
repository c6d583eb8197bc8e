import type { Logger } from 'pino';
import { BackOff } from '../../../pipeline/live/back-off.ts';
import { type Clock, now } from '../../../pipeline/live/clock.ts';
import type { RestreamChunk } from '../../../pipeline/live/restream/chunks.ts';
import { rendition } from '../../../pipeline/live/outputs/renditions.ts';
import type { RestreamStatus } from '../../http/schemas.ts';
import type { OutputSource, Subscription } from '../subscriptions.ts';
import type { Sender } from './sender.ts';

/** Seconds between keyframes. CDNs ask for 2, and a reader that cannot ask for one waits this long at most. */
const KEYFRAME_EVERY = 2;
/** Seconds that a target may be behind before it loses frames, and before it loses its connection. */
const BEHIND = { skip: 2, lost: 10 };
const CONNECT_SECONDS = 10;
const RETRY_SECONDS = 1;
/** Seconds after its last packet that a stream still counts as having sound. */
const SOUND_HOLD = 2;
/** A stream that has never had a picture sends a card, whose own parameter sets give its size. */
const UNKNOWN_SIZE = { width: 640, height: 360 };

interface Attempt {
  readonly since: number;
  readonly width: number;
  readonly height: number;
  readonly sound: boolean;
  connected?: boolean;
  /** `starting` and `skipping` both wait for a keyframe. */
  flow: 'starting' | 'flowing' | 'skipping';
}

/**
 * Keeps one stream going to one target, from the encode that its viewers share. It never waits for the target: one
 * that is slow skips to a keyframe, and one that is stuck or gone is connected anew.
 */
export class Restream {
  readonly #sender: Sender;
  readonly #backOff: BackOff;
  #video?: Subscription;
  #audio?: Subscription;
  #resubscribe?: NodeJS.Timeout;
  #attempt?: Attempt;
  #error?: string;
  #drops = 0;
  readonly #at = { retry: -Infinity, keyframe: -Infinity, sound: -Infinity };
  readonly #stream: OutputSource;
  readonly #label: string;
  readonly #log: Logger;
  readonly #clock: Clock;

  constructor(
    stream: OutputSource,
    label: string,
    createSender: (requestKeyframe: () => void) => Sender,
    log: Logger,
    clock: Clock = now,
  ) {
    this.#stream = stream;
    this.#label = label;
    this.#log = log;
    this.#clock = clock;
    this.#backOff = new BackOff(clock, RETRY_SECONDS);
    this.#sender = createSender(() => this.#requestKeyframe(KEYFRAME_EVERY / 2));
    this.#subscribe();
  }

  get status(): RestreamStatus {
    const state = this.#error ? 'failed' : this.#attempt?.connected ? 'publishing' : 'connecting';
    return { target: this.#label, state, error: this.#error, drops: this.#drops };
  }

  close(): Promise<void> {
    this.#unsubscribe();
    this.#attempt = undefined;
    return this.#sender.close();
  }

  #subscribe(): void {
    const onEnd = (reason: string): void => {
      void this.close();
      this.#fail(reason);
      this.#resubscribe = setTimeout(() => this.#subscribe(), 5000 * RETRY_SECONDS);
    };
    this.#audio = this.#stream.subscribe(
      { kind: 'opus' },
      { onData: ({ data, time }) => this.#takeSound({ track: 'audio', data, time, key: true }), onEnd },
    );
    this.#video = this.#stream.subscribe(
      { kind: 'video', codec: 'h264', rung: 0 },
      { onData: ({ data, time, key }) => this.#takeFrame({ track: 'video', data, time, key }), onEnd },
    );
  }

  #unsubscribe(): void {
    clearTimeout(this.#resubscribe);
    this.#video?.close();
    this.#audio?.close();
  }

  #takeSound(chunk: RestreamChunk): void {
    this.#at.sound = this.#clock();
    if (this.#attempt?.flow === 'flowing' && this.#sender.behind < BEHIND.skip) this.#sender.send(chunk);
  }

  #takeFrame(chunk: RestreamChunk): void {
    if (chunk.key) this.#at.keyframe = this.#clock();
    this.#requestKeyframe(KEYFRAME_EVERY);
    if (chunk.key && this.#clock() >= this.#at.retry) this.#connectIfNeeded(chunk);
    const attempt = this.#attempt;
    if (!attempt) return;
    const { behind } = this.#sender;
    if (attempt.connected ? behind > BEHIND.lost : this.#clock() - attempt.since > CONNECT_SECONDS) {
      void this.#sender.close();
      return this.#fail(attempt.connected ? 'the server has stopped taking data' : 'the server does not answer');
    }
    if (!attempt.connected) return;
    if (behind >= BEHIND.skip) attempt.flow = 'skipping';
    else if (chunk.key && (attempt.flow === 'starting' || behind < BEHIND.skip / 4)) attempt.flow = 'flowing';
    if (attempt.flow === 'flowing') this.#sender.send(chunk);
    else if (attempt.flow === 'skipping') this.#drops++;
  }

  /** A target is told the tracks and the size once, so a new size or new sound takes a new connection. */
  #connectIfNeeded({ data: keyframe }: RestreamChunk): void {
    const { width, height } = rendition(this.#stream.status.output ?? UNKNOWN_SIZE, 0);
    const sound = this.#clock() - this.#at.sound < SOUND_HOLD;
    const old = this.#attempt;
    if (old && (!old.connected || (old.width === width && old.height === height && (old.sound || !sound)))) return;
    const attempt: Attempt = (this.#attempt = { since: this.#clock(), width, height, sound, flow: 'starting' });
    const onLost = (reason: string): void => void (attempt === this.#attempt && this.#fail(reason));
    this.#sender.connect({ width, height, sound, keyframe }, onLost).then(
      () => {
        if (attempt !== this.#attempt) return;
        attempt.connected = true;
        this.#error = undefined;
        this.#log.info({ target: this.#label }, 'publishing');
        this.#requestKeyframe(0);
      },
      (error: Error) => onLost(error.message),
    );
  }

  /** Asks for one, unless the last one came or was asked for less than `seconds` ago. */
  #requestKeyframe(seconds: number): void {
    if (this.#clock() - this.#at.keyframe < seconds) return;
    this.#at.keyframe = this.#clock();
    this.#video?.requestKeyframe();
  }

  #fail(reason: string): void {
    if (reason !== this.#error) this.#log.warn({ target: this.#label }, `cannot publish: ${reason}`);
    this.#attempt = undefined;
    this.#error = reason;
    this.#at.retry = this.#clock() + this.#backOff.next();
  }
}
