import { dirname } from 'node:path';
import { ConfigText } from './config-text.ts';
import { placePresets } from './paths.ts';
import { type Config, configSchema } from './schema.ts';

/** A config file's presets. The rest of it is not read, so the cameras' variables need not be set. */
export async function readPresets(path: string): Promise<Config['presets']> {
  const schema = configSchema.pick({ version: true, presets: true });
  const { presets } = (await ConfigText.read(path)).parse(schema, Object.keys(schema.shape));
  return placePresets(presets, dirname(path));
}
