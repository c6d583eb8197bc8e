import type { Command } from 'commander';
import { InputError } from '../pipeline/input-error.ts';
import { DEFAULT_CONFIG } from './chain-options.ts';
import { tokenFromEnvironment } from './service-options.ts';

interface TokenFlags {
  readonly config?: string;
  readonly state?: string;
  readonly renew?: boolean;
}

export function registerToken(program: Command): void {
  program
    .command('token')
    .description('print the admin token that `imenhance serve` uses in this folder')
    .option('--config <path>', `the server's config file (default: ${DEFAULT_CONFIG}, if there is one)`)
    .option('--state <path>', "the server's state folder (default: beside the config file)")
    .option('--renew', 'replace the kept token; from its next start the server refuses the old one and its links')
    .action(async (flags: TokenFlags) => console.log(await findToken(flags)));
}

async function findToken({ config, state, renew }: TokenFlags): Promise<string> {
  const { readToken } = await import('../server/config/read-token.ts');
  const { keptToken } = await import('../server/access/admin-token.ts');
  const { StateFolder } = await import('../server/state/state-folder.ts');
  const file = config ?? DEFAULT_CONFIG;
  const given = tokenFromEnvironment() ?? (await readToken(file, !config));
  if (given && renew) throw new InputError(`the token comes from IMENHANCE_TOKEN or ${file}: change it there`);
  return given ?? keptToken(state ? StateFolder.at(state) : StateFolder.beside(file), renew);
}
