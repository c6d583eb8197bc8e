/** The config file's format. The JSON Schema and the API's stream bodies come from here. */
import * as z from 'zod';
import { chainSchema, MAX_STEPS } from '../../pipeline/chain/chain.ts';
import { PRESETS } from '../../pipeline/chain/presets.ts';
import { ENGINE_CHOICES } from '../../pipeline/engines/engine.ts';
import { STAGES } from '../../pipeline/stages/index.ts';
import { NAME_RULE, RECORD_MODES, STREAM_NAME } from '../streams/spec.ts';

export const CONFIG_VERSION = 1;

export const nameSchema = z
  .string()
  .regex(STREAM_NAME, NAME_RULE)
  .refine((name) => name !== '__proto__', 'is reserved');

const presetNameSchema = nameSchema.refine((name) => !Object.hasOwn(PRESETS, name), 'is the name of a built-in preset');

const tokenSchema = z.string().regex(/^[!-~]{1,512}$/, 'must be 1 to 512 ASCII characters, without spaces');

const webUrl = z.url({ protocol: /^https?$/, error: 'must be a URL that starts with http:// or https://' });
const proxySchema = z
  .union([z.ipv4(), z.ipv6(), z.cidrv4(), z.cidrv6()], {
    error: 'must be an IP address, or a range such as 10.0.0.0/8',
  })
  .refine((range) => !range.endsWith('/0'), 'must not cover every address, or any caller could pose as another');
const text = z.string().min(1, 'must not be empty');
const port = z.int().min(0).max(65_535);
const count = (byDefault: number, meaning: string): z.ZodDefault<z.ZodInt> =>
  z.int().min(1).default(byDefault).describe(meaning);

export const recordModeSchema = z.enum(RECORD_MODES);

export const chainChoiceSchema = z.strictObject({
  preset: text.optional().describe('A built-in preset, or one of the config file.'),
  chain: chainSchema.optional().describe('Stages of your own, in place of a preset.'),
  set: z.array(text).max(256).readonly().optional().describe('Changes to either, each `stage.parameter=value`.'),
});

