import * as fc from 'fast-check';
import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { nameSources } from '../../cli/name-sources.ts';
import { describeSource, parseSource } from '../../pipeline/live/sources/source.ts';
import { bestMode } from '../../pipeline/live/sources/devices.ts';
import { STREAM_NAME } from '../../server/streams/registry.ts';

const text = (characters) => fc.string({ unit: fc.constantFrom(...characters), minLength: 1, maxLength: 12 });
const SEEDED = { seed: 1, numRuns: 500 };

test('a password survives as typed, and is never described', async () => {
  const address = fc.constantFrom('10.0.0.7', 'cam.example:554', '[fd00::1]:8554');
  const path = fc.constantFrom('', '/', '/live/1?channel=0', '/find?by=a@b.example');
  await fc.assert(
    fc.property(text('ab@#%/?&=+ é41'), address, path, (rest, host, tail) => {
      const password = `Z${rest}`;
      const source = parseSource(`rtsp://admin:${password}@${host}${tail}`);
      const url = new URL(source.urls.at(-1));
      expect([url.username, decodeURIComponent(url.password), url.host]).toEqual(['admin', password, host]);
      expect(describeSource(source)).toBeOneOf([`rtsp://${host}`, 'rtsp://***']);
    }),
    SEEDED,
  );
});

test.each([
  ['demo', { kind: 'demo' }],
  [' whip ', { kind: 'whip' }],
  ['/dev/video2', { kind: 'device', device: '/dev/video2' }],
  ['device:FaceTime HD', { kind: 'device', device: 'FaceTime HD' }],
  ['a:b %d.mp4', { kind: 'file', path: resolve('a:b %d.mp4') }],
  ['RTSP://cam/a@b', { urls: ['rtsp://cam/a@b'] }],
  ['rtsp://me:p@ss@cam/a', { urls: ['rtsp://me:p%40ss@cam/a'] }],
  [
    `rtsps://me:a#b@cam#fingerprint=${'AB:'.repeat(31)}AB`,
    { urls: ['rtsps://me:a%23b@cam'], fingerprint: 'ab'.repeat(32) },
  ],
  ['ffmpeg:-i udp://@:5000?fifo_size=9 -force_key_frames 1', { kind: 'ffmpeg' }],
  ['udp://@:5000', { urls: ['udp://@:5000'] }],
  [`ffmpeg:-f dshow -i video="My Cam" -vf 'a, b'`, { args: ['-f', 'dshow', '-i', 'video=My Cam', '-vf', 'a, b'] }],
])('%s is understood', (typed, source) => expect(parseSource(typed)).toMatchObject(source));

test.each([
  ['', 'empty'],
  ['ftp://me:hunter2@host/a', 'ftp:// sources are not supported'],
  ['rtsp://me:hunter2@', 'no valid host'],
  ['rtsps://me:hunter2@cam/#fingerprint=abcd', '64 hex digits'],
  [`rtsp://me:hunter2@cam/#fingerprint=${'ab'.repeat(32)}`, 'only with rtsps://'],
  ['ffmpeg:-headers "Authorization: hunter2" -i http://cam/a', '-headers in ffmpeg'],
  ['ffmpeg:-i http://cam/a?user=me&pwd=hunter2', 'a URL in ffmpeg'],
  ['ffmpeg:-i srt://cam:9000?passphrase=hunter2', 'a URL in ffmpeg'],
  ['ffmpeg:-f v4l2', 'needs an input'],
])('"%s" is refused', (typed, reason) => {
  expect(() => parseSource(typed)).toThrow(reason);
  expect(() => parseSource(typed)).not.toThrow('hunter2');
});

test('streams are named by the user, by the stem of their file, or by their kind', async () => {
  const args = ['a/Front door.mp4', 'b/Front door.mov', 'rtsp://cam/x?a=b', 'camera=whip', 'c/k=v.mp4'];
  expect([...nameSources(args).keys()]).toEqual(['Front-door', 'Front-door-2', 'camera-2', 'camera', 'k-v']);
  expect(() => nameSources(['a=demo', 'a=whip'])).toThrow('two streams are named "a"');
  await fc.assert(
    fc.property(fc.string({ unit: 'grapheme' }), (stem) => {
      expect([...nameSources([`./${stem}.mp4`]).keys()][0]).toMatch(STREAM_NAME);
    }),
    SEEDED,
  );
});

test("a camera's best mode is the largest smooth one up to 1080p", () => {
  const modes = [
    [640, 480, 30],
    [1920, 1080, 5],
    [1280, 720, 30],
    [3840, 2160, 30],
  ].map(([width, height, maxFrameRate]) => ({ width, height, maxFrameRate }));
  expect(bestMode(modes)).toMatchObject({ width: 1280 });
});
