import PQueue from 'p-queue';
import type { PipelineStatus } from '../protocol.ts';
import type { Packet } from '../../ffmpeg/ffmpeg.ts';
import type { Tracks } from '../sources/feed.ts';
import type { LivePicture, Output, OutputContext } from './output.ts';
import { createOutput, type OutputData, type OutputSpec } from './outputs.ts';

/** Calls that may wait for one output: some 20 s of packets. An output further behind has failed. */
const MAX_WAITING = 2000;

/** What a stream's process tells the server unasked. */
export type Report =
  /** Sent on each change of state, and every second as a heartbeat. */
  | { readonly type: 'status'; readonly status: PipelineStatus }
  | { readonly type: 'output'; readonly id: string; readonly data: OutputData<OutputSpec> }
  /** The output threw, and is closed. The rest of the stream goes on. */
  | { readonly type: 'output-failed'; readonly id: string; readonly message: string }
  /** The decoder cannot go on until the WHIP publisher sends a keyframe. */
  | { readonly type: 'keyframe-needed' };

interface Entry {
  readonly output: Output;
  readonly calls: PQueue;
  failed?: boolean;
}

/** A pipeline's open outputs. It gives each its calls one at a time, and keeps one's fault from the others. */
export class OpenOutputs {
  readonly #entries = new Map<string, Entry>();
  readonly #closing = new Set<Promise<void>>();
  readonly #report: (report: Report) => void;
  readonly #shared: Omit<OutputContext<never>, 'emit'>;
  readonly #onChange: () => void;

  constructor(report: (report: Report) => void, shared: Omit<OutputContext<never>, 'emit'>, onChange: () => void) {
    this.#report = report;
    this.#shared = shared;
    this.#onChange = onChange;
  }

  some(test: (output: Output) => unknown): boolean {
    return [...this.#entries.values()].some(({ output }) => test(output));
  }

  open(id: string, spec: OutputSpec): void {
    try {
      const output = createOutput(spec, {
        emit: (data) => this.#report({ type: 'output', id, data }),
        ...this.#shared,
      });
      this.#entries.set(id, { output, calls: new PQueue({ concurrency: 1 }) });
      this.#onChange();
    } catch (error) {
      this.#report({ type: 'output-failed', id, message: (error as Error).message });
    }
  }

  close(id: string): void {
    const entry = this.#entries.get(id);
    if (!entry) return;
    this.#entries.delete(id);
    const closing = entry.calls
      .add(async () => entry.output.close?.())
      .catch((error: Error) => console.error(`an output failed to close: ${error.message}`))
      .finally(() => this.#closing.delete(closing));
    this.#closing.add(closing);
    this.#onChange();
  }

  async closeAll(): Promise<void> {
    for (const id of this.#entries.keys()) this.close(id);
    await Promise.all(this.#closing);
  }

  requestKeyframe(id: string): void {
    this.#entries.get(id)?.output.requestKeyframe?.();
  }

  async picture(picture: LivePicture): Promise<void> {
    const takers = [...this.#entries].filter(([, { output }]) => output.picture);
    await Promise.all(takers.map(([id, entry]) => this.#call(id, entry, () => entry.output.picture!(picture))));
  }

  /** Returns at once: reading the source never waits for an output. */
  packet(packet: Packet, tracks: Tracks): void {
    for (const [id, entry] of this.#entries) {
      if (!entry.output.packet) continue;
      const copy = packet.clone()!;
      void this.#call(id, entry, () => entry.output.packet!(copy, tracks)).then(() => copy.free());
    }
  }

  /** Resolves when no output is using anything that it has been given. */
  async settled(): Promise<void> {
    await Promise.all([...[...this.#entries.values()].map(({ calls }) => calls.onIdle()), ...this.#closing]);
  }

  #call(id: string, entry: Entry, call: () => Promise<void> | void): Promise<void> {
    const fail = (error: Error): void => {
      if (entry.failed || this.#entries.get(id) !== entry) return;
      entry.failed = true;
      this.#report({ type: 'output-failed', id, message: error.message });
      this.close(id);
    };
    if (entry.calls.size >= MAX_WAITING) fail(new Error('it cannot keep up with the source'));
    return entry.calls.add(async () => (entry.failed ? undefined : Promise.try(call).catch(fail)));
  }
}
