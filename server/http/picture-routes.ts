import type { FastifyReply, FastifyRequest } from 'fastify';
import { PassThrough } from 'node:stream';
import * as z from 'zod';
import type { JpegSpec } from '../../pipeline/live/outputs/jpeg-output.ts';
import { refuse } from '../refusal.ts';
import type { Service } from '../service.ts';
import type { Stream } from '../streams/stream.ts';
import { type Api, bytesOf, streamParams as params } from './app.ts';
import { nextPicture, whenClosed } from './next-picture.ts';

const DEFAULT_FPS = 15;
/** Each size and rate costs an encoder, so a stream makes only this many at once beside the two default ones. */
const MAX_VARIANTS = 8;
const BOUNDARY = 'frame';

const width = z.coerce
  .number()
  .int()
  .min(16)
  .max(16_384)
  .optional()
  .describe("The greatest width. Default: the stream's.");
const fps = z.coerce.number().min(0.1).max(60).default(DEFAULT_FPS).describe('The most pictures a second.');

/** Snapshots and MJPEG. Both wake an idle stream. */
export function pictureRoutes(app: Api, service: Service): void {
  const variants = new WeakMap<Stream, Set<JpegSpec>>();
  const config = { access: 'view' } as const;

  /** Delivers pictures until the reply closes. `onEnd` fires if they stop before that. */
  function follow(
    request: FastifyRequest,
    reply: FastifyReply,
    stream: Stream,
    spec: JpegSpec,
    onData: (jpeg: Uint8Array) => void,
    onEnd: (reason: string) => void,
  ): void {
    const open = variants.get(stream) ?? new Set();
    variants.set(stream, open);
    const unusual = [...open, spec].filter((each) => each.width > 0 || ![0, DEFAULT_FPS].includes(each.fps));
    if (new Set(unusual.map((each) => `${each.width} ${each.fps}`)).size > MAX_VARIANTS) {
      refuse(503, `a stream makes at most ${MAX_VARIANTS} sizes and rates of JPEG at once`);
    }
    // Viewers stay, and must not take every place from snapshots, which are over in a moment.
    const leave = request.countConnection(spec.fps > 0 ? 'viewers' : 'snapshots', () =>
      onEnd('the token is no longer good'),
    );
    open.add(spec);
    // A dashboard that polls for snapshots finds the stream still awake.
    const subscription = stream.subscribe({ kind: 'jpeg', ...spec }, { onData, onEnd }, spec.fps > 0 ? 0 : undefined);
    subscription.requestKeyframe();
    whenClosed(reply, () => (leave(), open.delete(spec), subscription.close()));
  }

  app.get(
    '/api/streams/:name/snapshot.jpg',
    {
      config,
      schema: {
        summary: 'The next enhanced frame',
        params,
        querystring: z.object({ width }),
        response: { 200: bytesOf('image/jpeg', 'The picture') },
      },
    },
    async (request, reply) => {
      const stream = service.stream(request.params.name);
      const jpeg = await nextPicture<Uint8Array>(stream, reply, (onData, onEnd) =>
        follow(request, reply, stream, { fps: 0, width: request.query.width ?? 0 }, onData, onEnd),
      );
      return reply.type('image/jpeg').send(jpeg);
    },
  );

  app.get(
    '/api/streams/:name/mjpeg',
    {
      config,
      schema: {
        summary: 'The enhanced stream as MJPEG',
        params,
        querystring: z.object({ width, fps }),
        response: { 200: bytesOf('multipart/x-mixed-replace', 'A JPEG in each part') },
      },
    },
    (request, reply) => {
      const stream = service.stream(request.params.name);
      reply.type(`multipart/x-mixed-replace; boundary=${BOUNDARY}`).header('x-accel-buffering', 'no');
      if (request.method === 'HEAD') return reply.send();
      const body = new PassThrough();
      // A slow reader skips pictures. A browser shows one only when it has seen the boundary after it.
      const send = (jpeg: Uint8Array): void => {
        if (body.writableNeedDrain || reply.raw.writableNeedDrain) return;
        const head = `Content-Type: image/jpeg\r\nContent-Length: ${jpeg.length}\r\n\r\n`;
        body.write(Buffer.concat([Buffer.from(head), jpeg, Buffer.from(`\r\n--${BOUNDARY}\r\n`)]));
      };
      follow(request, reply, stream, { fps: request.query.fps, width: request.query.width ?? 0 }, send, () =>
        reply.raw.destroy(),
      );
      whenClosed(reply, stream.addViewer());
      body.write(`--${BOUNDARY}\r\n`);
      return reply.send(body);
    },
  );
}
