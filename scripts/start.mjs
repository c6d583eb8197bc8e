// `npm start [-- arguments of serve]`. The server runs in this process, so signals reach it.
import { build } from './build.mjs';

build();
// npm runs scripts in the package's folder, but the user's paths start from where they typed the command.
process.chdir(process.env.INIT_CWD ?? '.');
process.argv.splice(2, 0, 'serve');
await import('../dist/cli/main.js');
