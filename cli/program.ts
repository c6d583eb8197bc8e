import { Command } from 'commander';
import { createRequire } from 'node:module';
import { registerDevices } from './devices.ts';
import { registerDoctor } from './doctor.ts';
import { registerProcess } from './process.ts';
import { oneLine, reportError } from './report-error.ts';
import { registerServe } from './serve.ts';
import { registerStages } from './stages.ts';
import { registerToken } from './token.ts';
import { registerWorker } from './worker.ts';

/** Commander repeats surplus arguments, and an unknown command or option, and any of them may be a camera's URL. */
function withoutArguments(message: string): string {
  return message.replace(/(too many arguments.* but got \d+): .*/, '$1.').replace(/(unknown .*?\w+:\/\/).*/, "$1...'");
}

const { version, description } = createRequire(import.meta.url)('#package') as Record<string, string>;

const program = new Command('imenhance')
  .description(description)
  .version(version)
  .configureOutput({ outputError: (text, write) => write(`${withoutArguments(oneLine(text))}\n`) });

// Each command imports what is slow to load inside its action.
registerServe(program);
registerToken(program);
registerProcess(program);
registerWorker(program);
registerStages(program);
registerDevices(program);
registerDoctor(program);

try {
  await program.parseAsync();
} catch (error) {
  reportError(error);
  process.exitCode = 1;
}
