import type { FastifyReply } from 'fastify';
import { basename, dirname } from 'node:path';
import * as z from 'zod';
import { flag } from './app.ts';

export const downloadQuery = z.object({ download: flag.describe('Ask the browser to save the file.') });

/** Sends a file whose path we made ourselves, in ranges if asked. With `saveAs` it is an attachment. */
export function sendFile(reply: FastifyReply, path: string, saveAs?: string): FastifyReply {
  const options = { root: dirname(path), cacheControl: false };
  return saveAs
    ? reply.download(basename(path), saveAs, options)
    : reply.sendFile(basename(path), options.root, options);
}
