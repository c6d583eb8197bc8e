import { dirname } from 'node:path';
import { isMap } from 'yaml';
import * as z from 'zod';
import { type Chain, chainSchema, mapChainFiles } from '../../pipeline/chain/chain.ts';
import { readReportedChain } from '../../pipeline/files/report/format.ts';
import { ConfigText } from './config-text.ts';
import { place } from './paths.ts';

const chainFileSchema = z.strictObject({ chain: chainSchema });

/** The YAML that the studio copies, with or without its `chain:` line, or a report. Paths in it start at its folder. */
export async function readChain(path: string): Promise<Chain> {
  const reported = /\.json$/i.test(path) && (await readReportedChain(path));
  if (reported) return reported;
  const text = await ConfigText.read(path);
  const { document } = text;
  if (!isMap(document.contents)) document.contents = document.createNode({ chain: document.contents });
  // A pipe, such as /dev/stdin, has no folder of its own.
  const folder = path.startsWith('/dev/') ? '.' : dirname(path);
  return mapChainFiles(text.parse(chainFileSchema).chain, (file) => place(file, folder));
}
