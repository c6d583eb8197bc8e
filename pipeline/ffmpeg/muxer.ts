import { FormatContext, IOContext, type Stream } from 'node-av/lib';
import type { Writable } from 'node:stream';
import PQueue from 'p-queue';
import { type StepTimes, timed } from '../loop/step-times.ts';
import type { Encoder } from './encoder.ts';
import { type AvOptions, check, dictionary, isKnown, type Packet, type Ratio } from './ffmpeg.ts';
import { send } from './send.ts';

const PIPE_BUFFER_BYTES = 256 * 1024;

/** Packets that may wait for the disk before `write` does. */
const BACKLOG = 16;

export interface OutputOptions {
  /** Gets `write`. */
  readonly times?: StepTimes;
  /** Write a file on the calling thread, which is cheaper, but a slow disk stalls the caller. */
  readonly blocking?: boolean;
  /** Ends a wait for a stream. */
  readonly signal?: AbortSignal;
}

/** A muxer. Add streams, `start`, `write`, `finish`, and always `close`. */
export class Muxer implements AsyncDisposable {
  readonly context = new FormatContext();
  readonly #io?: IOContext;
  /** Hands a stream what the muxer has made. */
  readonly #drain?: () => Promise<void>;
  readonly #times?: StepTimes;
  readonly #blocking: boolean;
  /** For each stream, the last `dts` written and where that packet ended. */
  readonly #clocks = new Map<number, { dts: bigint; end: bigint }>();
  readonly #writes = new PQueue({ concurrency: 1 });
  #failure?: { error: unknown };
  #closing?: Promise<void>;

  /** `target` is a URL for FFmpeg (`file:` and an absolute path for a file), or a stream that is left open. */
  constructor(target: string | Writable, format: string, options: OutputOptions = {}) {
    this.#times = options.times;
    this.#blocking = options.blocking === true && typeof target === 'string';
    const url = typeof target === 'string' ? target : null;
    check(this.context.allocOutputContext2(null, format, url), `cannot write ${format}`);
    if (typeof target === 'string') return;
    this.#io = new IOContext();
    // The callback must not wait: it holds a thread of libuv's pool, which the stream may need in order to write.
    const unsent: Buffer[] = [];
    this.#io.allocContextWithCallbacks(PIPE_BUFFER_BYTES, 1, null, (bytes) => {
      unsent.push(Buffer.from(bytes));
      return bytes.length;
    });
    this.#drain = async () => {
      for (const bytes of unsent.splice(0)) await send(target, bytes, options.signal);
    };
    this.context.pb = this.#io;
  }

  /** Whether the target is a stream, in which the muxer cannot go back to complete the header. */
  get piped(): boolean {
    return this.#io !== undefined;
  }

  addEncoded({ context }: Encoder): Stream {
    const stream = this.context.newStream();
    check(stream.codecpar.fromContext(context), 'cannot add a stream');
    stream.timeBase = context.timeBase;
    stream.sampleAspectRatio = context.sampleAspectRatio;
    return stream;
  }

  addCopy(source: Stream): Stream {
    const stream = this.context.newStream();
    check(source.codecpar.copy(stream.codecpar), 'cannot add a stream');
    stream.codecpar.codecTag = 0;
    stream.timeBase = source.timeBase;
    return stream;
  }

  async start(options?: AvOptions): Promise<void> {
    if (!this.#io) check(await this.context.openOutput(), 'cannot open the output');
    using settings = dictionary(options);
    check(await this.context.writeHeader(settings), 'cannot write the output');
  }

  /** Takes a packet whose times are in `timeBase`, and frees it. Resolves when there is room for another. */
  async write(packet: Packet, stream: Stream, timeBase: Ratio): Promise<void> {
    packet.streamIndex = stream.index;
    packet.rescaleTs(timeBase, stream.timeBase);
    this.#keepRising(packet);
    void this.#writes.add(() => this.#write(packet));
    if (this.#writes.size >= BACKLOG) await this.#writes.onIdle();
    if (this.#failure) throw this.#failure.error;
  }

  async #write(packet: Packet): Promise<void> {
    try {
      if (this.#failure) return;
      const write = async (): Promise<number> =>
        this.#blocking ? this.context.interleavedWriteFrameSync(packet) : this.context.interleavedWriteFrame(packet);
      check(await timed(this.#times, 'write', write), 'cannot write the output');
      await this.#drain?.();
    } catch (error) {
      this.#failure = { error };
    } finally {
      packet.free();
    }
  }

  /** Muxers refuse a missing, repeated or falling `dts`, and copied streams have all three. */
  #keepRising(packet: Packet): void {
    const last = this.#clocks.get(packet.streamIndex);
    let dts = [packet.dts, packet.pts].find(isKnown) ?? last?.end ?? 0n;
    if (last && dts <= last.dts) dts = last.dts + 1n;
    packet.dts = dts;
    if (packet.pts < dts) packet.pts = dts;
    this.#clocks.set(packet.streamIndex, { dts, end: dts + packet.duration });
  }

  /** Resolves when FFmpeg has taken every packet. */
  async flush(): Promise<void> {
    await this.#writes.onIdle();
    if (this.#failure) throw this.#failure.error;
  }

  async finish(): Promise<void> {
    await this.flush();
    check(await timed(this.#times, 'write', this.context.writeTrailer()), 'cannot write the output');
    await this.#drain?.();
  }

  close(): Promise<void> {
    return (this.#closing ??= this.#close());
  }

  async #close(): Promise<void> {
    this.#failure ??= { error: new Error('the output is closed') };
    await this.#writes.onIdle();
    if (this.#io) this.context.pb = null;
    await this.context[Symbol.asyncDispose]();
    this.#io?.freeContext();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
