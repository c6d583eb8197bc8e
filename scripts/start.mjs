// `npm start [-- arguments of serve]`. The server runs in this process.
import { build } from './build.mjs';

// npm passes SIGTERM on to its shell alone, and dash dies of it without telling us. `exec` would not work on Windows.
const shell = process.ppid;
const watch = setInterval(() => {
  if (process.ppid === shell) return;
  clearInterval(watch);
  process.kill(process.pid, 'SIGTERM');
}, 100).unref();

build();
// npm runs scripts in the package's folder, but the user's paths start from where they typed the command.
process.chdir(process.env.INIT_CWD ?? '.');
process.argv.splice(2, 0, 'serve');
await import('../dist/command/main.js');
