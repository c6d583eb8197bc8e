import swagger from '@fastify/swagger';
import type { FastifyInstance } from 'fastify';
import { createJsonSchemaTransform, createJsonSchemaTransformObject } from 'fastify-type-provider-zod';
import { createRequire } from 'node:module';
import * as z from 'zod';
import { chainSchema, describeStages } from '../../pipeline/chain/chain.ts';
import { PRESETS } from '../../pipeline/chain/presets.ts';
import { chainChoiceSchema, nameSchema } from '../config/schema.ts';
import { refuse } from '../refusal.ts';
import type { Service } from '../service.ts';
import { type Api, flag } from './app.ts';
import { uploadRoutes } from './upload-routes.ts';
import { blurRoutes } from './blur-routes.ts';
import { drawingRoutes } from './drawing-routes.ts';
import { pictureRoutes } from './picture-routes.ts';
import { recordingRoutes } from './recording-routes.ts';
import { retentionRoutes } from './retention-routes.ts';
import {
  errorSchema,
  uploadSchema,
  presetInfoSchema,
  savedSchema,
  type Caller,
  callerSchema,
  streamInfoSchema,
} from './schemas.ts';
import { streamRoutes } from './stream-routes.ts';

const { version } = createRequire(import.meta.url)('#package') as { version: string };

/** Collects the OpenAPI document from the routes that are added after it. */
export async function describeRoutes(app: FastifyInstance, prefix: string): Promise<void> {
  const schemaRegistry = z.registry<{ id: string }>();
  const named = { Chain: chainSchema, Stream: streamInfoSchema, Job: uploadSchema, Error: errorSchema };
  for (const [id, schema] of Object.entries(named)) schemaRegistry.add(schema, { id });
  const transform = createJsonSchemaTransform({ schemaRegistry });
  await app.register(swagger, {
    openapi: {
      openapi: '3.1.0',
      info: { title: 'imenhance', version },
      servers: [{ url: prefix || '/' }],
      components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
      security: [{ token: [] }],
    },
    transform(route) {
      const { summary, response = { 200: z.string() } } = route.schema ?? {};
      const schema = { ...route.schema, hide: !summary, response: { ...(response as object), default: errorSchema } };
      return transform({ ...route, schema });
    },
    transformObject: createJsonSchemaTransformObject({ schemaRegistry }),
  });
}

/** Everything under `/api`. */
export async function apiRoutes(scope: FastifyInstance, { service }: { service: Service }): Promise<void> {
  const app = scope as Api;
  const anyToken = { access: 'token' } as const;

  app.get(
    '/api/openapi.json',
    { config: anyToken, schema: { summary: 'This document', response: { 200: z.looseObject({}) } } },
    () => app.swagger(),
  );

  app.get(
    '/api/session',
    { config: anyToken, schema: { summary: "The caller's rights", response: { 200: callerSchema } } },
    ({ rights }): Caller => {
      const { config, tokens, options } = service;
      const file = rights.role === 'admin' ? options.file : undefined;
      return {
        ...rights,
        tokenRequired: tokens.admin !== undefined,
        canSave: file !== undefined,
        configError: file?.error,
        mediaFolder: config.mediaFolder !== undefined,
        maxUploadBytes: config.limits.uploadMegabytes * 1e6,
        version,
      };
    },
  );

  app.get(
    '/api/stages',
    {
      config: anyToken,
      schema: {
        summary: 'The stages and their parameters',
        response: { 200: z.array(z.looseObject({ name: z.string(), summary: z.string() })) },
      },
    },
    () => describeStages(),
  );

  app.get(
    '/api/presets',
    { config: anyToken, schema: { summary: 'List the presets', response: { 200: z.array(presetInfoSchema) } } },
    () => service.presets(),
  );

  const params = z.object({ name: nameSchema });
  const ownPreset = (name: string): string =>
    Object.hasOwn(PRESETS, name) ? refuse(409, `"${name}" is a built-in preset`) : name;

  app.put(
    '/api/presets/:name',
    {
      schema: {
        summary: 'Save a preset in the config file',
        params,
        querystring: z.object({ overwrite: flag.default(true).describe('With `false`, a name in use gets 412.') }),
        body: chainChoiceSchema,
        response: { 200: savedSchema },
      },
    },
    (request) => service.savePreset(ownPreset(request.params.name), request.body, request.query.overwrite),
  );

  app.delete(
    '/api/presets/:name',
    { schema: { summary: 'Remove a preset from the config file', params, response: { 204: z.undefined() } } },
    async (request, reply) => {
      const name = ownPreset(request.params.name);
      if (!Object.hasOwn(service.config.presets, name)) refuse(404, 'there is no such preset');
      await service.settings.save(() => [[['presets', name]]]);
      return reply.code(204).send();
    },
  );

  streamRoutes(app, service);
  pictureRoutes(app, service);
  recordingRoutes(app, service);
  retentionRoutes(app, service);
  uploadRoutes(app, service);
  drawingRoutes(app, service);
  blurRoutes(app, service);
}
