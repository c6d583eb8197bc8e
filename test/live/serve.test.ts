import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { afterAll, expect, test } from 'vitest';
import { createDemoScene } from '../../pipeline/live/sources/demo/scene.ts';
import { makeClip } from '../support/clips.ts';
import { serve } from '../support/in-process-server.ts';
import { descendants, freePort, launch, processStat, temporaryFolder } from '../support/processes.ts';
import { CLI, serveCli } from '../support/server.ts';
import { tap } from '../support/tap.ts';
import { until } from '../support/wait.ts';
import { whepClient } from '../support/whep-client.ts';

const folder = temporaryFolder();
afterAll(() => folder.remove());

async function run(...args) {
  const command = launch(process.execPath, [CLI, ...args], { cwd: folder.path });
  const [code] = await Promise.all([command.exited, new Promise((resolve) => command.child.on('close', resolve))]);
  return { code, stdout: command.stdout, lines: command.stderr.trim().split('\n') };
}

test('with no source it serves the demo, names its engine, refuses a second server on its port, and stops cleanly', async () => {
  const port = String(await freePort());
  await using server = await serveCli(['--port', port]);
  expect(server.stdout).toMatch(/engine: CPU/);
  expect((await fetch(`${server.url}/healthz`)).status).toBe(200);
  await using viewer = await whepClient(`${server.url}/whep/demo`);
  await until('frames', () => viewer.counts.frames > 5);
  expect(await run('serve', '--port', port)).toMatchObject({
    code: 1,
    lines: [expect.stringContaining(`port ${port} is already in use`)],
  });
  const children = descendants(server.pid);
  expect(await server.stop('SIGTERM')).toBe(0);
  expect(children.filter(processStat)).toEqual([]);
});

test.concurrent.each([
  [['absent.mp4'], /absent\.mp4.*No such file/],
  [['notes.mp4'], /notes\.mp4.*not a video/],
  [['.'], /is a folder/],
  [['--prot', '1'], /unknown option '--prot'/],
  [['--port', 'eighty'], /A port is a number/],
  [['--preset', 'vivid'], /unknown preset "vivid"/],
  [['--set', 'lut.file=notes.mp4'], /notes\.mp4: it is not a \.cube file/],
  [['<b>=demo'], /the stream name "<b>" must be/],
  [['--ice-server', 'turn://me:secret@'], /^(?!.*secret).*--ice-server takes/],
])('serve %j gets one clear line', async (args, message) => {
  writeFileSync(folder.file('notes.mp4'), 'Remember to buy milk.\n');
  const result = await run('serve', '--port', '0', '--engine', 'cpu', ...args);
  expect(result).toMatchObject({ code: 1, lines: [expect.stringMatching(message)] });
});

test('devices lists cameras as sources, or says that there are none', async () => {
  expect(await run('devices')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^("device:|no cameras found)/),
  });
});

test('the demo is dim, noisy and moving, and the same at the same time', () => {
  const draw = createDemoScene();
  const luma = (time) => draw(time).planes[0].data.slice();
  const [first, next, later] = [0, 1 / 30, 2].map(luma);
  const share = (other, threshold) =>
    first.filter((level, i) => Math.abs(level - other[i]) > threshold).length / first.length;
  expect(first.every((level) => level > 10 && level < 80)).toBe(true);
  expect(share(next, 0)).toBeGreaterThan(0.5);
  expect(share(later, 10)).toBeGreaterThan(0.01);
  expect(share(luma(0), 0)).toBe(0);
});

test.concurrent.each([
  ['aac.ts', '-c:a aac -ar 44100 -bf 2'],
  ['g711.mov', '-c:a pcm_mulaw -ar 8000'],
])('the sound of %s is timed within 50 ms of its picture, loop after loop', async (name, codecs) => {
  const flash = "color=black:size=64x64:rate=25,drawbox=c=white:t=fill:enable='between(t,0.39,0.7)'";
  const beep = "aevalsrc='between(t,0.4,0.7)*sin(6283*t)/2'";
  const inputs = [flash, beep].flatMap((graph) => ['-f', 'lavfi', '-i', graph]);
  await using server = await serve({
    cam: await makeClip(folder.file(name), [...inputs, '-t', '1', ...codecs.split(' ')]),
  });
  using output = tap(server.streams.get('cam'));
  const lags = await until('three flashes', async () => {
    await output.plays(50);
    return soundLags(output).length >= 3 && soundLags(output);
  });
  expect(Math.max(...lags)).toBeLessThan(0.05);
});

/** Seconds from each flash to the nearest beep. */
function soundLags({ video, audio }) {
  const decode = '-v error -f h264 -i - -vsync passthrough -s 1x1 -pix_fmt gray -f rawvideo -';
  const levels = execFileSync('ffmpeg', decode.split(' '), { input: Buffer.concat(video.map(({ data }) => data)) });
  // Opus spends next to nothing on silence.
  const beeps = audio.filter(
    ({ data }, i) => data.length > 60 && audio[i - 1]?.data.length <= 60 && audio[i - 2]?.data.length <= 60,
  );
  // A flash whose first frame was dropped says nothing.
  const flashes = video.filter(
    ({ time }, i) => levels[i] > 128 && levels[i - 1] < 128 && time - video[i - 1].time < 0.05,
  );
  return flashes
    .filter(({ time }) => time < audio.at(-1).time - 0.1)
    .map(({ time }) => Math.min(...beeps.map((each) => Math.abs(each.time - time))));
}
