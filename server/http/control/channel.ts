import websocket from '@fastify/websocket';
import type { FastifyInstance } from 'fastify';
import type { Service } from '../../service.ts';
import { PageSocket } from './page-socket.ts';

/** A chain of the most steps is under 8 kB. */
const MAX_MESSAGE_BYTES = 64 * 1024;

/** The WebSocket at `/ws`, on which pages follow the streams and tune them. */
export async function controlChannel(app: FastifyInstance, { service }: { service: Service }): Promise<void> {
  await app.register(websocket, { options: { maxPayload: MAX_MESSAGE_BYTES } });
  const pages = new Set<PageSocket>();
  service.streams.on('status', (status) => pages.forEach((page) => page.announce(status)));
  const newNames = new Map<string, string>();
  service.streams.on('rename', (from, to) => newNames.set(from, to));
  service.streams.on('remove', ({ name }) => {
    pages.forEach((page) => page.announceRemoval(name, newNames.get(name)));
    newNames.delete(name);
  });
  service.on('presets', () => pages.forEach((page) => page.announcePresets()));

  app.addHook('preHandler', async (request) => {
    const { socket } = request;
    if (!request.ws || socket.destroyed) return;
    const leave = request.countConnection('pages', () => socket.destroy());
    socket.once('close', leave);
  });
  app.get('/ws', { websocket: true, config: { access: 'token' } }, (socket, { rights, log }) => {
    const page = new PageSocket(socket, rights, service, log);
    pages.add(page);
    socket.on('close', () => pages.delete(page));
  });
}