const stepsSchema = z
  .array(
    z
      .string()
      .refine((name) => STAGES.has(name.replace(/#[2-9]$|#[1-9]\d$/, '')), 'must be a stage, as in blur or blur#2'),
  )
  .max(MAX_STEPS)
  .readonly();

const tuningSchema = chainChoiceSchema.extend({
  without: stepsSchema.optional().describe('Stages to take out.'),
  order: stepsSchema.optional().describe('Stages in the order in which they run. Any other follows the one before it.'),
  record: recordModeSchema.optional().describe('What to record.'),
  lastRecord: recordModeSchema
    .exclude(['off'])
    .optional()
    .describe('What the Record button starts. Default: enhanced.'),
});

export const publishSchema = z
  .union([text, z.array(text).max(8).readonly()], { error: 'must be a URL, or a list of up to 8' })
  .describe("Where to send the enhanced stream: RTSP, RTMP, SRT or WHIP URLs. `{name}` is the stream's name.");

export const streamEntrySchema = z.strictObject({
  source: text.describe('A camera URL, a file, `whip`, `demo`, `device:NAME` or `ffmpeg:OPTIONS`.'),
  ...tuningSchema.shape,
  publish: publishSchema.optional(),
  alwaysOn: z.boolean().optional().describe('Keep enhancing while nobody watches.'),
  rtspTransport: z.enum(['tcp', 'udp']).optional().describe('Default: tcp.'),
  stallSeconds: z.number().positive().optional().describe('Reconnect after this long without video. Default: 4.'),
});

const webrtcSchema = z.strictObject({
  port: port.optional().describe("The UDP port that all viewers share. Default: the HTTP port's number."),
  portRange: z
    .tuple([port, port])
    .refine(([first, last]) => first > 0 && first < last, 'must be a first and a last port, as in [50000, 50100]')
    .readonly()
    .optional()
    .describe('Give each viewer a port from this range instead.'),
  announce: z.array(text).readonly().optional().describe('Addresses that reach this machine through NAT or Docker.'),
  tcp: z.boolean().optional().describe('Also accept media over TCP.'),
  iceServers: z
    .array(
      z.strictObject({
        urls: z.string().regex(/^(stun|turns?):[\w.:[\]?=-]+$/, 'must be stun:HOST:PORT or turn:HOST:PORT'),
        username: text.optional(),
        credential: text.optional(),
      }),
    )
    .readonly()
    .optional(),
  timeoutSeconds: z.number().positive().optional().describe('Free a silent peer after this long. Default: 15.'),
});

/** What both the config file and the command line can set. */
const settingsSchema = z.strictObject({
  host: text.default('127.0.0.1').describe('The address to listen on.'),
  port: port.default(8080),
  publicUrl: webUrl.optional().describe('Where a reverse proxy serves the page. Its path is the prefix.'),
  trustedProxies: z
    .array(proxySchema)
    .readonly()
    .default([])
    .describe('The reverse proxies whose X-Forwarded- headers are believed.'),
  tls: z
    .strictObject({ cert: text, key: text })
    .optional()
    .describe('PEM files, to serve HTTPS alone. Default: off loopback, HTTP and a self-signed certificate.'),
  webrtc: webrtcSchema.prefault({}),
  engine: z.enum(ENGINE_CHOICES).default('auto'),
  logLevel: z.enum(['debug', 'info', 'warn', 'error', 'silent']).optional().describe('Default: info.'),
  token: tokenSchema.optional().describe('The admin token. Default: one that the server makes and keeps.'),
  tokens: z
    .array(
      z.strictObject({
        token: tokenSchema,
        role: z.enum(['view', 'publish']),
        streams: z.array(nameSchema).readonly(),
      }),
    )
    .readonly()
    .default([])
    .describe('Tokens that can only view, or only publish, the streams named.'),
  origins: z.array(webUrl).readonly().default([]).describe('Other websites that may embed and call this server.'),
  mediaFolder: text.optional().describe('The folder whose files the API may use as sources and LUTs.'),
  recording: z
    .strictObject({
      folder: text.default('recordings'),
      segmentSeconds: z.number().min(1).max(86_400).default(300),
      keepDays: z.number().positive().optional().describe('Delete segments older than this. Default: keep all.'),
      keepGigabytes: z.number().positive().optional().describe('Delete the oldest segments past this total.'),
    })
    .prefault({}),
  jobs: z
    .strictObject({
      folder: text.optional().describe('Where uploads and results wait. Default: the state folder.'),
      keepHours: z
        .number()
        .positive()
        .default(24)
        .describe('Delete a job after the server has run this long without its being used.'),
    })
    .prefault({}),
  limits: z
    .strictObject({
      streams: count(64, 'Streams, past which the API adds none.'),
      viewers: count(500, 'WHEP sessions and MJPEG connections, in all.'),
      pages: count(500, 'Open control sockets.'),
      requestsPerMinute: count(6000, 'For each address and token.'),
      stallSeconds: z
        .number()
        .min(1)
        .max(86_400)
        .default(60)
        .describe('Close a request or a reply that has not moved for this long.'),
      jobs: count(100, 'File jobs in any state.'),
      uploadMegabytes: count(4000, 'One upload.'),
      jobDiskMegabytes: count(20_000, 'All uploads and results.'),
    })
    .prefault({}),
});

export const configSchema = z
  .strictObject({
    version: z.literal(CONFIG_VERSION, {
      error: ({ input }) =>
        Number(input) > CONFIG_VERSION
          ? `is newer than this release of imenhance, which reads version ${CONFIG_VERSION}`
          : `must be given, as "version: ${CONFIG_VERSION}"`,
    }),
    streams: z.record(nameSchema, streamEntrySchema).default({}),
    presets: z.record(presetNameSchema, chainSchema).default({}).describe('Chains by name.'),
    tuning: z
      .record(nameSchema, tuningSchema)
      .default({})
      .describe('Saved settings of streams that the command line or the API adds.'),
    commandLine: z
      .record(nameSchema, streamEntrySchema.pick({ source: true, preset: true, chain: true, set: true, record: true }))
      .default({})
      .describe('Streams of the command line that were changed or removed on the page, as the command line had them.'),
    ...settingsSchema.shape,
  })
  .meta({ title: 'imenhance config' });

export type Config = z.output<typeof configSchema>;
export type Settings = z.output<typeof settingsSchema>;
export type SettingsInput = z.input<typeof settingsSchema>;

/** For editors: the content of imenhance.schema.json. */
export function configJsonSchema(): object {
  return z.toJSONSchema(configSchema, {
    io: 'input',
    reused: 'ref',
    // Without Unicode mode, which not every validator has, `\p{L}` would refuse every name.
    override: ({ jsonSchema }) => void (jsonSchema.pattern === STREAM_NAME.source && delete jsonSchema.pattern),
  });
}
