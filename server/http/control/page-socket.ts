import type { FastifyBaseLogger } from 'fastify';
import PQueue from 'p-queue';
import type { WebSocket } from 'ws';
import { describeStages, MAX_STEPS, parseChain } from '../../../pipeline/chain/chain.ts';
import { DEFAULT_PRESET } from '../../../pipeline/chain/presets.ts';
import { InputError } from '../../../pipeline/input-error.ts';
import { now } from '../../../pipeline/live/clock.ts';
import { may, type Rights, viewOf } from '../../access/rights.ts';
import type { PresetInfo, StreamInfo } from '../schemas.ts';
import { Refusal } from '../../refusal.ts';
import type { Service } from '../../service.ts';
import type { Subscription } from '../../streams/subscriptions.ts';
import { exportChain } from './export-chain.ts';
import { type Catalogue, envelopeSchema, type Notice, type Reply, type Request, requestSchema } from './messages.ts';

/** A page with this much unread is cut off. It gets the whole state again when it reconnects. */
const MAX_UNREAD_BYTES = 1 << 20;
/** Scopes are skipped for a page with this much unread, so that they do not delay its replies on a slow link. */
const BUSY_BYTES = 16 * 1024;
/** A slider sends some 30 messages a second, and waits for each reply. */
const LIMITS = { aSecond: 500, waiting: 64 };
const POLICY_VIOLATION = 1008;

const CATALOGUE: Catalogue = {
  stages: describeStages(),
  maxSteps: MAX_STEPS,
  defaultPreset: DEFAULT_PRESET,
};

/** One page's end of the control channel. It hears only of what its rights cover, and its requests run in order. */
export class PageSocket {
  readonly #requests = new PQueue({ concurrency: 1 });
  #second = { start: now(), messages: 0 };
  #scopes?: Subscription;
  readonly #socket: WebSocket;
  readonly #rights: Rights;
  readonly #service: Service;
  readonly #log: FastifyBaseLogger;

  constructor(socket: WebSocket, rights: Rights, service: Service, log: FastifyBaseLogger) {
    this.#socket = socket;
    this.#rights = rights;
    this.#service = service;
    this.#log = log;
    this.#send({ type: 'hello', catalogue: CATALOGUE, presets: this.#presets(), streams: service.visible(rights) });
    socket.on('message', (data) => this.#receive(String(data)));
    socket.on('close', () => this.#scopes?.close());
  }

  announce(info: StreamInfo): void {
    const status = viewOf(info, this.#rights);
    if (status) this.#send({ type: 'status', status });
  }

  announceRemoval(stream: string, renamedTo?: string): void {
    if (may(this.#rights, 'view', stream)) this.#send({ type: 'removed', stream, renamedTo });
  }

  announcePresets(): void {
    this.#send({ type: 'presets', presets: this.#presets() });
  }

  #presets(): PresetInfo[] {
    return may(this.#rights, 'admin') ? this.#service.presets() : [];
  }

  #receive(text: string): void {
    if (now() - this.#second.start >= 1) this.#second = { start: now(), messages: 0 };
    if (++this.#second.messages > LIMITS.aSecond || this.#requests.size >= LIMITS.waiting) {
      return this.#socket.close(POLICY_VIOLATION, 'too many messages');
    }
    void this.#requests.add(async () => {
      if (this.#socket.readyState === this.#socket.OPEN) this.#send({ type: 'reply', ...(await this.#answer(text)) });
    });
  }

  async #answer(text: string): Promise<Omit<Reply, 'type'>> {
    let id: number | undefined;
    let request: Request;
    try {
      const message = envelopeSchema.parse(JSON.parse(text));
      ({ id } = message);
      request = requestSchema.parse(message);
    } catch {
      return { id, error: 'the message is malformed' };
    }
    if (request.type === 'ping') return { id };
    if (!may(this.#rights, 'admin')) return { id, error: 'this token may only watch' };
    try {
      return { id, ...(await this.#carryOut(request)) };
    } catch (error) {
      if (error instanceof InputError || error instanceof Refusal) return { id, error: error.message };
      this.#log.error(error);
      return { id, error: 'the server has failed; see its log' };
    }
  }

  async #carryOut(request: Exclude<Request, { type: 'ping' }>): Promise<Pick<Reply, 'exported'>> {
    if (request.type === 'export') return { exported: exportChain(parseChain(request.chain)) };
    if (request.type === 'inspect') this.#inspect(request.stream);
    else {
      const { stream, preset, set, base } = request;
      const [chain, from] = [request.chain, request.from].map((each) => (each === undefined ? each : parseChain(each)));
      await this.#service.edits.tune(stream, { preset, set, chain, from, base });
    }
    return {};
  }

  #inspect(stream?: string): void {
    this.#scopes?.close();
    if (stream === undefined) return;
    this.#scopes = this.#service.stream(stream).subscribe(
      { kind: 'scopes' },
      {
        onData: (scopes) => this.#socket.bufferedAmount < BUSY_BYTES && this.#send({ type: 'scopes', stream, scopes }),
      },
    );
  }

  #send(notice: Notice): void {
    if (this.#socket.bufferedAmount > MAX_UNREAD_BYTES) this.#socket.terminate();
    else this.#socket.send(JSON.stringify(notice));
  }
}
