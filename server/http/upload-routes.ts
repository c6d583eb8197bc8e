import { hash } from 'node:crypto';
import * as z from 'zod';
import { geometricSteps } from '../../pipeline/chain/geometry.ts';
import { refuse } from '../refusal.ts';
import type { Service } from '../service.ts';
import { type Api, bytesOf } from './app.ts';
import { jobRequestSchema, uploadSchema, previewRequestSchema } from './schemas.ts';
import { downloadQuery, sendFile } from './send-file.ts';

const uploadQuery = z.object({
  name: z.string().min(1).max(255).default('upload').describe("The file's name. Its extension is the result's format."),
  preset: z.string().optional().describe('Start at once, with this preset.'),
});

export function uploadRoutes(app: Api, service: Service): void {
  const { uploads } = service;
  const url = '/api/jobs/:id';
  const params = z.object({ id: z.string() });
  const response = { 200: uploadSchema };

  app.register(async (scope) => {
    scope.removeAllContentTypeParsers();
    scope.addContentTypeParser('*', (_request, _body, done) => done(null));
    (scope as Api).post(
      '/api/jobs',
      {
        schema: {
          summary: 'Upload a video or a picture, as the raw body',
          querystring: uploadQuery,
          response: { 201: uploadSchema },
        },
      },
      async ({ raw, query, headers, mediaType }, reply) => {
        if (mediaType === 'multipart/form-data')
          refuse(415, 'send the file itself as the body, as curl --data-binary does');
        const choice = query.preset === undefined ? undefined : service.chooseChain({ preset: query.preset });
        const name =
          query.name
            .split(/[\\/]/)
            .at(-1)!
            .replaceAll(/\p{Cc}/gu, '') || 'upload';
        // Browsers read a refusal only once they have sent the rest.
        const upload = await uploads.add(name, raw, Number(headers['content-length'] ?? 0)).finally(() => raw.resume());
        return reply
          .code(201)
          .header('location', `/api/jobs/${upload.id}`)
          .send(choice ? await uploads.start(upload.id, choice.chain, {}) : upload);
      },
    );
  });

  app.get('/api/jobs', { schema: { summary: 'List the jobs', response: { 200: z.array(uploadSchema) } } }, () =>
    uploads.list(),
  );

  app.get(
    url,
    { schema: { summary: "A job's progress", params, response } },
    (request) => uploads.get(request.params.id).status,
  );

  app.post(
    `${url}/preview`,
    {
      schema: {
        summary: 'One frame of the upload, enhanced',
        params,
        body: previewRequestSchema,
        response: { 200: bytesOf('image/jpeg', 'The picture') },
      },
    },
    async ({ params: { id }, body }, reply) => {
      const gone = new AbortController();
      reply.raw.once('close', () => gone.abort());
      const { chain } = service.chooseChain(body);
      const steps = geometricSteps(chain);
      const { jpeg, findings } = await uploads.preview(id, body.before ? steps : chain, body.time, gone.signal);
      reply.header('imenhance-before', hash('sha256', JSON.stringify([body.time, steps])));
      reply.header('imenhance-findings', JSON.stringify(findings));
      return reply.type('image/jpeg').send(jpeg);
    },
  );

  app.post(
    `${url}/start`,
    { schema: { summary: 'Queue the work', params, body: jobRequestSchema, response } },
    async (request) => {
      const { preset, chain, set, ...options } = request.body;
      return uploads.start(request.params.id, service.chooseChain({ preset, chain, set }).chain, options);
    },
  );

  app.post(
    `${url}/cancel`,
    { schema: { summary: 'Stop the work, and keep the upload and any earlier result', params, response } },
    async (request) => {
      const stored = uploads.get(request.params.id);
      await stored.cancel();
      return stored.status;
    },
  );

  app.get(
    `${url}/result`,
    {
      schema: {
        summary: 'Play or download the result',
        params,
        querystring: downloadQuery,
        response: { 200: bytesOf('*/*', 'The enhanced file') },
      },
    },
    (request, reply) => {
      const { path, name } = uploads.get(request.params.id).result;
      return sendFile(reply, path, request.query.download ? name : undefined);
    },
  );

  app.delete(
    url,
    { schema: { summary: 'Cancel a job and delete its files', params, response: { 204: z.undefined() } } },
    async (request, reply) => {
      await uploads.remove(request.params.id);
      return reply.code(204).send();
    },
  );
}
