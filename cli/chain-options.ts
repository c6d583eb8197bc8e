import { type Command, Option } from 'commander';
import { DEFAULT_PRESET, PRESETS } from '../pipeline/chain/presets.ts';
import { ENGINE_CHOICES } from '../pipeline/engines/engine.ts';

/** What `addChainOptions` parses. It can go to `resolveChain` and `createEngine` as it is. */
export interface ChainOptions {
  readonly preset?: string;
  readonly set?: string[];
  readonly engine: (typeof ENGINE_CHOICES)[number];
}

/** The options of every command that enhances. */
export function addChainOptions(command: Command): Command {
  return command
    .option('--preset <name>', `${Object.keys(PRESETS).join(', ')} (default: ${DEFAULT_PRESET})`)
    .option(
      '--set <stage.parameter=value>',
      'change a parameter of the preset; repeatable (see `imenhance stages`)',
      (setting: string, earlier: string[] = []) => [...earlier, setting],
    )
    .addOption(new Option('--engine <engine>', 'where the chain runs').choices(ENGINE_CHOICES).default('auto'));
}
