import * as z from 'zod';
import { viewOf } from '../access/rights.ts';
import { chainChoiceSchema, nameSchema, publishSchema, streamEntrySchema } from '../config/schema.ts';
import type { Service } from '../service.ts';
import { type Api, saveQuery as querystring, streamParams as params } from './app.ts';
import { savedSchema, streamInfoSchema } from './schemas.ts';

export function streamRoutes(app: Api, service: Service): void {
  const { edits, options } = service;
  const url = '/api/streams/:name';
  const response = { 200: streamInfoSchema };

  app.get(
    '/api/streams',
    {
      config: { access: 'token' },
      schema: { summary: 'List the streams that the caller may view', response: { 200: z.array(streamInfoSchema) } },
    },
    ({ rights }) => service.visible(rights),
  );

  app.get(url, { config: { access: 'view' }, schema: { summary: "A stream's state", params, response } }, (request) =>
    viewOf(service.stream(request.params.name).status, request.rights),
  );

  app.put(
    url,
    {
      schema: {
        summary: 'Add or replace a stream',
        params: z.object({ name: nameSchema }),
        querystring,
        body: streamEntrySchema,
        response: { ...response, 201: streamInfoSchema },
      },
    },
    async ({ params: { name }, body, query }, reply) => {
      const status = service.streams.get(name) ? 200 : 201;
      return reply.code(status).send(await edits.put(name, body, query.save));
    },
  );

  const changes = chainChoiceSchema.extend({ source: streamEntrySchema.shape.source.optional() });
  app.patch(
    url,
    {
      schema: {
        summary: "Change a stream's chain or source, and keep the rest",
        params,
        querystring,
        body: changes,
        response,
      },
    },
    (request) => edits.tune(request.params.name, request.body, request.query.save),
  );

  const body = z.strictObject({ publish: publishSchema });
  app.put(
    `${url}/publishing`,
    { schema: { summary: 'Replace the URLs that a stream is published to', params, querystring, body, response } },
    (request) => edits.restream(request.params.name, request.body.publish, request.query.save),
  );

  app.post(
    `${url}/rename`,
    { schema: { summary: 'Rename a stream, for good', params, body: z.strictObject({ name: nameSchema }), response } },
    (request) => edits.rename(request.params.name, request.body.name, options.file !== undefined),
  );

  app.delete(
    url,
    { schema: { summary: 'Remove a stream', params, querystring, response: { 204: z.undefined() } } },
    async (request, reply) => {
      await edits.remove(request.params.name, request.query.save);
      return reply.code(204).send();
    },
  );

  app.post(
    `${url}/save`,
    { schema: { summary: "Write a stream's settings to the config file", params, response: { 200: savedSchema } } },
    (request) => edits.save(request.params.name).then(() => ({ file: options.file!.path })),
  );
}
