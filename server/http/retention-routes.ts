import * as z from 'zod';
import { forecast } from '../recordings/forecast.ts';
import type { Service } from '../service.ts';
import type { Api } from './app.ts';

const limitsSchema = z.strictObject({
  keepDays: z.number().positive().optional(),
  keepGigabytes: z.number().positive().optional(),
});

const retentionSchema = z.object({
  ...limitsSchema.shape,
  chosen: z.boolean().describe('Whether a limit is set, or somebody has chosen to keep everything.'),
  usedBytes: z.number().describe('What the recordings take.'),
  roomBytes: z.number().optional().describe('What they can take in all. Absent if the disk does not tell its size.'),
  bytesADay: z.number().describe('An estimate for the streams that record.'),
});
export type RetentionInfo = z.infer<typeof retentionSchema>;

export function retentionRoutes(app: Api, service: Service): void {
  const { recordings, streams } = service;

  async function describe(starting?: string): Promise<RetentionInfo> {
    const { keepDays, keepGigabytes } = recordings.settings;
    const chosen = (keepDays ?? keepGigabytes) !== undefined || (await recordings.retention.wasChosen());
    const recorded = streams.list().filter(({ name, spec }) => spec.record !== 'off' || name === starting);
    const statuses = recorded.map(({ status }) => status);
    return { keepDays, keepGigabytes, chosen, ...(await forecast(recordings.archive, statuses)) };
  }

  app.get(
    '/api/retention',
    {
      schema: {
        summary: 'How long recordings are kept, and how much fits',
        querystring: z.object({ stream: z.string().optional().describe('Count this stream as recording too.') }),
        response: { 200: retentionSchema },
      },
    },
    (request) => describe(request.query.stream),
  );

  app.put(
    '/api/retention',
    { schema: { summary: 'Set how long recordings are kept', body: limitsSchema, response: { 200: retentionSchema } } },
    async ({ body }) => {
      const changed = limitsSchema.keyof().options.filter((key) => body[key] !== recordings.settings[key]);
      // A server whose config file cannot be written can still be told to keep everything.
      if (changed.length > 0) await service.settings.save(() => changed.map((key) => [['recording', key], body[key]]));
      await recordings.retention.noteChosen();
      return describe();
    },
  );
}
