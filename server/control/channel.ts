import websocket from '@fastify/websocket';
import type { FastifyInstance } from 'fastify';
import type { WebSocket } from 'ws';
import { PRESETS, resolveChain } from '../../pipeline/chain/presets.ts';
import { InputError } from '../../pipeline/input-error.ts';
import type { StreamRegistry } from '../streams/registry.ts';
import { type Notice, type Request, requestSchema } from './messages.ts';

const MAX_MESSAGE_BYTES = 64 * 1024;
/** A page with this much unread is cut off. It gets the whole state again when it reconnects. */
const MAX_UNREAD_BYTES = 1 << 20;

/** The WebSocket at `/ws`, on which pages follow the streams and change them. */
export async function controlChannel(app: FastifyInstance, { streams }: { streams: StreamRegistry }): Promise<void> {
  await app.register(websocket, { options: { maxPayload: MAX_MESSAGE_BYTES } });
  const broadcast = (notice: Notice): void => app.websocketServer.clients.forEach((socket) => send(socket, notice));
  streams.on('add', ({ status }) => broadcast({ type: 'status', status }));
  streams.on('status', (status) => broadcast({ type: 'status', status }));
  streams.on('remove', ({ name }) => broadcast({ type: 'removed', stream: name }));

  async function handle(request: Request): Promise<void> {
    const stream = streams.get(request.stream);
    if (!stream) throw new InputError('there is no such stream');
    await stream.setChain(resolveChain({ preset: request.preset }), request.preset);
  }

  app.get('/ws', { websocket: true }, (socket) => {
    send(socket, { type: 'hello', presets: Object.keys(PRESETS), streams: streams.list().map(({ status }) => status) });
    socket.on('message', async (data) => {
      try {
        await handle(requestSchema.parse(JSON.parse(String(data))));
      } catch (error) {
        send(socket, {
          type: 'error',
          message: error instanceof InputError ? error.message : 'the message is malformed',
        });
      }
    });
  });
}

function send(socket: WebSocket, notice: Notice): void {
  if (socket.bufferedAmount > MAX_UNREAD_BYTES) socket.terminate();
  else socket.send(JSON.stringify(notice));
}
