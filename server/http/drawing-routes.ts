import type { FastifyReply } from 'fastify';
import * as z from 'zod';
import { backdropChain } from '../../pipeline/chain/backdrop.ts';
import type { Chain } from '../../pipeline/chain/chain.ts';
import type { Frame } from '../../pipeline/frame/format.ts';
import { stepNames } from '../config/chain-edits.ts';
import { refuse } from '../refusal.ts';
import type { Service } from '../service.ts';
import type { Backdrop } from '../uploads/backdrop.ts';
import { type Api, bytesOf, streamParams } from './app.ts';
import { nextPicture, whenClosed } from './next-picture.ts';
import { previewRequestSchema } from './schemas.ts';

/** Each frame on the way is decoded. */
const LONGEST_STEP = 1000;

const params = z.object({ id: z.string() });
const step = z.string().describe('A step of the chain: `crop`, or `crop#2` for a second one.');
const response = { 200: bytesOf('image/jpeg', 'The picture') };

function chainUnder(name: string, chain: Chain): Chain {
  const index = stepNames(chain).indexOf(name);
  return index < 0 ? refuse(400, `the chain has no step "${name}"`) : backdropChain(chain, index);
}

function send(reply: FastifyReply, { jpeg, pixelAspect }: Backdrop): FastifyReply {
  return reply.header('imenhance-pixel-aspect', pixelAspect).type('image/jpeg').send(jpeg);
}

function closing(reply: FastifyReply): AbortSignal {
  const gone = new AbortController();
  whenClosed(reply, () => gone.abort());
  return gone.signal;
}

/** What the studio needs to pick a frame and draw on it. The process that makes previews does the work. */
export function drawingRoutes(app: Api, service: Service): void {
  const { uploads } = service;

  app.get(
    '/api/jobs/:id/frame',
    {
      schema: {
        summary: "A frame's exact time",
        params,
        querystring: z.object({
          time: z.coerce
            .number()
            .min(0)
            .max(1e7)
            .default(0)
            .describe('Seconds. It picks the first frame from then on.'),
          step: z.coerce
            .number()
            .int()
            .min(-LONGEST_STEP)
            .max(LONGEST_STEP)
            .default(0)
            .describe('Frames to go on, or back, from that one.'),
        }),
        response: { 200: z.object({ time: z.number().describe('Seconds. As `start` it picks this frame.') }) },
      },
    },
    async ({ params: { id }, query }, reply) => ({
      time: await uploads.findFrame(id, query.time, query.step, closing(reply)),
    }),
  );

  app.post(
    '/api/jobs/:id/backdrop',
    {
      schema: {
        summary: 'A frame of the upload, in the coordinates of one step',
        params,
        body: previewRequestSchema.omit({ before: true }).extend({ step }),
        response,
      },
    },
    async ({ params: { id }, body }, reply) => {
      const chain = chainUnder(body.step, service.chooseChain(body).chain);
      return send(reply, await uploads.backdropAt(id, chain, body.time, closing(reply)));
    },
  );

  app.post(
    '/api/streams/:name/backdrop',
    {
      schema: {
        summary: "The source's next frame, in the coordinates of one step",
        params: streamParams,
        body: z.strictObject({ step }),
        response,
      },
    },
    async ({ params: { name }, body }, reply) => {
      const stream = service.stream(name);
      const chain = chainUnder(body.step, stream.spec.chain);
      const frame = await nextPicture<Frame>(stream, reply, (onData, onEnd) => {
        const subscription = stream.subscribe({ kind: 'original' }, { onData, onEnd });
        subscription.requestKeyframe();
        whenClosed(reply, () => subscription.close());
      });
      return send(reply, await uploads.backdropOf(frame, chain, closing(reply)));
    },
  );
}
