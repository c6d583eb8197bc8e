import serveStatic from '@fastify/static';
import type { FastifyInstance } from 'fastify';
import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import type { Service } from '../service.ts';

const POLICY = [
  "default-src 'self'",
  "style-src 'self' 'unsafe-inline'",
  "img-src 'self' blob: data:",
  "media-src 'self' blob: data:",
  "font-src 'self' data:",
  "connect-src 'self' blob:",
  "object-src 'none'",
  "base-uri 'self'",
].join('; ');

const PAGE_FOLDER = dirname(createRequire(import.meta.url).resolve('#dist/client/index.html'));

export interface PageOptions {
  readonly prefix: string;
  /** Whether a page that came by plain HTTP can be had by HTTPS at the same address. */
  readonly offersTls: boolean;
}

/** The page, at `/` and `/watch/:name`, and its files. They hold no data, so they need no token. */
export async function pageRoutes(
  app: FastifyInstance,
  service: Service,
  { prefix, offersTls }: PageOptions,
): Promise<void> {
  await app.register(serveStatic, { root: PAGE_FOLDER, serve: false });
  const head = `<head><base href="${prefix}/" />${offersTls ? '<meta name="offers-tls" />' : ''}`;
  const config = { access: 'open' } as const;
  for (const url of ['/', '/index.html', '/watch/:name']) {
    app.get(url, { config }, async (_request, reply) => {
      const html = await readFile(join(PAGE_FOLDER, 'index.html'), 'utf8');
      return reply
        .header('content-security-policy', `${POLICY}; frame-ancestors ${["'self'", ...service.origins].join(' ')}`)
        .type('text/html; charset=utf-8')
        .send(html.replace('<head>', () => head));
    });
  }
  app.get<{ Params: { file: string } }>('/:file', { config }, (request, reply) => reply.sendFile(request.params.file));
}
