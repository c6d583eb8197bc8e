import { readFileSync, writeFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { draw } from '../engines/reference.ts';
import { blurred, deadLeaves } from '../stages/blurred-scenes.ts';
import { makeClip, QUICK_H264 } from '../support/clips.ts';
import { temporaryFolder } from '../support/processes.ts';
import { type Running, serveIn } from './service.ts';

const folder = temporaryFolder();
const [LEFT, RIGHT] = [{ width: 128 }, { x: 128 }];
const SMEAR = { radius: 0, length: expect.closeTo(14, -0.3), angle: expect.closeTo(30, -1) };
let server: Running;

beforeAll(async () => {
  const leaves = deadLeaves(256, 128);
  const [smeared, defocused] = [blurred(leaves, { length: 14, angle: 30 }), blurred(leaves, { radius: 4 })];
  const levels = draw(256, 128, (x, y) => (x < 128 ? smeared : defocused)(x, y));
  writeFileSync(
    folder.file('halves.pgm'),
    Buffer.concat([Buffer.from('P5 256 128 255\n'), Buffer.from(levels.flat())]),
  );
  await makeClip(folder.file('clip.mp4'), [
    '-loop',
    '1',
    '-r',
    '5',
    '-i',
    folder.file('halves.pgm'),
    '-t',
    '1',
    ...QUICK_H264,
    '-crf',
    '10',
  ]);
  const streams = { door: { source: 'clip.mp4', preset: 'none', set: ['deblur.length=14', 'deblur.angle=30'] } };
  server = await serveIn(folder, { config: { streams }, args: ['--config', 'imenhance.yaml'] });
});
afterAll(async () => {
  await server.stop();
  folder.remove();
});

test("an upload's blur is that of the region, in the picture that deblur would receive", async () => {
  const { id } = await server.json('POST', '/api/jobs?name=clip.mp4', readFileSync(folder.file('clip.mp4')));
  const path = `/api/jobs/${id}/blur`;
  expect(await server.json('POST', path, { region: LEFT, time: 99 })).toMatchObject(SMEAR);
  expect(await server.json('POST', path, { region: RIGHT })).toMatchObject({ radius: expect.closeTo(4, 0), length: 0 });
  const chain = [
    { stage: 'flip', direction: 'horizontal' },
    { stage: 'scale', width: 128 },
  ];
  expect(await server.json('POST', path, { region: RIGHT, chain })).toMatchObject({
    ...SMEAR,
    angle: expect.closeTo(150, -1),
  });
  expect(await server.refusal('POST', path, { region: { x: 250 } })).toMatch(
    /^400 .*at least 32x32 pixels of the 256x128/,
  );
});

test("a live stream's blur is that of its source, while it is being deblurred", async () => {
  const path = '/api/streams/door/blur';
  expect(await server.json('POST', path, { region: LEFT })).toMatchObject(SMEAR);
  expect(await server.refusal('POST', path, { region: { y: 500 } })).toMatch(/^400 .*at least 32x32/);
  expect(await server.status('GET', '/api/streams/door/snapshot.jpg')).toBe(200);
});
