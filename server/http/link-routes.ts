import type { FastifyInstance, FastifyRequest } from 'fastify';
import * as z from 'zod';
import type { Links } from '../access/links.ts';
import type { Service } from '../service.ts';
import { type Api, streamParams as params } from './app.ts';
import { type LinkInfo, linkRequestSchema, linkSchema } from './schemas.ts';

export async function linkRoutes(
  scope: FastifyInstance,
  { service, links }: { service: Service; links: Links },
): Promise<void> {
  const app = scope as Api;
  const url = '/api/streams/:name/links';

  function describe(request: FastifyRequest, name: string, link: Omit<LinkInfo, 'url' | 'path'>): LinkInfo {
    const [stream, fragment] = [encodeURIComponent(name), link.token ? `#token=${link.token}` : ''];
    const path = link.role === 'view' ? `watch/${stream}${fragment}` : `whip/${stream}`;
    const base = service.config.publicUrl?.replace(/\/+$/, '') ?? `${request.protocol}://${request.host}`;
    return { url: `${base}/${path}`, path, ...link };
  }

  app.post(
    url,
    {
      schema: {
        summary: 'Make a link that can only view, or only publish, this stream',
        params,
        body: linkRequestSchema,
        response: { 200: linkSchema },
      },
    },
    async (request) => {
      const { name } = service.stream(request.params.name);
      const needsToken = service.tokens.admin !== undefined;
      return describe(request, name, needsToken ? await links.make(name, request.body) : { role: request.body.role });
    },
  );

  app.get(
    url,
    { schema: { summary: "List a stream's links, newest first", params, response: { 200: z.array(linkSchema) } } },
    (request) => links.list(request.params.name).map((link) => describe(request, request.params.name, link)),
  );

  app.delete(
    `${url}/:id`,
    {
      schema: {
        summary: 'Withdraw a link, and end what it has open',
        params: params.extend({ id: z.string() }),
        response: { 204: z.undefined() },
      },
    },
    async ({ params: { name, id } }, reply) => {
      await links.withdraw(name, id);
      return reply.code(204).send();
    },
  );
}
