import { readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import * as z from 'zod';
import { type Chain, chainSchema, mapChainFiles } from '../../chain/chain.ts';
import { InputError } from '../../input-error.ts';
import { digestFile } from './digests.ts';

/** The first fields of every report. */
export const REPORT_FORMAT = { format: 'imenhance-report', version: 1 } as const;

const readSchema = z.object({
  version: z.literal(REPORT_FORMAT.version, `must be ${REPORT_FORMAT.version}: a newer imenhance may have written it`),
  chain: chainSchema,
  chainFiles: z.array(z.object({ path: z.string(), sha256: z.string() })),
});

/** A report's chain, if the files that it names are as they were. Undefined if no report can be read at `path`. */
export async function readReportedChain(path: string): Promise<Chain | undefined> {
  const json: { format?: unknown } | undefined = await readFile(path, 'utf8')
    .then(JSON.parse)
    .catch(() => undefined);
  if (json?.format !== REPORT_FORMAT.format) return undefined;
  const { data, error } = readSchema.safeParse(json);
  if (!data) throw new InputError(`${path}: ${z.core.toDotPath(error.issues[0].path)}: ${error.issues[0].message}`);
  const place = (file: string): string => resolve(dirname(path), file);
  for (const { path: file, sha256 } of data.chainFiles) {
    const found = await digestFile(place(file)).catch(() => undefined);
    if (found?.sha256 === sha256) continue;
    throw new InputError(`${path}: ${place(file)} ${found ? 'has changed since the report' : 'cannot be read'}`);
  }
  return mapChainFiles(data.chain, place);
}
