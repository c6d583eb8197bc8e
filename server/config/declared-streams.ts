import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { chainFiles } from '../../pipeline/chain/chain.ts';
import type { Publications } from '../streams/restream/publications.ts';
import { checkDistinct } from '../streams/restream/target.ts';
import type { Recorders } from '../recordings/recorders.ts';
import { PipelineProcess } from '../streams/pipeline-process.ts';
import type { StreamRegistry } from '../streams/registry.ts';
import type { StreamSettings } from '../streams/stream.ts';
import { atField, FieldError } from './field-error.ts';
import type { Config } from './schema.ts';
import { choosesChain, placesIn, planStream, type StreamEntry, type StreamPlan, withFallback } from './stream-entry.ts';

export interface Declarations {
  /** The streams of the command line or the calling program. */
  readonly streams: Readonly<Record<string, StreamEntry>>;
  /** What the config file's streams have unless they say otherwise. */
  readonly defaults?: Partial<StreamEntry>;
  /** Where the config file's relative paths start. */
  readonly folder: string;
}

/** Keeps the streams of the config file and the command line running as declared, and leaves the API's alone. */
export class DeclaredStreams {
  readonly #plans = new Map<string, StreamPlan>();
  #started = false;
  readonly declarations: Declarations;
  readonly #streams: StreamRegistry;
  readonly #recorders: Recorders;
  readonly #publications: Publications;
  readonly #log: Logger;

  constructor(
    declarations: Declarations,
    streams: StreamRegistry,
    recorders: Recorders,
    publications: Publications,
    log: Logger,
  ) {
    this.declarations = declarations;
    this.#streams = streams;
    this.#recorders = recorders;
    this.#publications = publications;
    this.#log = log;
  }

  plan(name: string): StreamPlan | undefined {
    return this.#plans.get(name);
  }

  /** Checks the config's streams, changing nothing, and resolves to what applies the differences from the last. */
  async prepare(config: Config): Promise<() => Promise<void>> {
    const plans = await this.#planAll(config);
    const changed = [...plans].filter(([name, plan]) => !isDeepStrictEqual(plan, this.plan(name)));
    const gone = [...this.#plans.keys()].filter((name) => !plans.has(name));
    const forEachChanged = async (work: (name: string, plan: StreamPlan) => Promise<void>): Promise<void> => {
      const ends = await Promise.allSettled(changed.map(([name, plan]) => this.#at(name, () => work(name, plan))));
      for (const end of ends) if (end.status === 'rejected') throw end.reason;
    };
    if (this.#started) await forEachChanged((name, plan) => this.#rehearse(name, plan));
    return async () => {
      this.#started = true;
      await Promise.all(gone.map((name) => (this.#plans.delete(name), this.#streams.remove(name))));
      await forEachChanged((name, plan) => this.#apply(name, plan));
    };
  }

  async #planAll({ streams, tuning, presets }: Config): Promise<Map<string, StreamPlan>> {
    const { streams: given, defaults, folder } = this.declarations;
    const plans = new Map<string, StreamPlan>();
    const saved = new Map(Object.entries(tuning));
    for (const [name, entry] of saved) {
      await atField(['tuning', name], () => planStream({ ...entry, source: 'whip' }, presets, placesIn(folder)));
    }
    for (const [name, entry] of Object.entries(given)) {
      if (Object.hasOwn(streams, name)) throw new FieldError(['streams', name], 'the command line has this name too');
      const places = { ...placesIn(choosesChain(entry) ? '.' : folder), source: placesIn('.').source };
      plans.set(name, await this.#at(name, () => planStream(withFallback(entry, saved.get(name)), presets, places)));
    }
    for (const [name, entry] of Object.entries(streams)) {
      const full = withFallback(withFallback(entry, defaults), saved.get(name));
      plans.set(name, await this.#at(name, () => planStream(full, presets, placesIn(folder))));
    }
    checkDistinct([...plans].map(([name, { publish }]) => [name, publish]));
    return plans;
  }

  /** A fault of a stream that is not in the file has no line there. */
  async #at<T>(name: string, work: () => Promise<T>): Promise<T> {
    if (!Object.hasOwn(this.declarations.streams, name)) return atField(['streams', name], work);
    return work().catch((error: unknown) => Promise.reject(error instanceof FieldError ? error.withoutField() : error));
  }

  /** Only a pipeline can tell whether a video or a LUT is good, so a new one is tried before any stream changes. */
  async #rehearse(name: string, { settings: { source, chain } }: StreamPlan): Promise<void> {
    const running = this.#streams.get(name)?.settings;
    const newFile = source.kind === 'file' && !isDeepStrictEqual(source, running?.source);
    if (!newFile && chainFiles(chain).every((file) => chainFiles(running?.chain ?? []).includes(file))) return;
    const trial = new PipelineProcess(
      { source: newFile ? source : { kind: 'whip' }, engine: { engine: 'cpu', threads: 1 }, enhancer: { chain } },
      this.#log,
    );
    await trial.started.finally(() => trial.close());
  }

  /** What was changed through the API stays, unless the edit is to that very thing. */
  async #apply(name: string, plan: StreamPlan): Promise<void> {
    const before = this.plan(name);
    // An edit to a preset changes only the chain, and must not bring back a stream that the API has removed.
    const onlyChain = isDeepStrictEqual(before, {
      ...plan,
      settings: { ...plan.settings, chain: before?.settings.chain },
    });
    if (onlyChain && !this.#streams.get(name)) return void this.#plans.set(name, plan);
    let running: StreamSettings | undefined;
    const stream = await this.#streams.set(name, () => {
      running = this.#streams.get(name)?.settings;
      return before && running ? { ...running, ...differences(before.settings, plan.settings) } : plan.settings;
    });
    if (!running || plan.record !== before?.record) this.#recorders.of(stream).setMode(plan.record);
    if (!running || !isDeepStrictEqual(plan.publish, before?.publish ?? []))
      this.#publications.set(stream, plan.publish);
    this.#plans.set(name, plan);
  }
}

/** The fields of `after` that differ from `before`. A chain and its preset's name go together. */
function differences(before: StreamSettings, after: StreamSettings): Partial<StreamSettings> {
  const keys = Object.keys({ ...before, ...after }) as (keyof StreamSettings)[];
  const changed = keys.filter((key) => !isDeepStrictEqual(before[key], after[key]));
  if (changed.includes('chain') || changed.includes('preset')) changed.push('chain', 'preset');
  return Object.fromEntries(changed.map((key) => [key, after[key]]));
}
