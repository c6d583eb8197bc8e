import type { Report } from '../../pipeline/live/outputs/open-outputs.ts';
import type { OutputData, OutputSpec } from '../../pipeline/live/outputs/outputs.ts';
import type { PipelineProcess } from './pipeline-process.ts';

export interface Subscription extends Disposable {
  /** The output coalesces and rate-limits requests. */
  requestKeyframe(): void;
  /** `atOnce`: if this is the last subscriber, the output does not linger. */
  close(atOnce?: boolean): void;
}

export interface Subscriber<Spec extends OutputSpec = OutputSpec> {
  /** Every subscriber of an output gets the same object. */
  onData(data: OutputData<Spec>): void;
  /** The output failed, or the stream was removed. The subscription is over. */
  onEnd?(reason: string): void;
}

/** A stream, as its recorder and its restreams see it. */
export interface OutputSource {
  readonly name: string;
  readonly status: { readonly output?: { readonly width: number; readonly height: number } };
  subscribe<Spec extends OutputSpec>(spec: Spec, subscriber: Subscriber<Spec>, lingerSeconds?: number): Subscription;
  emit(event: 'keyframe-needed'): unknown;
}

interface OpenOutput {
  readonly spec: OutputSpec;
  readonly subscribers: Set<Subscriber>;
  linger?: NodeJS.Timeout;
}

/** A stream's open outputs. Equal specs share one output, which opens for its first subscriber and outlasts its last. */
export class Subscriptions {
  readonly #outputs = new Map<string, OpenOutput>();
  readonly #process: () => PipelineProcess | undefined;
  readonly #lingerMs: number;

  constructor(process: () => PipelineProcess | undefined, lingerMs: number) {
    this.#process = process;
    this.#lingerMs = lingerMs;
  }

  add(spec: OutputSpec, subscriber: Subscriber, lingerMs = this.#lingerMs): Subscription {
    const id = JSON.stringify(Object.entries(spec).sort());
    const output = this.#outputs.get(id) ?? this.#open(id, spec);
    clearTimeout(output.linger);
    output.subscribers.add(subscriber);
    const close = (atOnce = false): void => {
      if (!output.subscribers.delete(subscriber) || output.subscribers.size > 0) return;
      output.linger = setTimeout(
        () => {
          this.#outputs.delete(id);
          void this.#process()?.outputs.close(id);
        },
        atOnce ? 0 : lingerMs,
      );
    };
    return { requestKeyframe: () => void this.#process()?.outputs.requestKeyframe(id), close, [Symbol.dispose]: close };
  }

  /** Opens every output in a new child. */
  reopen(): void {
    for (const [id, { spec }] of this.#outputs) void this.#process()?.outputs.open(id, spec);
  }

  deliver(report: Extract<Report, { id: string }>): void {
    if (report.type === 'output-failed') return this.#end(report.id, report.message);
    for (const subscriber of this.#outputs.get(report.id)?.subscribers ?? []) subscriber.onData(report.data);
  }

  endAll(reason: string): void {
    for (const id of this.#outputs.keys()) this.#end(id, reason);
  }

  #open(id: string, spec: OutputSpec): OpenOutput {
    const output = { spec, subscribers: new Set<Subscriber>() };
    this.#outputs.set(id, output);
    void this.#process()?.outputs.open(id, spec);
    return output;
  }

  #end(id: string, reason: string): void {
    const output = this.#outputs.get(id);
    if (!output) return;
    this.#outputs.delete(id);
    clearTimeout(output.linger);
    const subscribers = [...output.subscribers];
    output.subscribers.clear();
    for (const subscriber of subscribers) subscriber.onEnd?.(reason);
  }
}
