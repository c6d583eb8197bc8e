import { EventEmitter } from 'node:events';
import type { Logger } from 'pino';
import type { Chain } from '../../pipeline/chain/chain.ts';
import type { EngineOptions } from '../../pipeline/engines/engine.ts';
import { InputError } from '../../pipeline/input-error.ts';
import { BackOff } from '../../pipeline/live/back-off.ts';
import { now } from '../../pipeline/live/clock.ts';
import type { Report } from '../../pipeline/live/messages.ts';
import type { Cause, PipelineStatus, PublishedPacket, SourceOptions } from '../../pipeline/live/protocol.ts';
import { describeSource, type Source } from '../../pipeline/live/sources/source.ts';
import type { OutputSpec } from '../../pipeline/live/outputs/outputs.ts';
import { PipelineProcess } from './pipeline-process.ts';
import { type Subscriber, type Subscription, Subscriptions } from './subscriptions.ts';

export interface StreamSettings extends SourceOptions {
  readonly source: Source;
  readonly chain: Chain;
  /** The preset that the chain came from, for display. */
  readonly preset?: string;
  /** Keep decoding and enhancing while nobody uses the stream. */
  readonly alwaysOn?: boolean;
}

/** Safe to show: it holds no secret. */
export interface StreamStatus extends Omit<PipelineStatus, 'lastFrameAt'> {
  readonly name: string;
  readonly source: string;
  readonly chain: Chain;
  readonly preset?: string;
  readonly viewers: number;
  /** Seconds since the source last delivered video. */
  readonly frameAge?: number;
  /** Times that the pipeline's process has crashed. */
  readonly restarts: number;
}

export interface StreamOptions {
  readonly log: Logger;
  readonly engine: EngineOptions;
  /** Seconds that an output stays open after its last subscriber has left. Default: 5. */
  readonly lingerSeconds?: number;
}

interface Events {
  /** The state, the settings or the viewers changed, or a second passed. */
  status: [StreamStatus];
  'keyframe-needed': [];
  close: [];
}

/** Starting a process costs far more than opening a socket, so restarts are spaced more widely than reconnections. */
const RESTART_SECONDS = 0.5;

/** A named stream. It supervises its pipeline's process, and its subscribers last through restarts and replacements. */
export class Stream extends EventEmitter<Events> {
  readonly #log: Logger;
  readonly #subscriptions: Subscriptions;
  readonly #backOff = new BackOff(now, RESTART_SECONDS);
  readonly #viewers = new Set<object>();
  /** Counts from earlier processes. */
  readonly #past = { frames: 0, drops: 0, restarts: 0 };
  #settings: StreamSettings;
  #process?: PipelineProcess;
  /** Set from a crash until the next process reports. */
  #crash?: Cause;
  #restart?: NodeJS.Timeout;
  #logged = 'connecting';
  readonly name: string;
  readonly #options: StreamOptions;

  /** Nothing runs until `start`. */
  constructor(name: string, settings: StreamSettings, options: StreamOptions) {
    super();
    this.name = name;
    this.#options = options;
    this.setMaxListeners(0);
    this.#settings = settings;
    this.#log = options.log.child({ stream: name });
    this.#subscriptions = new Subscriptions((each) => this.#process?.send(each), (options.lingerSeconds ?? 5) * 1000);
  }

  get settings(): StreamSettings {
    return this.#settings;
  }

  /** The pipeline's process. */
  get pid(): number | undefined {
    return this.#process?.pid;
  }

