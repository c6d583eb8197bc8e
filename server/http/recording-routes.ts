import { join } from 'node:path';
import * as z from 'zod';
import { systemReason } from '../config/config-text.ts';
import { refuse } from '../refusal.ts';
import type { Service } from '../service.ts';
import { RECORD_MODES } from '../streams/spec.ts';
import { type Api, bytesOf, saveQuery, streamParams } from './app.ts';
import { type Segment, segmentSchema, streamInfoSchema } from './schemas.ts';
import { downloadQuery, sendFile } from './send-file.ts';

const time = z.iso.datetime({ offset: true, error: 'must be a time such as 2027-01-02T12:00:00Z' }).optional();

const listQuery = z.object({
  stream: z.string().optional(),
  from: time.describe('Only segments that start at or after this.'),
  before: time.describe('Only segments that start before this.'),
  limit: z.coerce.number().int().min(1).max(10_000).default(1000),
});

export function recordingRoutes(app: Api, service: Service): void {
  const { recordings } = service;
  const url = '/api/recordings/:stream/:file';
  const params = z.object({ stream: z.string(), file: z.string() });
  const find = async ({ stream, file }: z.infer<typeof params>): Promise<Segment> =>
    (await recordings.archive.describe(stream, file)) ?? refuse(404, 'there is no such recording');

  app.put(
    '/api/streams/:name/recording',
    {
      schema: {
        summary: 'Start or stop recording',
        params: streamParams,
        querystring: saveQuery,
        body: z.strictObject({ mode: z.enum([...RECORD_MODES, 'on']).describe('`on`: the mode that it last had.') }),
        response: { 200: streamInfoSchema },
      },
    },
    (request) => service.edits.record(request.params.name, request.body.mode, request.query.save),
  );

  app.get(
    '/api/recordings',
    {
      schema: {
        summary: 'List segments, newest first',
        querystring: listQuery,
        response: { 200: z.array(segmentSchema) },
      },
    },
    async ({ query: { stream, from, before, limit } }) => {
      const { archive } = recordings;
      const [first, last] = [from ? Date.parse(from) : -Infinity, before ? Date.parse(before) : Infinity];
      const wanted = (await archive.list(stream)).filter(
        ({ start }) => Date.parse(start) >= first && Date.parse(start) < last,
      );
      const segments = await Promise.all(
        wanted.slice(0, limit).map((each) => archive.describe(each.stream, each.file)),
      );
      return segments.filter((segment) => segment !== undefined);
    },
  );

  app.get(
    url,
    {
      schema: {
        summary: 'Play or download a segment',
        params,
        querystring: downloadQuery,
        response: { 200: bytesOf('video/*', 'MP4 or Matroska') },
      },
    },
    async (request, reply) => {
      const { stream, file } = await find(request.params);
      return sendFile(
        reply,
        join(recordings.archive.folder, stream, file),
        request.query.download ? `${stream}_${file}` : undefined,
      );
    },
  );

  app.delete(
    url,
    { schema: { summary: 'Delete a segment', params, response: { 204: z.undefined() } } },
    async (request, reply) => {
      const segment = await find(request.params);
      if (segment.active) refuse(409, 'the segment is still being written');
      await recordings.archive
        .remove(segment)
        .catch((error: unknown) => refuse(409, `the segment cannot be deleted: ${systemReason(error)}`));
      return reply.code(204).send();
    },
  );
}
