import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test, vi } from 'vitest';
import { ProgressBar } from '../../cli/progress-bar.ts';
import { BARS, meanDifference, pixels, probe, TONE, workspace } from '../files/media.ts';

const MAIN = fileURLToPath(new URL('../../dist/command/main.js', import.meta.url));
const QUICK = ['--preset', 'none', '--engine', 'cpu'];
const { make, path, folder } = workspace();
const clip = make('clip.mp4', `${BARS} ${TONE}`);

function imenhance(args: string[], input?: Buffer) {
  const { status, stdout, stderr } = spawnSync(process.execPath, [MAIN, ...args], { cwd: folder, input });
  return { status, stdout, stderr: String(stderr) };
}

test('process enhances, names its engine, and profiles', () => {
  const { status, stdout, stderr } = imenhance([
    'process',
    clip,
    '-o',
    'out.mp4',
    '--preset',
    'classic',
    '--engine',
    'cpu',
    '--profile',
  ]);
  expect(status).toBe(0);
  expect(stderr).toMatch(/^engine: CPU.*\nout.mp4: 20 frames.*\n$/);
  expect(meanDifference(pixels(path('out.mp4')), pixels(clip))).toBeGreaterThan(5);
  expect(String(stdout)).toMatch(
    /demux.*decode.*upload.*blur.*encode.*write.*start-up.*memory.*\nbottleneck: [^\n]+\n$/s,
  );
});

test("the profile's memory is the command's own, and not that of the program that started it", () => {
  const ballast = Buffer.alloc(600e6, 1);
  const { stdout } = imenhance(['process', clip, '-o', 'own.mp4', ...QUICK, '--profile', '--json']);
  const { hostPeakBytes } = JSON.parse(String(stdout)).profile;
  expect(hostPeakBytes).toBeGreaterThan(30e6);
  expect(hostPeakBytes).toBeLessThan(ballast.length);
});

test.each([
  [['missing.mp4', '-o', 'x.mp4'], 'missing.mp4: no such file'],
  [['words.txt', '-o', 'x.mp4'], 'words.txt: it is not a video or picture'],
  [['clip.mp4', '-o', 'x.mp4', '--prest', 'none'], "unknown option '--prest' (Did you mean --preset?)"],
  [['clip.mp4', '-o', 'x.mp4', '--set', 'gain.factr=2'], 'factr'],
  [['clip.mp4', '-o', 'x.mp4', '--start', 'soon'], 'Give seconds'],
  [['clip.mp4', '-o', 'x.webm', '--codec', 'h264'], 'webm cannot hold h264'],
  [['clip.mp4', '-o', 'x.doc'], 'extensions'],
  [['clip.mp4', '-o', 'clip.mp4/x.mp4'], 'cannot write'],
  [['clip.mp4', 'words.txt', '-o', 'x.mp4'], 'must be a folder'],
])('%j gets one clear line', (args, message) => {
  writeFileSync(path('words.txt'), 'Just words.\n'.repeat(500));
  const { status, stderr } = imenhance(['process', ...args, '--engine', 'cpu']);
  expect(status).toBe(1);
  expect(stderr).toMatch(/^error: .*\n$/);
  expect(stderr).toContain(message);
});

test.each([
  ['clip.mp4', 'mp4'],
  ['piped.ts', 'mkv'],
  ['piped.ts', 'mp4'],
])('%s goes from standard input to standard output as %s', (name, format) => {
  const input = readFileSync(make(name, `${BARS} ${TONE} -c:a aac`));
  writeFileSync(path('piped'), imenhance(['process', '-', '-o', '-', '--format', format, ...QUICK], input).stdout);
  const { video, audio } = probe(path('piped'));
  expect([video.times.length, audio.length]).toEqual([20, 1]);
});

test('a file on standard input is not its own output', () => {
  const command = [process.execPath, MAIN, 'process', '-', '-o', clip, '--overwrite', ...QUICK];
  const { stderr } = spawnSync('sh', ['-c', 'exec "$@" < clip.mp4', 'sh', ...command], {
    cwd: folder,
    encoding: 'utf8',
  });
  expect(stderr).toContain('the input itself');
});

