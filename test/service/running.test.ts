import { closeSync, openSync } from 'node:fs';
import { expect, test } from 'vitest';
import { descendants, freePort, launch, processStat, temporaryFolder, untilListening } from '../support/processes.ts';
import { CLI } from '../support/server.ts';
import { until } from '../support/wait.ts';
import { serveIn, statusOf } from './service.ts';

test.each(['a full disk', 'a closed pipe'])('the server outlasts %s for its output and its log', async (fault) => {
  using folder = temporaryFolder();
  const port = await freePort();
  const full = openSync('/dev/full', 'w');
  const args = ['serve', 'cam=whip', '--engine', 'cpu', '--no-token', '--port', `${port}`, '--log-level', 'debug'];
  const stdio = fault === 'a full disk' ? [0, full, full] : 'pipe';
  await using server = launch(process.execPath, [CLI, ...args], { cwd: folder.path, stdio });
  closeSync(full);
  for (const pipe of [server.child.stdout, server.child.stderr]) pipe?.destroy();
  await untilListening(port);
  for (let logged = 0; logged < 5; logged++) {
    expect(await statusOf(fetch(`http://127.0.0.1:${port}/api/streams/cam`))).toBe(200);
  }
  expect(await server.stop('SIGTERM')).toBe(0);
});

test('a second Ctrl-C ends a stop that hangs, and leaves no process', async () => {
  using folder = temporaryFolder();
  await using server = await serveIn(folder, { args: ['cam=whip'] });
  const children = descendants(server.pid);
  for (const pid of children) process.kill(pid, 'SIGSTOP');
  // The first presses count as one.
  await until('the server to end', () => !server.child.kill('SIGINT'));
  for (const pid of children.filter(processStat)) process.kill(pid, 'SIGCONT');
  expect([server.stderr.includes('"stopping"'), server.child.signalCode]).toEqual([true, 'SIGINT']);
  await until("the stream's process to end", () => !children.some(processStat));
});
