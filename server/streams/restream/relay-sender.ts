import { type ChildProcess, fork } from 'node:child_process';
import { createRequire } from 'node:module';
import { now } from '../../../pipeline/live/clock.ts';
import type {
  Announcement,
  RelayChunk,
  RelayCommand,
  RelayProtocol,
  RelayReply,
} from '../../../pipeline/live/restream/relay-protocol.ts';
import type { NetworkSource } from '../../../pipeline/live/sources/source.ts';
import type { Sender } from './sender.ts';

/** Time for the child to hang up before it is killed. */
const GRACE_MS = 1500;

interface Relay {
  readonly child: ChildProcess;
  readonly exited: Promise<void>;
  /** Commands without a reply yet, oldest first. */
  readonly waiting: { since: number; onReply(reply: RelayReply): void }[];
}

/** Sends by RTSP, RTMP or SRT through a child process, which lasts through reconnections. */
export class RelaySender implements Sender {
  #relay?: Relay;
  #onLost?: (reason: string) => void;
  readonly #protocol: RelayProtocol;
  readonly #address: NetworkSource;

  constructor(protocol: RelayProtocol, address: NetworkSource) {
    this.#protocol = protocol;
    this.#address = address;
  }

  get behind(): number {
    const oldest = this.#relay?.waiting[0];
    return oldest ? now() - oldest.since : 0;
  }

  connect(announcement: Announcement, onLost: (reason: string) => void): Promise<void> {
    this.#onLost = onLost;
    return new Promise((resolve, reject) => {
      const command = { type: 'open', protocol: this.#protocol, address: this.#address, ...announcement } as const;
      this.#ask(command, ({ error }) => (error ? reject(new Error(error)) : resolve()));
    });
  }

  send(chunk: RelayChunk): void {
    const onLost = this.#onLost;
    if (this.#relay) this.#ask({ type: 'write', ...chunk }, ({ error }) => error && onLost?.(error));
    else onLost?.("the sender's process ended");
  }

  async close(): Promise<void> {
    if (!this.#relay) return;
    const { child, exited } = this.#relay;
    this.#relay = undefined;
    if (child.connected) child.disconnect();
    const deadline = setTimeout(() => child.kill('SIGKILL'), GRACE_MS);
    await exited;
    clearTimeout(deadline);
  }

  #ask(command: RelayCommand, onReply: (reply: RelayReply) => void): void {
    const { child, waiting } = (this.#relay ??= this.#spawn());
    waiting.push({ since: now(), onReply });
    // A send fails only if the child has gone, and its exit answers for it.
    if (child.connected) child.send(command, () => {});
  }

  #spawn(): Relay {
    // Its own process group keeps Ctrl-C away from it. libsrt writes to stderr, and may name the stream ID there.
    const child = fork(createRequire(import.meta.url).resolve('#dist/pipeline/live/restream/relay.js'), {
      detached: process.platform !== 'win32',
      execArgv: ['--max-semi-space-size=1'],
      // One thread blocks in FFmpeg while the other looks up a TLS target's host.
      env: { ...process.env, UV_THREADPOOL_SIZE: '2' },
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });
    const waiting: Relay['waiting'] = [];
    child.on('message', (reply: RelayReply) => waiting.shift()?.onReply(reply));
    const exited = new Promise((resolve) => child.on('error', resolve).once('exit', resolve)).then(() => {
      if (this.#relay?.child === child) this.#relay = undefined;
      for (const { onReply } of waiting.splice(0)) onReply({ error: "the sender's process ended" });
    });
    return { child, exited, waiting };
  }
}