test('a piped picture comes out as a picture', () => {
  const input = make('piped.png', `${BARS} -frames:v 1`);
  writeFileSync(path('piped'), imenhance(['process', '-', '-o', '-', ...QUICK], readFileSync(input)).stdout);
  expect(probe(path('piped')).format.format_name).toBe('png_pipe');
  expect(pixels(path('piped')).equals(pixels(input))).toBe(true);
});

test('a batch reports each file in JSON and fails if one did', () => {
  make('-dash.png', `${BARS} -frames:v 1`);
  const { status, stdout } = imenhance(['process', '-o', 'batch', '--json', ...QUICK, '--', '-dash.png', 'gone.mp4']);
  expect(status).toBe(1);
  expect(JSON.parse(String(stdout)).files).toMatchObject([
    { output: 'batch/-dash.png', status: 'done', frames: 1 },
    { status: 'failed', error: 'gone.mp4: no such file' },
  ]);
});

/** A job that is certain to be under way: its input never ends. */
async function stalledJob(output: string) {
  mkdirSync(path(output));
  const child = spawn(process.execPath, [MAIN, 'process', '-', '-o', `${output}/out.mp4`, ...QUICK], { cwd: folder });
  child.stdin.on('error', () => {}).write(readFileSync(make('stalled.mkv', '-f lavfi -i testsrc2=s=96x64:d=8')));
  await vi.waitFor(() => expect(readdirSync(path(output))).toHaveLength(1), { timeout: 30_000 });
  return child;
}

test('Ctrl-C leaves nothing', async () => {
  const child = await stalledJob('stopped');
  child.kill('SIGINT');
  expect((await once(child, 'exit'))[0]).toBe(130);
  expect(readdirSync(path('stopped'))).toEqual([]);
});

test('a kill leaves no output, and the next run clears its remains', async () => {
  const child = await stalledJob('killed');
  child.kill('SIGKILL');
  await once(child, 'exit');
  expect(readdirSync(path('killed'))).not.toContain('out.mp4');
  imenhance(['process', clip, '-o', 'killed/out.mp4', ...QUICK]);
  expect(readdirSync(path('killed'))).toEqual(['out.mp4']);
});

test.each(['mp4', 'mkv', 'png'])('a disk that fills leaves the earlier %s', (extension) => {
  const output = path(`full-${extension}/out.${extension}`);
  writeFileSync(output, 'earlier');
  const command = [process.execPath, MAIN, 'process', clip, '-o', output, '--overwrite', '--start', '0', ...QUICK];
  const { status, stderr } = spawnSync('sh', ['-c', 'ulimit -f 2; exec "$@"', 'sh', ...command], { encoding: 'utf8' });
  expect([status, stderr]).toEqual([1, expect.stringMatching(/^error: .*cannot write.*too large$/m)]);
  expect(readdirSync(path(`full-${extension}`))).toHaveLength(1);
  expect(readFileSync(output, 'utf8')).toBe('earlier');
});

test('doctor tries the engine and every codec', () => {
  const { engine, encoders, adapter, gpuProblem } = JSON.parse(String(imenhance(['doctor', '--json']).stdout));
  expect(gpuProblem ? engine.slice(0, 3) : engine).toBe(gpuProblem ? 'CPU' : `GPU (${adapter})`);
  expect(encoders.filter(({ works, hardware }) => works && !hardware)).toHaveLength(5);
});

test.each([true, false])('the progress bar shows fps and time left only on a terminal (%s)', (isTTY) => {
  let [now, shown] = [0, ''];
  const bar = new ProgressBar({ isTTY, write: (text) => (shown = text) }, () => now);
  bar.update({ frames: 0, fraction: 0 });
  now = 30_000;
  bar.update({ frames: 1500, fraction: 0.25 });
  expect(shown).toMatch(isTTY ? /25% {2}frame 1500 {2}50 fps {2}1:30 left$/ : /^$/);
});

test.each([
  ['a surplus argument', ['stages', 'rtsp://admin:secret@192.0.2.7/1'], /too many arguments/],
  ['an unknown command', ['rtsp://admin:secret@192.0.2.7/1'], /unknown command 'rtsp:/],
  ['an unknown option', ['serve', '--camera=rtsp://admin:secret@192.0.2.7/1'], /unknown option '--camera=/],
])("%s is refused without a camera's password", (_name, args, cause) => {
  const { status, stderr } = imenhance(args);
  expect([status, stderr]).toEqual([1, expect.stringMatching(cause)]);
  expect(stderr).not.toContain('secret');
});
