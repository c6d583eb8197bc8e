import * as z from 'zod';
import { geometryBefore } from '../../pipeline/chain/geometry.ts';
import { MAX_SIDE } from '../../pipeline/frame/format.ts';
import type { OutputData } from '../../pipeline/live/outputs/outputs.ts';
import { refuse } from '../refusal.ts';
import type { Service } from '../service.ts';
import { type Api, streamParams } from './app.ts';
import { nextPicture, whenClosed } from './next-picture.ts';
import { blurEstimateSchema, previewRequestSchema } from './schemas.ts';

const pixels = z.int().min(0).max(MAX_SIDE).default(0);
const region = z
  .strictObject({ x: pixels, y: pixels, width: pixels, height: pixels })
  .prefault({})
  .describe('In pixels of the picture that `deblur` receives. A width or height of 0 reaches the edge.');
const response = { 200: blurEstimateSchema };

/** Estimates of a region's blur, as a starting point for `deblur`. The process that makes previews works them out. */
export function blurRoutes(app: Api, service: Service): void {
  app.post(
    '/api/jobs/:id/blur',
    {
      schema: {
        summary: 'Estimate the blur in a frame of the upload',
        params: z.object({ id: z.string() }),
        body: previewRequestSchema.omit({ before: true }).extend({ region }),
        response,
      },
    },
    ({ params: { id }, body }, reply) => {
      const gone = new AbortController();
      whenClosed(reply, () => gone.abort());
      const chain = geometryBefore('deblur', service.chooseChain(body).chain);
      return service.uploads.blurAt(id, chain, body.time, body.region, gone.signal);
    },
  );

  app.post(
    '/api/streams/:name/blur',
    {
      schema: {
        summary: "Estimate the blur in the source's next frame",
        params: streamParams,
        body: z.strictObject({ region }),
        response,
      },
    },
    async ({ params: { name }, body }, reply) => {
      const gone = new AbortController();
      whenClosed(reply, () => gone.abort());
      const stream = service.stream(name);
      const steps = JSON.stringify(geometryBefore('deblur', stream.spec.chain));
      const spec = { kind: 'region', steps, ...body.region } as const;
      using subscribed = new DisposableStack();
      const found = await nextPicture<OutputData<typeof spec>>(stream, reply, (onData, onEnd) =>
        subscribed.adopt(stream.subscribe(spec, { onData, onEnd }, 0), (subscription) => subscription.close()),
      );
      subscribed.dispose();
      return 'problem' in found ? refuse(400, found.problem) : await service.uploads.blurOf(found, gone.signal);
    },
  );
}
