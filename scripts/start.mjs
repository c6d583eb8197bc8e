// `npm start [-- arguments of serve]`. npm passes signals on to its shell alone, so the shell `exec`s this script (the
// command after `||` is for Windows, which has no `exec`) and the server runs in this process.
import { build } from './build.mjs';

build();
// npm runs scripts in the package's folder, but the user's paths start from where they typed the command.
process.chdir(process.env.INIT_CWD ?? '.');
process.argv.splice(2, 0, 'serve');
await import('../dist/cli/bin.cjs');
