import { EventEmitter } from 'node:events';
import { existsSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import type { Chain } from '../../pipeline/chain/chain.ts';
import type { EngineOptions } from '../../pipeline/engines/engine.ts';
import { InputError } from '../../pipeline/input-error.ts';
import { BackOff } from '../../pipeline/live/back-off.ts';
import { now } from '../../pipeline/live/clock.ts';
import type { Report } from '../../pipeline/live/outputs/open-outputs.ts';
import type { Cause, IngestPacket } from '../../pipeline/live/protocol.ts';
import { describeSource } from '../../pipeline/live/sources/source.ts';
import type { OutputSpec } from '../../pipeline/live/outputs/outputs.ts';
import { FieldError } from '../config/field-error.ts';
import type { StreamInfo } from '../http/schemas.ts';
import { Recorder } from '../recordings/recorder.ts';
import type { Recordings } from '../recordings/recordings.ts';
import { PipelineProcess } from './pipeline-process.ts';
import { Restreams } from './restream/restreams.ts';
import { MISSING_SECRET, SOURCE_OPTIONS, type StreamSpec } from './spec.ts';
import { type Subscriber, type Subscription, Subscriptions } from './subscriptions.ts';

/** A change whose fallible step has succeeded. Call one of the two; neither rejects. */
export interface PendingChange {
  commit(): Promise<void>;
  rollBack(): Promise<void>;
}

export interface StreamOptions {
  readonly log: Logger;
  readonly engine: EngineOptions;
  readonly recordings: Recordings;
  /** The fields of a spec that a restart would not bring back. */
  unsaved(name: string, spec: StreamSpec): string[];
  /** Seconds that an output stays open after its last subscriber has left. Default: 5. */
  readonly lingerSeconds?: number;
}

interface Events {
  /** The state, the settings or the viewers changed, or a second passed. */
  status: [StreamInfo];
  'keyframe-needed': [];
  close: [];
}

/** Starting a process costs far more than opening a socket, so restarts are spaced more widely than reconnections. */
const RESTART_SECONDS = 0.5;
const NO_SOURCE: Cause = { code: 'failed', message: MISSING_SECRET };

/** A named stream. It owns its pipeline's process, its recorder and its restreams. Subscribers outlast any process. */
export class Stream extends EventEmitter<Events> {
  readonly #log: Logger;
  readonly #subscriptions: Subscriptions;
  readonly #backOff = new BackOff(now, RESTART_SECONDS);
  readonly #viewers = new Set<object>();
  /** Counts from earlier processes. */
  readonly #past = { frames: 0, drops: 0, restarts: 0 };
  readonly #recorder: Recorder;
  readonly #restreams: Restreams;
  #spec: StreamSpec;
  #process?: PipelineProcess;
  /** Set from a crash until the next process reports. */
  #crash?: Cause;
  #restart?: NodeJS.Timeout;
  #logged = 'connecting';
  readonly name: string;
  readonly #options: StreamOptions;

  /** Nothing runs until `apply`. */
  constructor(name: string, spec: StreamSpec, options: StreamOptions) {
    super();
    this.name = name;
    this.#options = options;
    this.setMaxListeners(0);
    this.#spec = spec;
    this.#log = options.log.child({ stream: name });
    this.#recorder = new Recorder(this, options.recordings, this.#log, () => this.#announce());
    this.#restreams = new Restreams(this, this.#log);
    this.#subscriptions = new Subscriptions(() => this.#process, (options.lingerSeconds ?? 5) * 1000);
  }

  get spec(): StreamSpec {
    return this.#spec;
  }

  /** The pipeline's process. */
  get pid(): number | undefined {
    return this.#process?.pid;
  }

  /** Safe to show to an admin: it holds no secret. */
  get status(): StreamInfo {
    const { lastFrameAt, ...pipeline } = this.#process!.status;
    const { source, missingSecret, chain, preset, edits } = this.#spec;
    const cause = missingSecret ? NO_SOURCE : this.#crash;
    return {
      name: this.name,
      source: missingSecret ?? describeSource(source),
      chain,
      preset: edits ? undefined : preset,
      basePreset: preset,
      unsaved: this.#options.unsaved(this.name, this.#spec),
      ...pipeline,
      ...(cause && { state: 'offline', cause, fps: 0 }),
      frames: this.#past.frames + pipeline.frames,
      drops: this.#past.drops + pipeline.drops,
      restarts: this.#past.restarts,
      viewers: this.#viewers.size,
      frameAge: lastFrameAt === undefined ? undefined : now() - lastFrameAt,
      recording: this.#recorder.status,
      publishing: this.#restreams.status,
    };
  }

  /**
   * For the registry. Disturbs the stream as little as possible: viewers stay connected, and only a new source takes a
   * new process. Rejects with an `InputError` for a bad file, chain or engine. A camera that is off is no error.
   */
  async apply(spec: StreamSpec): Promise<PendingChange> {
    const sameSource = (['source', ...SOURCE_OPTIONS] as const).every((key) =>
      isDeepStrictEqual(spec[key], this.#spec[key]),
    );
    const pipeline = await (this.#process && sameSource ? this.#tryChain(spec.chain) : this.#tryProcess(spec));
    const commit = async (): Promise<void> => {
      this.#spec = spec;
      const ending = [pipeline.commit(), this.#restreams.set(spec.publish)];
      this.#recorder.setMode(spec.record);
      this.#announce();
      await Promise.all(ending);
    };
    return { commit, rollBack: pipeline.rollBack };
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
  ingest(packet?: IngestPacket): void {
    this.#process?.ingest(packet);
  }

  /** For the registry. */
  async close(): Promise<void> {
    clearTimeout(this.#restart);
    this.removeAllListeners('status');
    this.emit('close');
    this.#recorder.setMode('off');
    const hungUp = this.#restreams.set([]);
    this.#subscriptions.endAll('the stream was removed');
    await Promise.all([hungUp, this.#process?.close()]);
  }

  /** The running process stays in charge until the commit. */
  async #tryProcess(spec: StreamSpec): Promise<PendingChange> {
    const { source } = spec;
    // The error for a missing file would repeat the password of a mistyped URL.
    if (source.kind === 'file' && /:.*@|\?.*=/.test(source.path.slice(2)) && !existsSync(source.path)) {
      throw new FieldError(['source'], 'it is neither a file nor a URL such as rtsp://user:password@host/path');
    }
    const next = this.#spawn(spec);
    let earlyCrash: string | undefined;
    next.once('crash', (reason) => (earlyCrash = reason));
    await next.started.catch((error: unknown) => next.close().then(() => Promise.reject(error)));
    const commit = async (): Promise<void> => {
      const previous = this.#process;
      this.#crash = undefined;
      this.#adopt(next);
      if (earlyCrash) this.#crashed(earlyCrash);
      await previous?.close();
    };
    return { commit, rollBack: () => next.close() };
  }

  /** Only the running process can tell whether a chain suits its picture, so it gets the chain at once. */
  async #tryChain(chain: Chain): Promise<PendingChange> {
    if (isDeepStrictEqual(chain, this.#spec.chain)) return { async commit() {}, async rollBack() {} };
    const tried = this.#process!;
    // Any other error is a crash, and the next process starts from the spec.
    await tried.configure({ chain }).catch((error: unknown) => error instanceof InputError && Promise.reject(error));
    const matchSpec = (): Promise<void> => this.#process!.configure({ chain: this.#spec.chain }).catch(() => {});
    return { commit: async () => (this.#process === tried ? undefined : matchSpec()), rollBack: matchSpec };
  }

  #spawn({ source, chain, alwaysOn, rtspTransport, stallSeconds }: StreamSpec): PipelineProcess {
    const settings = { source, alwaysOn, rtspTransport, stallSeconds };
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
      const process = this.#spawn(this.#spec);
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
    if (status.state === 'offline') this.#recorder.finishSegments();
  }
}
