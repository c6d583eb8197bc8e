import type { FastifyInstance } from 'fastify';

/**
 * Closes a connection whose caller has stopped in the middle of sending a body or of reading a reply, so that it gives
 * up its place. The socket's timer restarts with any traffic, so a slow transfer goes on. A connection that is quiet
 * because of us stays: a reply that takes long to make, MJPEG of an offline camera, or an upload to a slow disk.
 */
export function closeStalled(app: FastifyInstance, stallMs: () => number): void {
  app.addHook('onRequest', ({ raw: request }, { raw: reply }, done) => {
    const { socket } = request;
    reply.setTimeout(stallMs(), () => {
      const awaitsBody = !request.complete && request.readableLength === 0;
      if (awaitsBody || socket.writableLength > 0) socket.destroy();
      else socket.setTimeout(stallMs());
    });
    done();
  });
}