  get status(): StreamStatus {
    const { lastFrameAt, ...pipeline } = this.#process!.status;
    return {
      name: this.name,
      source: describeSource(this.#settings.source),
      chain: this.#settings.chain,
      preset: this.#settings.preset,
      ...pipeline,
      ...(this.#crash && { state: 'offline', cause: this.#crash, fps: 0 }),
      frames: this.#past.frames + pipeline.frames,
      drops: this.#past.drops + pipeline.drops,
      restarts: this.#past.restarts,
      viewers: this.#viewers.size,
      frameAge: lastFrameAt === undefined ? undefined : now() - lastFrameAt,
    };
  }

  /** For the registry: runs these settings in a new process. If they are refused, the old process carries on. */
  async start(settings: StreamSettings): Promise<void> {
    const next = this.#spawn(settings);
    try {
      await next.started;
    } catch (error) {
      await next.close();
      throw error;
    }
    const previous = this.#process;
    this.#settings = settings;
    this.#crash = undefined;
    this.#adopt(next);
    this.#announce();
    await previous?.close();
  }

  /** Acts on the next frame. Rejects with an `InputError`, and changes nothing, if the engine refuses the chain. */
  async setChain(chain: Chain, preset?: string): Promise<void> {
    const process = this.#process;
    await process?.configure({ chain }).catch((error: unknown) => {
      if (error instanceof InputError) throw error;
    });
    this.#settings = { ...this.#settings, chain, preset };
    if (process !== this.#process) return this.setChain(chain, preset);
    this.#announce();
  }

  /** Opens an output, or shares it if it is open. This wakes an idle stream. */
  subscribe<Spec extends OutputSpec>(spec: Spec, subscriber: Subscriber<Spec>, lingerSeconds?: number): Subscription {
    return this.#subscriptions.add(spec, subscriber as Subscriber, lingerSeconds && lingerSeconds * 1000);
  }

  /** Counts a viewer until the returned function is called. */
  addViewer(): () => void {
    const viewer = {};
    this.#viewers.add(viewer);
    this.#announce();
    return () => {
      if (this.#viewers.delete(viewer)) this.#announce();
    };
  }

  /** Feeds a `whip` source. No packet means that the publisher has left. */
  publish(packet?: PublishedPacket): void {
    this.#process?.send(packet ? { type: 'publish', packet } : { type: 'unpublish' });
  }

  /** For the registry. */
  async close(): Promise<void> {
    clearTimeout(this.#restart);
    this.removeAllListeners('status');
    this.emit('close');
    this.#subscriptions.endAll('the stream was removed');
    await this.#process?.close();
  }

  #spawn({ chain, ...settings }: StreamSettings): PipelineProcess {
    return new PipelineProcess({ ...settings, engine: this.#options.engine, enhancer: { chain } }, this.#log);
  }

  #adopt(process: PipelineProcess): void {
    clearTimeout(this.#restart);
    this.#past.frames += this.#process?.status.frames ?? 0;
    this.#past.drops += this.#process?.status.drops ?? 0;
    this.#process?.removeAllListeners();
    this.#process = process;
    process.on('report', (report) => this.#receive(report));
    process.once('crash', (reason) => this.#crashed(reason));
    this.#subscriptions.reopen();
  }

  #crashed(reason: string): void {
    this.#past.restarts++;
    this.#crash ??= { code: 'crashed', message: `the pipeline crashed (${reason}) and is restarting` };
    this.#announce();
    this.#restart = setTimeout(() => {
      const process = this.#spawn(this.#settings);
      this.#adopt(process);
      process.started.catch((error: Error) => (this.#crash = { code: 'failed', message: error.message }));
    }, this.#backOff.next() * 1000);
  }

  #receive(report: Report): void {
    if ('id' in report) this.#subscriptions.deliver(report);
    if (report.type === 'output-failed') this.#log.error(`an output failed: ${report.message}`);
    if (report.type === 'keyframe-needed') this.emit('keyframe-needed');
    if (report.type === 'status') {
      this.#crash = undefined;
      this.#announce();
    }
  }

  #announce(): void {
    const { status } = this;
    const detail = status.cause?.message ?? (status.state === 'idle' && 'the source works, and nobody is watching');
    const line = detail ? `${status.state}: ${detail}` : status.state;
    if (line !== this.#logged) this.#log[status.cause ? 'warn' : 'info'](line);
    this.#logged = line;
    this.emit('status', status);
  }
}
