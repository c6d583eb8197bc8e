import { tmpdir } from 'node:os';
import { fileURLToPath } from 'node:url';
import { launch } from './processes.ts';
import { until } from './wait.ts';

export const CLI = fileURLToPath(new URL('../../dist/command/main.js', import.meta.url));

/** Runs the built `imenhance serve` on a free port, and resolves when it has printed its address. */
export async function serveCli(args: string[] = [], env: NodeJS.ProcessEnv = {}) {
  const defaults = ['--port', '0', '--engine', 'cpu'];
  const server = launch(process.execPath, [CLI, 'serve', ...defaults, ...args], {
    cwd: tmpdir(),
    env: { ...process.env, ...env },
  });
  const [, url] = await until('the server to start', () => {
    if (server.child.exitCode !== null) throw new Error(`the server exited: ${server.stderr}`);
    return /^open (https?:\/\/[^/\s]+)/m.exec(server.stdout);
  });
  return Object.assign(server, { url });
}
