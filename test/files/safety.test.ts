import { once } from 'node:events';
import { linkSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { Readable, Writable } from 'node:stream';
import { expect, test } from 'vitest';
import { processFile } from '../../index.ts';
import { BARS, counter, pixels, probe, TONE, workspace } from './media.ts';

const { make, convert, path, engine } = workspace();
const options = { preset: 'none', engine };
const clip = make('clip.mp4', `${BARS} ${TONE}`);

test('an existing output is replaced only on request', async () => {
  writeFileSync(path('exists.mp4'), 'earlier');
  await expect(processFile(clip, path('exists.mp4'), options)).rejects.toThrow('already exists');
  expect(readFileSync(path('exists.mp4'), 'utf8')).toBe('earlier');
  await processFile(clip, path('exists.mp4'), { ...options, overwrite: true });
  expect(probe(path('exists.mp4')).video.times).toHaveLength(20);
});

test('an output that appears during the job is not replaced', async () => {
  const onProgress = () => writeFileSync(path('race/out.mp4'), 'theirs');
  await expect(processFile(clip, path('race/out.mp4'), { ...options, onProgress })).rejects.toThrow('already exists');
  expect(readdirSync(path('race'))).toEqual(['out.mp4']);
  expect(readFileSync(path('race/out.mp4'), 'utf8')).toBe('theirs');
});

test('the input is never the output, by any name', async () => {
  symlinkSync(clip, path('soft.mp4'));
  linkSync(clip, path('hard.mp4'));
  for (const output of [clip, path('soft.mp4'), path('hard.mp4')]) {
    await expect(processFile(clip, output, { ...options, overwrite: true })).rejects.toThrow('the input itself');
  }
});

test('an abort leaves the earlier output and nothing else', async () => {
  writeFileSync(path('abort/out.mp4'), 'earlier');
  const stop = new AbortController();
  const onProgress = ({ frames }) => frames === 5 && stop.abort(new Error('enough'));
  const job = processFile(clip, path('abort/out.mp4'), {
    ...options,
    overwrite: true,
    signal: stop.signal,
    onProgress,
  });
  await expect(job).rejects.toThrow('enough');
  expect(readdirSync(path('abort'))).toEqual(['out.mp4']);
  expect(readFileSync(path('abort/out.mp4'), 'utf8')).toBe('earlier');
});

test('a read error is a failure, not the end of the file', async () => {
  const bytes = readFileSync(make('long.mkv', '-f lavfi -i testsrc2=s=96x64:d=8 -c:v ffv1'));
  async function* failing() {
    yield bytes.subarray(0, bytes.length * 0.9);
    throw new Error('the disk is gone');
  }
  await expect(processFile(Readable.from(failing()), path('unread/out.mp4'), options)).rejects.toThrow('cannot read');
  expect(readdirSync(path('unread'))).toEqual([]);
});

test('a write error is a failure', async () => {
  const closed = new Writable({ write: (_, __, done) => done(new Error('closed')) }).on('error', () => {});
  await expect(processFile(clip, closed, options)).rejects.toThrow('cannot write');
});

test.each([
  ['cut.mp4', ' -movflags faststart'],
  ['cut.mkv', ''],
  ['cut.ts', ''],
  ['cut.avi', ''],
])('%s, cut short, keeps every decodable frame and says where it ends', async (name, flags) => {
  const input = make(name, `-f lavfi -i testsrc2=s=320x240:r=10:d=4 -c:v libx264 -bf 0${flags}`);
  const bytes = readFileSync(input);
  writeFileSync(input, bytes.subarray(0, bytes.length * 0.6));
  const { frames, warnings } = await convert(input, 'mp4');
  expect(frames).toBeGreaterThanOrEqual(pixels(input, 'gray').length / (320 * 240));
  expect(warnings.join()).toMatch(/at 0:02\.\d\d/);
});

test.each(['holed.mp4', 'holed.mkv', 'holed.ts'])('%s is read past its damage', async (name) => {
  const input = make(name, '-f lavfi -i testsrc2=s=320x240:r=10:d=6 -c:v libx264 -g 10 -cluster_time_limit 500');
  const bytes = readFileSync(input);
  writeFileSync(input, bytes.fill(0, bytes.length >> 1, (bytes.length >> 1) + 6000));
  const { output, frames, warnings } = await convert(input, 'mp4');
  expect(frames).toBeGreaterThanOrEqual(pixels(input, 'gray').length / (320 * 240));
  expect(probe(output).video.times.at(-1)).toBeCloseTo(5.9);
  expect(warnings.join()).toMatch(/damaged at 0:0[23]/);
});

test.each([
  'a b.mp4',
  '100%.png',
  'a%03d.png',
  'http:x.mp4',
  'concat:a|b.mp4',
  '-x.mp4',
  "видео 夜'.mp4",
  `${'n'.repeat(250)}.mp4`,
])('%s is just a name', async (name) => {
  writeFileSync(path(`names/${name}`), readFileSync(make(`plain${name.slice(-4)}`, `${counter(1)} -frames:v 1`)));
  await processFile(path(`names/${name}`), path(`named/${name}`), options);
  expect(readdirSync(path('named'))).toContain(name);
});

test('a file cannot open other files or the network', async () => {
  let connections = 0;
  const server = createServer((socket) => (connections++, socket.destroy())).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const playlist = (url: string) => `#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n${url}\n#EXT-X-ENDLIST\n`;
  const files = {
    'local.m3u8': playlist(make('segment.ts', BARS)),
    'remote.m3u8': playlist(`http://127.0.0.1:${(server.address() as AddressInfo).port}/a.ts`),
    'script.mp4': 'ffconcat version 1.0\nfile clip.mp4\n',
  };
  const home = process.cwd();
  process.chdir(path('.'));
  for (const [name, text] of Object.entries(files)) {
    writeFileSync(path(name), text);
    await expect(convert(path(name), 'mp4')).rejects.toThrow('not a video or picture');
  }
  process.chdir(home);
  server.close();
  expect(connections).toBe(0);
});

test.each(['av1', 'hevc'] as const)('a clip too small for %s is refused', async (codec) => {
  await expect(convert(make('thin.mp4', `${BARS} -s 96x12`), 'mp4', { codec })).rejects.toThrow('96x12 is too small');
});
