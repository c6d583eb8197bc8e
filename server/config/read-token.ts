import { existsSync } from 'node:fs';
import { ConfigText } from './config-text.ts';
import { configSchema } from './schema.ts';

/** A config file's admin token. The rest of it is not read, so the cameras' variables need not be set. */
export async function readToken(path: string, optional: boolean): Promise<string | undefined> {
  if (optional && !existsSync(path)) return undefined;
  const schema = configSchema.pick({ version: true, token: true });
  return (await ConfigText.read(path)).parse(schema, Object.keys(schema.shape)).token;
}
