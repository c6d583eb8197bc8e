import { execFileSync } from 'node:child_process';
import { afterAll, expect, test } from 'vitest';
import { findFrame } from '../../pipeline/files/read/find-frame.ts';
import { openSource } from '../../pipeline/files/read/source.ts';
import { makeClip } from '../support/clips.ts';
import { temporaryFolder } from '../support/processes.ts';

const folder = temporaryFolder();
afterAll(() => folder.remove());
const FRAMES = 12;
const H264 = ['-c:v', 'libx264', '-g', '5', '-bf', '2', '-pix_fmt', 'yuv420p'];
const UNEVEN = ['-vf', 'settb=1/90000,setpts=N*N*N*701', '-fps_mode', 'passthrough', '-enc_time_base', '1/90000'];

/** The number of the frame with which a job starts, by its level. */
async function firstFrame(path, start) {
  await using source = await openSource(path, { start }, { warn() {} });
  for await (using picture of source.pictures(() => {})) return Math.round((picture.planes[0].data[0] - 16) / 16);
}

test.each([
  ['ntsc.mp4', H264],
  ['uneven.mp4', [...UNEVEN, ...H264]],
  ['uneven.mkv', [...UNEVEN, ...H264]],
  ['late.ts', H264],
  ['coarse.avi', ['-c:v', 'mpeg4', '-q:v', '2', '-g', '5']],
])('steps reach each frame of %s, both ways, and each time starts a job at its frame', async (name, codec) => {
  const levels = "color=size=32x32:rate=30000/1001,geq=lum='16+16*N':cb=128:cr=128";
  const path = await makeClip(folder.file(name), ['-f', 'lavfi', '-i', levels, '-frames:v', `${FRAMES}`, ...codec]);
  const probe = ['-v', 'error', '-show_entries', 'frame=best_effort_timestamp_time', '-of', 'default=nw=1:nk=1', path];
  const stamps = String(execFileSync('ffprobe', probe)).trim().split('\n').map(Number);

  const times = [await findFrame(path, 0, -1)];
  while (times.length < FRAMES) times.push(await findFrame(path, times.at(-1)!, 1));
  for (const [index, time] of times.entries()) {
    expect(Math.abs(time - (stamps[index] - stamps[0]))).toBeLessThan(0.001);
    expect(await firstFrame(path, time)).toBe(index);
    expect(await findFrame(path, time, -1)).toBe(times[Math.max(index - 1, 0)]);
  }
  expect(await findFrame(path, times[5] - 0.005, 0)).toBe(times[5]);
  expect(await findFrame(path, times[9], -7)).toBe(times[2]);
  expect(await findFrame(path, times[9], 7)).toBe(times.at(-1));
  expect(await findFrame(path, 60, -1)).toBe(times.at(-2));
});
