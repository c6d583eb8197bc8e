import { parseFields } from './field-error.ts';
import { placeConfig } from './paths.ts';
import { type Config, CONFIG_VERSION, configSchema, type SettingsInput } from './schema.ts';

const isSection = (value: unknown): value is object => typeof value === 'object' && !Array.isArray(value);

function overlay(base: object, over: object): object {
  const given = Object.entries(over).filter(([, value]) => value !== undefined);
  const merged = given.map(([key, value]) => [
    key,
    isSection(value) ? overlay(Reflect.get(base, key) ?? {}, value) : value,
  ]);
  return { ...base, ...Object.fromEntries(merged) };
}

/** Lays the command line's settings over a config, field by field. Their paths start at the working folder. */
export function overrideConfig(config: Config | undefined, settings: SettingsInput): Config {
  return placeConfig(parseFields(configSchema, overlay(config ?? { version: CONFIG_VERSION }, settings)), '.');
}
