import cors from '@fastify/cors';
import rateLimit from '@fastify/rate-limit';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { isDeepStrictEqual } from 'node:util';
import { refuse } from '../refusal.ts';
import type { Service } from '../service.ts';
import type { Links } from './links.ts';
import { checkEmbedding, checkLocal, checkOrigin } from './other-sites.ts';
import { may, NO_RIGHTS, type Rights } from './rights.ts';
import type { ConnectionKind } from './connections.ts';

/** Who may call a route: anybody, the holder of any token, or a role on the stream `:name`. */
export type Access = 'open' | 'token' | Rights['role'];

interface Claim {
  readonly token?: string;
  readonly access: Access;
  readonly stream?: string;
}

declare module 'fastify' {
  interface FastifyContextConfig {
    /** Default: `admin`. */
    access?: Access;
  }
  interface FastifyRequest {
    rights: Rights;
    /** Counts a lasting connection until the result is called. `end` fires if the token stops being good. */
    countConnection(kind: ConnectionKind, end: () => void): () => void;
  }
}

/** Browsers cannot give an image, a video, a download or a WebSocket a header, so a GET may have it in the query. */
function tokenOf({ headers, method, query }: FastifyRequest): string | undefined {
  const bearer = /^Bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1];
  const { token } = (query ?? {}) as { token?: unknown };
  return bearer ?? ((method === 'GET' || method === 'HEAD') && typeof token === 'string' ? token : undefined);
}

function accessOf(request: FastifyRequest): Access {
  // The before and after view shows what the chain may be there to hide, and costs an encode of its own.
  if ((request.query as { view?: unknown } | undefined)?.view !== undefined) return 'admin';
  return request.is404 ? 'open' : (request.routeOptions.config.access ?? 'admin');
}

/** What a request offers and asks for. Read it on arrival: validation drops what a route's schema does not name. */
function claimOf(request: FastifyRequest): Claim {
  return { token: tokenOf(request), access: accessOf(request), stream: (request.params as { name?: string }).name };
}

function permits(rights: Rights | undefined, { access, stream }: Claim): boolean {
  if (access === 'open' || access === 'token') return access === 'open' || rights !== undefined;
  return rights !== undefined && may(rights, access, stream);
}

/** Puts every route of the app behind the checks of origin, rate and token, in that order. */
export async function guard(app: FastifyInstance, service: Service, links: Links): Promise<void> {
  const rightsOf = (token?: string): Rights | undefined => service.tokens.rights(token) ?? links.rights(token);
  app.decorateRequest('rights');
  app.decorateRequest('countConnection');

  app.addHook('onRequest', async (request, reply) => {
    const { headers } = request;
    reply.headers({
      'x-content-type-options': 'nosniff',
      'referrer-policy': 'no-referrer',
      'cache-control': 'no-store',
    });
    checkOrigin(headers, request.host, service.origins);
    if (service.tokens.admin !== undefined) return;
    checkLocal(headers);
    if (accessOf(request) !== 'open') checkEmbedding(headers, service.origins);
  });

  await app.register(cors, {
    origin: (origin, done) => done(null, service.origins.includes(origin ?? '')),
    methods: ['GET', 'POST', 'PUT', 'PATCH', 'DELETE'],
    exposedHeaders: ['location', 'link', 'etag', 'accept-patch', 'retry-after', 'imenhance-findings'],
    maxAge: 600,
    // A WHEP client's own OPTIONS must reach its route, so preflights are answered below.
    preflightContinue: true,
    strictPreflight: false,
  });

  await app.register(rateLimit, { global: false });
  const countRequest = app.createRateLimit({
    max: () => service.config.limits.requestsPerMinute,
    timeWindow: 60_000,
    // Behind a proxy that is not trusted all have one address, and strangers must not use up the owner's share.
    keyGenerator: (request) =>
      service.tokens.admin && request.rights !== NO_RIGHTS ? `${request.ip} ${tokenOf(request)}` : request.ip,
  });

  app.addHook('onRequest', async (request, reply) => {
    const claim = claimOf(request);
    const rights = rightsOf(claim.token);
    request.rights = rights ?? NO_RIGHTS;
    request.countConnection = (kind, end) => {
      // A page keeps the rights that it connected with, so any change to them ends its socket.
      const allowed = (): boolean => {
        const current = rightsOf(claim.token);
        return kind === 'pages' ? isDeepStrictEqual(current, rights) : permits(current, claim);
      };
      return service.connections.add({ kind, end, allowed });
    };
    const count = request.routeOptions.url === '/healthz' ? undefined : await countRequest(request);
    if (count && !count.isAllowed && count.isExceeded) {
      reply.header('retry-after', count.ttlInSeconds);
      refuse(429, `more than ${count.max} requests in a minute`);
    }
    if (request.method === 'OPTIONS' && request.headers['access-control-request-method']) return reply.code(204).send();
    if (permits(rights, claim)) return undefined;
    if (rights) refuse(403, 'this token does not allow that');
    reply.header('www-authenticate', 'Bearer');
    return refuse(
      401,
      claim.token
        ? 'the token is wrong, has expired or was withdrawn'
        : 'send a token as "Authorization: Bearer TOKEN"; `imenhance token` prints it',
    );
  });

  // Once a caller hears that a camera is removed, no crash may bring its links back.
  app.addHook('onSend', ({ method }, _reply, _payload, done) => {
    if (method === 'GET' || method === 'HEAD') done();
    else void links.written.then(() => done());
  });

  // The HTTP server has let go of a socket that asked for an upgrade, so a plain answer must close it.
  app.addHook('onResponse', async ({ raw }) => {
    if ((raw as { upgrade?: boolean }).upgrade) raw.socket.destroy();
  });
}
