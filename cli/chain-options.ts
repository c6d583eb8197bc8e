import { type Command, Option } from 'commander';
import { existsSync } from 'node:fs';
import type { Chain } from '../pipeline/chain/chain.ts';
import { DEFAULT_PRESET, PRESETS, resolveChain } from '../pipeline/chain/presets.ts';
import { ENGINE_CHOICES } from '../pipeline/engines/engine.ts';
import { repeatable } from './repeatable.ts';

/** Read, and saved to, when no `--config` is given. */
export const DEFAULT_CONFIG = 'imenhance.yaml';

/** What `addChainOptions` parses. */
export interface ChainOptions {
  readonly config?: string;
  readonly preset?: string;
  /** The path of a YAML file. */
  readonly chain?: string;
  readonly set?: string[];
  readonly engine: (typeof ENGINE_CHOICES)[number];
  readonly adapter?: string;
}

/** The options of every command that enhances. */
export function addChainOptions(command: Command): Command {
  command
    .option('--config <path>', `the config file (default: ${DEFAULT_CONFIG}, if there is one)`)
    .option(
      '--preset <name>',
      `${Object.keys(PRESETS).join(', ')}, or one of the config file (default: ${DEFAULT_PRESET})`,
    )
    .addOption(
      new Option('--chain <file>', 'a chain of your own: the YAML that the studio copies, or a report').conflicts(
        'preset',
      ),
    )
    .option(
      '--set <stage.parameter=value>',
      'change a parameter of the preset or chain; repeatable (see `imenhance stages`)',
      repeatable,
    );
  return addEngineOptions(command);
}

export function addEngineOptions(command: Command): Command {
  return command
    .addOption(new Option('--engine <engine>', 'where the chain runs').choices(ENGINE_CHOICES).default('auto'))
    .option('--adapter <name>', 'the GPU to use, by part of its name (see `imenhance doctor`)');
}

/** The chain of `--chain`, if that is given. */
export async function givenChain({ chain }: Pick<ChainOptions, 'chain'>): Promise<Chain | undefined> {
  if (chain === undefined) return undefined;
  const { readChain } = await import('../server/config/read-chain.ts');
  return readChain(chain);
}

/** The chain, unless it is a built-in preset. Only then is a file, and the code that reads it, loaded. */
export async function configuredChain({ config, preset, chain }: ChainOptions): Promise<Chain | undefined> {
  if (chain !== undefined) return givenChain({ chain });
  const builtIn = preset === undefined || Object.hasOwn(PRESETS, preset);
  if (!config && (builtIn || !existsSync(DEFAULT_CONFIG))) return undefined;
  const { readPresets } = await import('../server/config/read-presets.ts');
  return resolveChain({ preset }, await readPresets(config ?? DEFAULT_CONFIG));
}
