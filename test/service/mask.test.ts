import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { resolve } from '../../server/config/resolve.ts';
import { folderWithClip, serveIn } from './service.ts';

const polygons = '0,0 100,0 100,100 0,100';
const set = [`mask.polygons=${polygons}`];
const MASK = { stage: 'mask', polygons };

test('a mask outlasts a change of preset, a replacement and a restart, and goes with a chain that lacks it', async () => {
  using folder = await folderWithClip();
  const url = '/api/streams/door';
  {
    const streams = { door: { source: 'clip.mp4', preset: 'none', set } };
    await using server = await serveIn(folder, { config: { streams } });
    const replaced = await server.json('PUT', url, { source: 'demo', preset: 'none' });
    expect(replaced.chain).toMatchObject([MASK]);
    const tuned = await server.json('PATCH', `${url}?save=true`, { preset: 'classic', set: ['gain.factor=3'] });
    expect(tuned).toMatchObject({ basePreset: 'classic', chain: [MASK, {}, {}, { factor: 3 }, {}] });
    await server.json('POST', `${url}/save`);
  }
  await using server = await serveIn(folder, { args: ['--config', 'imenhance.yaml'] });
  expect((await server.json('PATCH', url, { preset: 'none' })).chain).toMatchObject([MASK]);
  const input = Buffer.from(await (await server.call('GET', `${url}/snapshot.jpg?width=64`)).arrayBuffer());
  const levels = execFileSync('ffmpeg', '-v error -i - -pix_fmt gray -f rawvideo -'.split(' '), { input });
  expect(Math.max(...levels)).toBeLessThanOrEqual(1);
  expect((await server.json('PATCH', url, { chain: [] })).chain).toEqual([]);
});

test('another preset on the command line keeps a mask that was saved', () => {
  const streams = { door: { source: 'demo', preset: 'night', set } };
  const commandLine = { door: { source: 'demo', preset: 'night' } };
  const file = { folder: '.', presets: {}, tuning: {}, streams, commandLine };
  const specs = resolve(file, { streams: { door: { source: 'demo', preset: 'none' } } });
  expect(specs.get('door')).toMatchObject({ preset: 'none', chain: [MASK] });
});
