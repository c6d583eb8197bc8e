import { writeFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { BARS, probe, workspace } from '../files/media.ts';
import { launch } from '../support/processes.ts';
import { CLI } from '../support/server.ts';
import { until } from '../support/wait.ts';

const { make, path, folder } = workspace();
const WHY = /WebGPU, which needs .*, did not load: .*GLIBC_2\.34' not found/;

// A machine with a graphics card and an old C library.
writeFileSync(
  path('old-system.mjs'),
  `import fs from 'node:fs';
  import { syncBuiltinESMExports } from 'node:module';
  const [{ readdirSync }, { dlopen }] = [fs, process];
  fs.readdirSync = (path, ...rest) => (path === '/dev' ? ['dri'] : readdirSync(path, ...rest));
  syncBuiltinESMExports();
  process.dlopen = (module, path, ...rest) => {
    if (path.endsWith('dawn.node')) throw new Error("libc.so.6: version 'GLIBC_2.34' not found");
    return dlopen(module, path, ...rest);
  };`,
);
const env = { ...process.env, NODE_OPTIONS: `--import=${pathToFileURL(path('old-system.mjs'))}` };
const run = (...args: string[]) => launch(process.execPath, [CLI, ...args], { cwd: folder, env });
const clip = make('clip.mp4', BARS);

test('without Dawn, engine auto takes the CPU and says why, and engine gpu fails in one line', async () => {
  await using auto = run('process', clip, '-o', 'auto.mp4', '--preset', 'none');
  await using gpu = run('process', clip, '-o', 'gpu.mp4', '--engine', 'gpu');
  expect([await auto.exited, await gpu.exited]).toEqual([0, 1]);
  expect(auto.stderr).toMatch(new RegExp(`^engine: CPU .*, since ${WHY.source}`));
  expect(probe(path('auto.mp4')).video.times).toHaveLength(20);
  expect(gpu.stderr).toMatch(new RegExp(`^error: no GPU can be used: ${WHY.source}\n$`));
});

test('without Dawn, the server starts and the doctor tells', async () => {
  await using server = run('serve', clip, '--port', '0');
  await using doctor = run('doctor', '--json');
  await until('the server to start', () => /^open /m.test(server.stdout));
  expect(server.stdout).toMatch(WHY);
  expect(await doctor.exited).toBe(0);
  expect(JSON.parse(doctor.stdout)).toMatchObject({
    gpuProblem: expect.stringMatching(WHY),
    engine: expect.stringMatching(/^CPU/),
  });
});
