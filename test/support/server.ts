import { fileURLToPath } from 'node:url';
import { launch, temporaryFolder } from './processes.ts';
import { until } from './wait.ts';

export const CLI = fileURLToPath(new URL('../../dist/command/main.js', import.meta.url));

/**
 * Runs the built `imenhance serve` on a free port and in a new folder, and resolves when it has printed its address.
 * Unless `token` is set it needs none, like the peers that it is tested and timed against.
 */
export async function serveCli(args: string[] = [], env: NodeJS.ProcessEnv = {}, { token: needsToken = false } = {}) {
  const defaults = ['--port', '0', '--engine', 'cpu', ...(needsToken ? [] : ['--no-token'])];
  const folder = temporaryFolder();
  const server = launch(process.execPath, [CLI, 'serve', ...defaults, ...args], {
    cwd: folder.path,
    env: { ...process.env, IMENHANCE_TOKEN: '', ...env },
  });
  server.child.once('exit', folder.remove);
  const [, link, url, token] = await until('the server to start', () => {
    if (server.child.exitCode !== null) throw new Error(`the server exited: ${server.stderr}`);
    return /^open ((https?:\/\/[^/\s]+)\/(?:#token=(\S+))?)\n/m.exec(server.stdout);
  });
  return Object.assign(server, { link, url, token: token as string | undefined });
}
