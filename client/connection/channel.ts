/** The server's state, as signals that the control channel keeps up to date. */
import { batch, signal } from '@preact/signals';
import type { StageInfo, Step } from '../../pipeline/chain/chain.ts';
import type { Caller, PresetInfo, StreamInfo } from '../../server/http/schemas.ts';
import type { Catalogue, Notice, Reply, Request } from '../../server/http/control/messages.ts';
import { hrefOf, route } from '../route.ts';
import { signedUrl, token } from './address.ts';
import { api, type ApiError } from './api.ts';
import { watchPulse } from './pulse.ts';

const RETRY_MS = 1500;
/** A request into a broken network would wait for minutes, long after it is mended. */
const ANSWER_MS = 10_000;

/** `locked`: the server wants a token, or another one. */
export const link = signal<'connecting' | 'online' | 'lost' | 'locked'>('connecting');
/** Why the server last refused us, if it answered. */
export const refusal = signal('');
export const caller = signal<Caller | undefined>(undefined);
/** It is there from the first greeting on. */
export const catalogue = signal<Catalogue | undefined>(undefined);
export const presets = signal<readonly PresetInfo[]>([]);
export const streams = signal<readonly StreamInfo[]>([]);
export const scopes = signal<Extract<Notice, { type: 'scopes' }> | undefined>(undefined);
/** The last stream that somebody removed or renamed. */
export const removal = signal<Extract<Notice, { type: 'removed' }> | undefined>(undefined);

const waiting = new Map<number | undefined, (reply: Reply) => void>();
let socket: WebSocket | undefined;
let lastId = 0;

export function stageOf({ stage }: Step): StageInfo {
  return catalogue.value!.stages.find(({ name }) => name === stage)!;
}

/** Connects, and reconnects for as long as the token is good. */
export async function connect(): Promise<void> {
  try {
    // A socket that fails cannot tell why.
    caller.value = await api<Caller>('GET', 'api/session', undefined, AbortSignal.timeout(ANSWER_MS));
  } catch (error) {
    const { status, message } = error as ApiError;
    refusal.value = status === 0 ? '' : message;
    return status === 401 ? void (link.value = 'locked') : lose();
  }
  const own = (socket = new WebSocket(signedUrl('ws').replace(/^http/, 'ws')));
  own.onmessage = ({ data }) => batch(() => receive(JSON.parse(data)));
  const hangUp = (): void => {
    stopWatching();
    // A socket to a silent server does not finish closing.
    Object.assign(own, { onmessage: null, onclose: null }).close();
    lose();
  };
  const stopWatching = watchPulse(own, {
    onQuiet: () => own.send(JSON.stringify({ id: ++lastId, type: 'ping' })),
    onAway: () => (link.value = 'lost'),
    onBack: () => (link.value = 'online'),
    onDead: hangUp,
  });
  own.onclose = hangUp;
}

// Coming back from an editor is the time to learn whether the config file was taken.
addEventListener('focus', async () => {
  if (link.peek() === 'online') caller.value = await api<Caller>('GET', 'api/session').catch(() => caller.peek());
});

/** Leaves the server, and does not come back. */
export function lock(): void {
  socket?.close();
  link.value = 'locked';
}

function lose(): void {
  if (link.peek() === 'locked' && !token.peek()) return;
  link.value = 'lost';
  for (const id of waiting.keys()) receive({ type: 'reply', id, error: 'the connection to the server was lost' });
  setTimeout(connect, RETRY_MS);
}

function receive(notice: Notice): void {
  switch (notice.type) {
    case 'hello':
      [catalogue.value, presets.value, streams.value] = [notice.catalogue, notice.presets, notice.streams];
      link.value = 'online';
      break;
    case 'status':
      streams.value = [...without(notice.status.name), notice.status].sort((a, b) =>
        a.name.localeCompare(b.name, 'en', { numeric: true }),
      );
      break;
    case 'removed':
      streams.value = without(notice.stream);
      removal.value = notice;
      if (notice.renamedTo && route.peek().item === notice.stream)
        location.replace(hrefOf('cameras', notice.renamedTo));
      break;
    case 'presets':
      presets.value = notice.presets;
      break;
    case 'scopes':
      scopes.value = notice;
      break;
    case 'reply':
      waiting.get(notice.id)?.(notice);
      waiting.delete(notice.id);
  }
}

function without(stream: string): StreamInfo[] {
  return streams.value.filter(({ name }) => name !== stream);
}

export function streamNamed(stream: string): StreamInfo | undefined {
  return streams.value.find(({ name }) => name === stream);
}

export async function ask(request: Request): Promise<Reply> {
  if (link.peek() !== 'online') throw new Error('the server cannot be reached');
  const id = ++lastId;
  socket!.send(JSON.stringify({ id, ...request }));
  const reply = await new Promise<Reply>((resolve) => waiting.set(id, resolve));
  if (reply.error) throw new Error(reply.error);
  return reply;
}
