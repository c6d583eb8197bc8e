import { spawn, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { type AddressInfo, connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { findTool } from '../../scripts/test-tools.mjs';
import { until } from './wait.ts';

export { findTool };

/** Starts a program and collects what it prints. Disposing of it kills it. */
export function launch(command: string, args: string[], options: SpawnOptions = {}) {
  const child = spawn(command.includes('/') ? command : (findTool(command) ?? command), args, {
    stdio: 'pipe',
    ...options,
  });
  const exited = once(child, 'exit').then(([code]) => code as number | null);
  const stop = async (signal: NodeJS.Signals = 'SIGKILL') => {
    child.kill(signal);
    return exited;
  };
  const handle = {
    child,
    pid: child.pid!,
    stdout: '',
    stderr: '',
    exited,
    stop,
    [Symbol.asyncDispose]: async () => void (await stop()),
  };
  child.stdout?.on('data', (data) => (handle.stdout += data));
  child.stderr?.on('data', (data) => (handle.stderr += data));
  return handle;
}

export type Launched = ReturnType<typeof launch>;

/** It is a dot folder, as an install or a user's data may be under, and which file servers tend to hide. */
export function temporaryFolder() {
  const path = mkdtempSync(join(tmpdir(), '.imenhance-test-'));
  const remove = () => rmSync(path, { recursive: true, force: true, maxRetries: 5 });
  return { path, file: (name: string) => join(path, name), remove, [Symbol.dispose]: remove };
}

let nextPort = 0;

/**
 * An even port number that is free, as is the one after it. It is below the range that the system hands out, so it
 * stays free while a test has its server stopped, and in a block of this worker's own.
 */
export async function freePort(): Promise<number> {
  const port = 20_000 + 500 * Number(process.env.VITEST_POOL_ID ?? 0) + ((nextPort += 2) % 500);
  const server = createServer().listen(port, '127.0.0.1');
  try {
    await once(server, 'listening');
    return (server.address() as AddressInfo).port;
  } catch {
    return freePort();
  } finally {
    await new Promise((resolve) => server.close(resolve));
  }
}

export function untilListening(port: number) {
  const accepts = () =>
    new Promise<boolean>((resolve) => {
      const socket = connect(port, '127.0.0.1', () => resolve(Boolean(socket.destroy())));
      socket.on('error', () => resolve(false));
    });
  return until(`port ${port}`, accepts);
}

/** The fields of /proc/PID/stat from the state on, or undefined if the process has ended. */
export function processStat(pid: number) {
  try {
    const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1)!.split(' ');
    return fields[0] === 'Z' ? undefined : fields;
  } catch {
    return undefined;
  }
}

/** A process's children, their children, and so on. Linux only. */
export function descendants(pid: number): number[] {
  const children = readdirSync('/proc')
    .map(Number)
    .filter((each) => each > 0 && Number(processStat(each)?.[1]) === pid);
  return children.flatMap((child) => [child, ...descendants(child)]);
}
