/** Uses the imenhance that is installed in the working folder. */
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { bearer, brightness, inspect } from '../service/service.ts';
import { makeClip } from '../support/clips.ts';
import { launch } from '../support/processes.ts';
import { until } from '../support/wait.ts';
import { whepClient } from '../support/whep-client.ts';

const COMMAND = 'node_modules/.bin/imenhance';
const run = promisify(execFile);

await makeClip('dim.mp4');
await run(COMMAND, ['process', 'dim.mp4', '-o', 'bright.mp4', '--overwrite']);
assert.equal((await inspect('bright.mp4')).frames, 30);
assert.ok((await brightness('bright.mp4')) > 1.2 * (await brightness('dim.mp4')));

// The queue's packages are loaded only here.
const queued = run(COMMAND, ['process', 'dim.mp4', '-o', 'queued.mp4', '--queue', 'none']);
await assert.rejects(queued, /the queue must be a URL/);

const program = "console.log(typeof (await import('imenhance')).processFile)";
const { stdout } = await run('node', ['--input-type=module', '-e', program]);
assert.equal(stdout, 'function\n');

await using server = launch(COMMAND, ['serve', '--port', '0']);
const [, url, token] = await until('the server to start', () => {
  assert.equal(server.child.exitCode, null, server.stderr);
  return /^open (\S+)\/#token=(\S+)$/m.exec(server.stdout);
});
assert.equal((await run(COMMAND, ['token'])).stdout, `${token}\n`);
const headers = bearer(token);
for (const path of ['', 'main.js', 'style.css']) assert.ok((await (await fetch(`${url}/${path}`)).text()).length > 200);
{
  await using viewer = await whepClient(`${url}/whep/demo`, { headers });
  await until('the demo to play', () => viewer.counts.keyframes > 0 && viewer.counts.frames >= 10);
}
assert.equal((await (await fetch(`${url}/api/streams/demo`, { headers })).json()).state, 'live');
assert.equal(await server.stop('SIGTERM'), 0);
