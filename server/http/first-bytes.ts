import type { Server, Socket } from 'node:net';

/** Takes over a connection, whose first bytes are still there to be read. It is paused. */
export type Handler = (socket: Socket) => void;

/**
 * Lets protocols share a server's port. `choose` sees the first bytes of each connection, of which there may be only
 * one, and names its handler. A connection that stays silent for `waitMs` is closed. Returns the server's own handler.
 */
export function dispatchByFirstBytes(
  server: Server,
  waitMs: () => number,
  choose: (bytes: Buffer) => Handler,
): Handler {
  const listeners = server.listeners('connection');
  server.removeAllListeners('connection').on('connection', (socket: Socket) => {
    const drop = (): void => void socket.destroy();
    const deadline = setTimeout(drop, waitMs());
    socket.on('error', drop).once('end', drop);
    socket.once('close', () => clearTimeout(deadline));
    socket.once('data', (bytes: Buffer) => {
      clearTimeout(deadline);
      socket.off('end', drop).pause().unshift(bytes);
      choose(bytes)(socket);
    });
  });
  return (socket) => {
    for (const listener of listeners) listener.call(server, socket);
    socket.resume();
  };
}
