import * as z from 'zod';
import { viewOf } from '../access/rights.ts';
import { chainChoiceSchema, nameSchema, publishSchema, streamEntrySchema } from '../config/schema.ts';
import type { Service } from '../service.ts';
import { type Api, flag, streamParams as params } from './app.ts';
import { type Link, linkRequestSchema, linkSchema, savedSchema, streamInfoSchema } from './schemas.ts';

export function streamRoutes(app: Api, service: Service): void {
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
        body: streamEntrySchema,
        response: { ...response, 201: streamInfoSchema },
      },
    },
    async ({ params: { name }, body }, reply) => {
      const status = service.streams.get(name) ? 200 : 201;
      return reply.code(status).send(await service.put(name, body));
    },
  );

  const changes = chainChoiceSchema.extend({ source: streamEntrySchema.shape.source.optional() });
  app.patch(
    url,
    { schema: { summary: "Change a stream's chain or source, and keep the rest", params, body: changes, response } },
    (request) => service.tune(request.params.name, request.body),
  );

  const body = z.strictObject({ publish: publishSchema });
  app.put(
    `${url}/publishing`,
    { schema: { summary: 'Replace the URLs that a stream is published to', params, body, response } },
    (request) => service.restream(request.params.name, request.body.publish),
  );

  const querystring = z.object({ save: flag.describe('Also remove it from the config file.') });
  app.delete(
    url,
    { schema: { summary: 'Remove a stream', params, querystring, response: { 204: z.undefined() } } },
    async (request, reply) => {
      const { name } = service.stream(request.params.name);
      const sections = (['streams', 'tuning'] as const).filter((section) =>
        Object.hasOwn(service.config[section], name),
      );
      if (request.query.save && sections.length > 0)
        await service.settings.save(() => sections.map((section) => [[section, name]]));
      await service.settings.change(name, () => undefined);
      return reply.code(204).send();
    },
  );

  app.post(
    `${url}/save`,
    { schema: { summary: "Write a stream's settings to the config file", params, response: { 200: savedSchema } } },
    (request) => service.saveStream(request.params.name),
  );

  app.post(
    `${url}/links`,
    {
      schema: {
        summary: 'Make a link that can only view, or only publish, this stream',
        params,
        body: linkRequestSchema,
        response: { 200: linkSchema },
      },
    },
    (request): Link => {
      const { name } = service.stream(request.params.name);
      const { role, days } = request.body;
      const expires = days === undefined ? undefined : new Date(Date.now() + days * 86_400_000);
      const token = service.tokens.issue(role, name, expires);
      const path =
        role === 'view'
          ? `watch/${encodeURIComponent(name)}${token ? `#token=${token}` : ''}`
          : `whip/${encodeURIComponent(name)}`;
      const base = service.config.publicUrl?.replace(/\/+$/, '') ?? `${request.protocol}://${request.host}`;
      return { url: `${base}/${path}`, path, token, expires: token && expires?.toISOString() };
    },
  );
}
