import { execFileSync } from 'node:child_process';
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { createEnhancer, createFrame } from '../../index.ts';
import { BARS, workspace } from './media.ts';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const { make, path, folder, engine } = workspace();
symlinkSync(ROOT, path('node_modules/imenhance'));
make('night.mp4', BARS);
make('photos/a.jpg', `${BARS} -frames:v 1`);

/** The runner's own time limit cannot end a synchronous call, so a script that never exits would hang it. */
const SCRIPT = { cwd: folder, encoding: 'utf8', stdio: 'pipe', timeout: 45_000, killSignal: 'SIGKILL' } as const;

const examples = [...readFileSync(`${ROOT}/docs/library.md`, 'utf8').matchAll(/```js\n(.*?)```/gs)].map(
  ([, code]) => code,
);

test.each(examples.map((code, i) => [i + 1, code] as const))('example %i prints what it says, and exits', (_, code) => {
  writeFileSync(path('example.mjs'), code);
  const printed = execFileSync(process.execPath, ['example.mjs'], SCRIPT);
  expect(printed.trim()).toBe(/console\.log.*\/\/ (.*)/.exec(code)![1]);
});

test('a script that closes nothing exits too', () => {
  writeFileSync(path('careless.mjs'), examples[0].replace('await enhancer.close();', ''));
  expect(execFileSync(process.execPath, ['careless.mjs'], SCRIPT)).toBe('80\n');
});

test('a misspelt engine is refused', async () => {
  await expect(createEnhancer({ engine: 'GPU' as never })).rejects.toThrow('engine must be one of auto, gpu, cpu');
});

test('results can be kept, reused and converted, and the chain changed', async () => {
  await using enhancer = await createEnhancer({ engine, preset: 'none' });
  const format = { width: 5, height: 3, layout: 'gray', depth: 8, matrix: 'bt709', range: 'full' } as const;
  const frames = [1, 2, 3, 4, 5, 6].map((level) => {
    const frame = createFrame(format);
    frame.planes[0].data.fill(level);
    return frame;
  });
  const results = await Promise.all(frames.map((frame) => enhancer.enhance(frame)));
  expect(results.map(({ planes }) => planes[0].data[14])).toEqual([1, 2, 3, 4, 5, 6]);

  enhancer.configure({ preset: 'none', set: ['gain.factor=3'] });
  expect((await enhancer.enhance(frames[5], { reuse: results[0] })).planes[0].data).toBe(results[0].planes[0].data);
  expect(results[0].planes[0].data[14]).toBe(18);
  const { planes } = await enhancer.enhance(frames[5], { output: { ...format, layout: 'rgba' } });
  expect([...planes[0].data.subarray(0, 4)]).toEqual([18, 18, 18, 255]);
});
