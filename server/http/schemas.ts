/** The API's bodies. They validate requests, make the OpenAPI document, and give the page its types. */
import * as z from 'zod';
import { chainSchema } from '../../pipeline/chain/chain.ts';
import { jobOptionsSchema } from '../../pipeline/files/job-options.ts';
import type { Cause } from '../../pipeline/live/protocol.ts';
import { FAULTS, UNITS } from '../../pipeline/signal/findings.ts';
import { chainChoiceSchema, recordModeSchema } from '../config/schema.ts';

const size = { width: z.int(), height: z.int() };

export const errorSchema = z.object({ statusCode: z.int(), error: z.string(), message: z.string() });

export const callerSchema = z.object({
  role: z.enum(['admin', 'view', 'publish']),
  streams: z.array(z.string()).readonly().optional().describe('The streams that the token covers. Absent for all.'),
  tokenRequired: z.boolean(),
  canSave: z.boolean().describe('Whether the caller can write to a config file.'),
  configError: z.string().optional().describe('Why the last edit of the config file was not applied.'),
  mediaFolder: z.boolean().describe('Whether files can be sources.'),
  maxUploadBytes: z.number(),
  version: z.string(),
});
export type Caller = z.infer<typeof callerSchema>;

const recordingStatusSchema = z.object({
  mode: recordModeSchema,
  state: z.enum(['off', 'waiting', 'recording', 'failed']).describe('`waiting`: the source has given no video yet.'),
  error: z.string().optional(),
});
export type RecordingStatus = z.infer<typeof recordingStatusSchema>;

const restreamStatusSchema = z.object({
  target: z.string().describe('Without login, path or query.'),
  state: z.enum(['connecting', 'publishing', 'failed']).describe('`failed`: it is being tried again.'),
  error: z.string().optional(),
  drops: z.int().describe('Frames skipped because the target was behind.'),
});
export type RestreamStatus = z.infer<typeof restreamStatusSchema>;

const findingsSchema = z
  .array(
    z.object({
      fault: z.enum(FAULTS),
      need: z.number().describe('How far its remedy is brought in: 0 for not at all, up to 1.'),
      measure: z.object({ value: z.number(), unit: z.enum(UNITS) }).optional(),
    }),
  )
  .readonly()
  .describe('What the adaptive stages look for, and what they do about it.');

export const streamInfoSchema = z.object({
  name: z.string(),
  source: z.string().describe('Without login, path or query. Empty unless the caller is an admin.'),
  state: z.enum(['connecting', 'live', 'idle', 'offline']).describe('`idle`: the source works, and nobody uses it.'),
  cause: z
    .object({ code: z.string() as z.ZodType<Cause['code']>, message: z.string() })
    .optional()
    .describe('Why it is offline.'),
  preset: z.string().optional().describe("Absent unless the chain is the preset's own."),
  basePreset: z.string().optional().describe('The preset that the chain is, or is an edit of.'),
  chain: chainSchema,
  unsaved: z.array(z.string()).readonly().describe('The settings that a restart would not bring back.'),
  engine: z.string().optional(),
  input: z.object({ ...size, codec: z.string() }).optional(),
  output: z.object(size).optional(),
  audio: z.boolean(),
  fps: z.number(),
  frames: z.int(),
  drops: z.int().describe('Frames skipped because the pipeline was behind.'),
  viewers: z.int(),
  frameAge: z.number().optional().describe('Seconds since the source last delivered video.'),
  restarts: z.int(),
  timings: z.array(z.object({ step: z.string(), milliseconds: z.number() })).readonly(),
  findings: findingsSchema,
  recording: recordingStatusSchema,
  publishing: z.array(restreamStatusSchema).readonly().describe('Empty unless the caller is an admin.'),
});
export type StreamInfo = z.infer<typeof streamInfoSchema>;

export const savedSchema = z.object({ file: z.string() });
export type Saved = z.infer<typeof savedSchema>;

export const linkRequestSchema = z.strictObject({
  role: z.enum(['view', 'publish']).default('view'),
  days: z.number().positive().max(36_500).optional().describe('Default: no end.'),
  label: z.string().min(1).max(80).optional().describe('Who or what the link is for.'),
});

export const linkSchema = z.object({
  id: z.string().optional().describe('For withdrawing it. Absent when the server needs no token.'),
  role: z.enum(['view', 'publish']),
  label: z.string().optional(),
  url: z.string().describe('The watch page, or the WHIP endpoint for a publisher.'),
  path: z.string().describe("The same, relative to the server's page."),
  token: z.string().optional().describe('Absent when the server needs none.'),
  created: z.iso.datetime().optional(),
  expires: z.iso.datetime().optional(),
});
export type LinkInfo = z.infer<typeof linkSchema>;

export const presetInfoSchema = z.object({
  name: z.string(),
  summary: z.string().optional(),
  builtIn: z.boolean(),
  chain: chainSchema,
});
export type PresetInfo = z.infer<typeof presetInfoSchema>;

export const segmentSchema = z.object({
  stream: z.string(),
  file: z.string(),
  track: z.enum(['enhanced', 'original']),
  start: z.iso.datetime(),
  seconds: z.number().describe('From its start to its last write.'),
  bytes: z.int(),
  active: z.boolean().describe('Whether it is still being written.'),
  path: z.string().describe("Where to download it, relative to the server's page."),
});
export type Segment = z.infer<typeof segmentSchema>;

export const jobRequestSchema = chainChoiceSchema.extend(jobOptionsSchema.omit({ overwrite: true, fps: true }).shape);

export const previewRequestSchema = chainChoiceSchema.extend({
  time: z.number().min(0).max(1e7).default(0).describe('Seconds into a video.'),
  before: z.boolean().optional().describe("The original, lined up with the chain's result."),
});

export const blurEstimateSchema = z.object({
  radius: z.number().describe('Of the disc, in pixels. 0 for a smear.'),
  length: z.number().describe('Of the smear, in pixels. 0 for a disc.'),
  angle: z.number().describe('Of the smear, in degrees anticlockwise from level.'),
  confidence: z.number().describe('0 to 1. Under 0.5, no clear blur was found.'),
});

export const uploadSchema = z.object({
  id: z.string(),
  name: z.string(),
  state: z.enum(['uploaded', 'queued', 'running', 'done', 'failed', 'cancelled']),
  bytes: z.int(),
  media: z.object({ kind: z.enum(['video', 'picture']), ...size, duration: z.number().optional() }),
  fraction: z.number().describe('0 to 1.'),
  frames: z.int(),
  error: z.string().optional(),
  chain: chainSchema.optional().describe('The chain that it was last started with.'),
  result: z
    .object({
      name: z.string(),
      bytes: z.int(),
      ...size,
      warnings: z.array(z.string()).readonly(),
      findings: findingsSchema,
      chain: chainSchema,
    })
    .optional()
    .describe('The last that was finished. Absent while it is queued or running.'),
  expiresIn: z
    .int()
    .optional()
    .describe('Seconds until it is deleted, unless it is used. Absent while it is queued or running.'),
});
export type Upload = z.infer<typeof uploadSchema>;
