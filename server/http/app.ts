import fastify, {
  type FastifyBaseLogger,
  type FastifyInstance,
  type FastifyReply,
  type FastifyTypeProvider,
  type RawServerDefault,
} from 'fastify';
import { IncomingMessage, type ServerResponse, STATUS_CODES } from 'node:http';
import type { Logger } from 'pino';
import * as z from 'zod';
import { InputError } from '../../pipeline/input-error.ts';
import { parseFields } from '../config/field-error.ts';
import { Refusal, refuse } from '../refusal.ts';

/** A chain of 24 stages with every parameter is under 10 kB. */
const MAX_BODY_BYTES = 64 * 1024;

interface Schemas extends FastifyTypeProvider {
  validator: this['schema'] extends z.ZodType ? z.output<this['schema']> : unknown;
  serializer: unknown;
}

/** An app whose requests are typed by their zod schemas. */
export type Api = FastifyInstance<RawServerDefault, IncomingMessage, ServerResponse, FastifyBaseLogger, Schemas>;

export const streamParams = z.object({ name: z.string() });
export const flag = z.stringbool().default(false);
export const saveQuery = z.object({ save: flag.describe('Also write this change to the config file.') });

/** Describes a reply that is not JSON. */
export function bytesOf(type: string, description: string): object {
  return { description, content: { [type]: { schema: z.string().meta({ format: 'binary' }) } } };
}

export interface AppOptions {
  readonly log: Logger;
  /** The path under which a reverse proxy serves us, without a closing slash. */
  readonly prefix: string;
  /** The addresses and ranges whose `X-Forwarded-` headers are believed. */
  readonly trustedProxies: readonly string[];
}

/** Node reads no body once it hands a request over for an upgrade, so an offer of HTTP/2 must not count as one. */
class HttpRequest extends IncomingMessage {
  declare offersUpgrade: boolean;

  get upgrade(): boolean {
    return this.offersUpgrade && this.headers.upgrade !== 'h2c';
  }

  set upgrade(offered: boolean) {
    this.offersUpgrade = offered;
  }
}

/** The HTTP server without routes. No URL gets into its logs or replies, because a query may hold a token. */
export function createApp({ log, prefix, trustedProxies }: AppOptions): FastifyInstance {
  const level = log.level === 'silent' ? 'silent' : 'error';
  const loggerInstance: FastifyBaseLogger = log.child({}, { level, redact: { paths: ['req'], remove: true } });
  const app = fastify({
    ...({ http: { IncomingMessage: HttpRequest } } as object),
    trustProxy: trustedProxies.length > 0 && [...trustedProxies],
    // Fastify's own lines below this level, and its form of a request, would hold URLs.
    loggerInstance,
    bodyLimit: MAX_BODY_BYTES,
    forceCloseConnections: true,
    // 64 letters of a name, each of up to 4 bytes, escaped.
    routerOptions: { maxParamLength: 768 },
    frameworkErrors: (_error, _request, reply) => sendError(reply as FastifyReply, 400, 'the URL is malformed'),
    // A proxy may pass the prefix on or take it off.
    rewriteUrl: ({ url = '/' }) =>
      prefix && url.startsWith(prefix) && /^([/?]|$)/.test(url.slice(prefix.length))
        ? url.slice(prefix.length).replace(/^\/?/, '/')
        : url,
  });

  app.setValidatorCompiler(({ schema }) => (data) => {
    try {
      return { value: parseFields(schema as z.ZodType, data ?? {}) };
    } catch (error) {
      return { error: error as Error };
    }
  });
  app.setSerializerCompiler(() => (data) => JSON.stringify(data));
  // `curl -d` calls JSON a form, and many clients call an empty body JSON.
  const parseJson = app.getDefaultJsonParser('error', 'error');
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'string' }, (request, body, done) => {
    if (body === '') done(null, undefined);
    else
      void parseJson(request, body as string, (error, value) =>
        done(error && new Refusal(400, 'the body is not JSON'), value),
      );
  });

  app.setNotFoundHandler(() => refuse(404, 'there is nothing at this address'));
  app.setErrorHandler((error: Error & { statusCode?: number; headers?: Record<string, string> }, request, reply) => {
    const status = error instanceof InputError ? 400 : error.statusCode;
    // A stranger's body is not read to its end.
    if (status === 401 && !request.raw.complete && request.method !== 'GET') reply.header('connection', 'close');
    if (status && status !== 500) return sendError(reply.headers(error.headers ?? {}), status, error.message);
    if (!request.socket.destroyed)
      log.error({ route: request.routeOptions.url, stack: error.stack }, 'a request failed');
    return sendError(reply, 500, 'the server failed: see its log');
  });

  app.addHook('onSend', (_request, reply, _payload, done) => {
    if (reply.hasHeader('location')) reply.header('location', `${prefix}${reply.getHeader('location')}`);
    done();
  });
  app.addHook('onResponse', async ({ method, routeOptions, ip }, { statusCode, elapsedTime }) => {
    const changed = statusCode < 400 && !['GET', 'HEAD', 'OPTIONS'].includes(method);
    const fields = { method, route: routeOptions.url, status: statusCode, ip, milliseconds: Math.round(elapsedTime) };
    log[changed ? 'info' : 'debug'](fields, 'request');
  });
  return app;
}

function sendError(reply: FastifyReply, statusCode: number, message: string): void {
  void reply.code(statusCode).type('application/json').send({ statusCode, error: STATUS_CODES[statusCode], message });
}
