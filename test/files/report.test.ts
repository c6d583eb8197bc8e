import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { createReadStream, createWriteStream, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { processFile, processFiles } from '../../index.ts';
import { readChain } from '../../server/config/read-chain.ts';
import { CLI } from '../support/server.ts';
import { BARS, TONE, workspace } from './media.ts';

const { make, path, folder, convert, engine } = workspace();
const clip = make('clip.mkv', `${BARS} ${TONE} -c:a flac`);
const digestOf = (name) => {
  const bytes = readFileSync(path(name));
  return { path: name, bytes: bytes.length, sha256: hash('sha256', bytes) };
};
const read = (name) => JSON.parse(readFileSync(path(name), 'utf8'));
const CUBE = 'LUT_3D_SIZE 2\n0 0 0\n1 0 0\n0 1 0\n1 1 0\n0 0 1\n1 0 1\n0 1 1\n0.9 1 1\n';

test('the command repeats a run from its report, and refuses to once the LUT has changed', async () => {
  const cli = (words) =>
    execFileSync(process.execPath, [CLI, 'process', ...words.split(' ')], { cwd: folder, stdio: 'pipe' });
  writeFileSync(path('look.cube'), CUBE);
  const options = '--start 0.5 --duration 1 --crf 30 --encoder-preset ultrafast --engine cpu';
  cli(`clip.mkv -o case/first.mp4 --report case/first.json --set rotate.angle=3 --set lut.file=look.cube ${options}`);
  const report = read('case/first.json');
  expect(report).toMatchObject({
    format: 'imenhance-report',
    version: 1,
    imenhance: JSON.parse(readFileSync('package.json', 'utf8')).version,
    engine: expect.stringMatching(/^CPU/),
    range: { start: 0.5, duration: 1 },
    chainFiles: [{ ...digestOf('look.cube'), path: '../look.cube' }],
    files: [{ inputs: [{ ...digestOf('clip.mkv'), path: '../clip.mkv' }], frames: 10, encoder: 'libx264' }],
  });
  expect(report.files[0]).not.toHaveProperty('inputChangedMeanwhile');
  cli(`clip.mkv -o again.mp4 --chain case/first.json ${report.repeat}`);
  expect(report.files[0].outputs).toEqual([{ ...digestOf('again.mp4'), path: 'first.mp4' }]);

  writeFileSync(path('look.cube'), CUBE.replace('0.9', '0.8'));
  await expect(readChain(path('case/first.json'))).rejects.toThrow('look.cube has changed since the report');
  writeFileSync(path('newer.json'), JSON.stringify({ ...report, version: 2 }));
  await expect(readChain(path('newer.json'))).rejects.toThrow('version: must be 1');
}, 90_000);

test.each(['mkv', 'webm', 'mov', 'gif', 'png'])('a repeated run gives the same %s', async (extension) => {
  const options = extension === 'png' ? { start: 0.5 } : { duration: 0.5 };
  await convert(clip, extension, { ...options, set: ['gain.factor=1.5'], report: path(`${extension}.json`) });
  const { output } = await convert(clip, extension, { ...options, chain: await readChain(path(`${extension}.json`)) });
  expect(hash('sha256', readFileSync(output))).toBe(read(`${extension}.json`).files[0].outputs[0].sha256);
});

test('pipes are hashed as they pass, and sequences picture by picture', async () => {
  const options = { preset: 'none', engine };
  const sink = createWriteStream(path('piped.mkv'));
  await processFile(createReadStream(clip), sink, { ...options, report: path('piped.json') });
  expect(read('piped.json').files).toMatchObject([
    { inputs: [{ ...digestOf('clip.mkv'), path: '-' }], outputs: [{ ...digestOf('piped.mkv'), path: '-' }] },
  ]);
  sink.end();

  await processFile(clip, path('frames/%d.png'), { ...options, duration: 0.2, report: path('out.json') });
  await convert(path('frames/%d.png'), 'mp4', { report: path('in.json') });
  const frames = ['frames/1.png', 'frames/2.png'].map(digestOf);
  expect([read('out.json').files[0].outputs, read('in.json').files[0].inputs]).toEqual([frames, frames]);
});

test('a folder has one report, with what failed and what an earlier run had done', async () => {
  make('in/good.png', `${BARS} -frames:v 1`);
  writeFileSync(path('in/bad.png'), 'no picture');
  for (const status of ['done', 'skipped']) {
    await processFiles([path('in')], path('out'), { preset: 'none', engine, report: path(`${status}.json`) });
    expect(read(`${status}.json`).files).toMatchObject([
      { input: 'in/bad.png', status: 'failed', error: expect.any(String) },
      { inputs: [digestOf('in/good.png')], outputs: [digestOf('out/good.png')], status },
    ]);
  }
});

test('a report that cannot be written stops the run before it starts, and a failed run leaves none', async () => {
  const run = (report, options = {}) =>
    processFile(clip, path('refused/out.mp4'), { preset: 'none', engine, report, ...options });
  writeFileSync(path('taken.json'), 'mine');
  await expect(run(path('taken.json'))).rejects.toThrow('already exists');
  await expect(run(clip, { overwrite: true })).rejects.toThrow('must end in .json');
  await expect(run(`${clip}/below.json`)).rejects.toThrow('cannot write the report');
  await expect(run(path('refused/late.json'), { start: 99 })).rejects.toThrow('no frame after');
  await expect(run(path('taken.json'), { start: 99, overwrite: true })).rejects.toThrow('no frame after');
  expect([readdirSync(path('refused')), readFileSync(path('taken.json'), 'utf8')]).toEqual([[], 'mine']);
  await run(path('taken.json'), { overwrite: true });
  expect([existsSync(path('refused/out.mp4')), read('taken.json').version]).toEqual([true, 1]);
});
