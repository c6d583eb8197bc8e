import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { BARS, meanDifference, pixels, probe, workspace } from './media.ts';

const { make, convert, path } = workspace();
const SHORT = `${BARS} -frames:v 3`;

/** Sets the matrix of an MP4's first track. */
function withMatrix(file: string, matrix: number[]) {
  const bytes = readFileSync(file);
  const at = bytes.indexOf('tkhd') + 44;
  [0, 1, 3, 4].forEach((cell, i) => bytes.writeInt32BE(matrix[i] * 65536, at + 4 * cell));
  writeFileSync(file, bytes);
  return file;
}

test.each([
  [[0, 1, -1, 0]],
  [[0, -1, 1, 0]],
  [[-1, 0, 0, -1]],
  [[-1, 0, 0, 1]],
  [[1, 0, 0, -1]],
  [[0, 1, 1, 0]],
  [[0, -1, -1, 0]],
])('the display matrix %j is applied once', async (matrix) => {
  const input = withMatrix(make('turned.mp4', `${SHORT} -pix_fmt yuv420p`), matrix);
  const { output } = await convert(input, 'mkv', { codec: 'ffv1' });
  expect(probe(output).video.side_data_list).toBeUndefined();
  expect(meanDifference(pixels(output, 'gray'), pixels(input, 'gray'))).toBeLessThan(0.5);
});

test('the pixel aspect is kept, turns with the picture, and becomes square in a GIF', async () => {
  const input = make('wide.mp4', `${SHORT} -vf setsar=2`);
  expect(probe((await convert(input, 'webm')).output).video.display_aspect_ratio).toBe('3:1');
  expect(await convert(input, 'gif')).toMatchObject({ width: 192, height: 64 });
  const rotated = await convert(input, 'mp4', { set: ['rotate.angle=90'] });
  expect(probe(rotated.output).video.display_aspect_ratio).toBe('1:3');
  const { output } = await convert(withMatrix(input, [0, 1, -1, 0]), 'mp4');
  expect(probe(output).video.display_aspect_ratio).toBe('1:3');
});

test('interlaced video loses its combs and keeps its frames', async () => {
  const moving = '-f lavfi -i color=s=96x64:r=20:d=1,format=gray,geq=lum=200*lt(X\\,4*N)+20,format=yuv420p';
  const input = make('fields.mp4', `${moving} -vf interlace=lowpass=off -flags +ildct+ilme -crf 5`);
  const combs = (data: Buffer) =>
    data.filter((value, i) => i % (96 * 64) >= 96 && Math.abs(value - data[i - 96]) > 90).length;
  const { output } = await convert(input, 'mp4');
  expect(probe(output).video.times).toEqual(probe(input).video.times);
  expect(combs(pixels(output, 'gray'))).toBeLessThan(combs(pixels(input, 'gray')) / 10);
});

test('a later size is fitted into the first without distortion', async () => {
  const part = (size: string) => readFileSync(make('part.h264', `-f lavfi -i color=white:s=${size}:d=0.2`));
  writeFileSync(path('sizes.h264'), Buffer.concat([part('96x48'), part('32x32'), part('192x96')]));
  const { output, ...result } = await convert(path('sizes.h264'), 'mp4');
  expect(result).toMatchObject({ frames: 15, width: 96, height: 48 });
  const data = pixels(output, 'gray');
  const white = (frame: number) =>
    data.subarray(frame * 96 * 48, (frame + 1) * 96 * 48).filter((value) => value > 128).length;
  expect([white(0), white(7), white(14)]).toEqual([96 * 48, 48 * 48, 96 * 48]);
});

test.each([
  ['bt601', 'tv', 'smpte170m'],
  ['bt709', 'pc', 'bt709'],
  ['bt2020', 'tv', 'bt2020nc'],
])('%s at %s range keeps its colour and is tagged', async (matrix, range, tag) => {
  const source = `-f lavfi -i color=0xc04020:s=64x48:d=0.1,format=rgb24,scale=out_color_matrix=${matrix}:out_range=${range}`;
  const input = make('colour.mkv', `${source} -pix_fmt yuv420p -colorspace ${tag} -color_range ${range} -c:v ffv1`);
  const { output } = await convert(input, 'mp4');
  expect(probe(output).video).toMatchObject({ color_space: 'bt709', color_range: 'tv', color_transfer: 'bt709' });
  const [before, after] = [pixels(input), pixels(output)];
  expect(Math.max(...[0, 1, 2].map((i) => Math.abs(after[i] - before[i])))).toBeLessThanOrEqual(2);
});

test.each([
  ['smpte2084', '64x48'],
  ['arib-std-b67', '65x49'],
])('%s at %s is tone-mapped to BT.709', async (transfer, size) => {
  const tags = `-color_trc ${transfer} -color_primaries bt2020 -colorspace bt2020nc`;
  const toHdr = `zscale=tin=bt709:pin=bt709:t=${transfer}:p=bt2020:m=bt2020nc:r=tv:npl=203,format=yuv444p10le`;
  const input = make(
    'hdr.mkv',
    `-f lavfi -i color=0xb04030:s=80x60:d=0.1,format=gbrp,scale=${size},${toHdr} ${tags} -c:v ffv1`,
  );
  const { output } = await convert(input, 'mp4');
  expect(probe(output).video).toMatchObject({
    color_space: 'bt709',
    color_transfer: 'bt709',
    color_primaries: 'bt709',
  });
  const error = (file: string) => meanDifference(pixels(file).subarray(0, 3), Uint8Array.of(0xb0, 0x40, 0x30));
  expect(error(output)).toBeLessThan(Math.min(error(input), 20));
});

test('an odd size is padded only where the codec demands it', async () => {
  const input = make('odd.mkv', `${SHORT} -vf scale=97:65 -c:v ffv1`);
  const padded = await convert(input, 'mp4', { crf: 5 });
  expect(padded).toMatchObject({ width: 98, height: 66 });
  const cropped = make('cropped.mkv', `-i ${padded.output} -vf crop=97:65:0:0:exact=1 -c:v ffv1`);
  expect(meanDifference(pixels(cropped), pixels(input))).toBeLessThan(3);
  expect(await convert(input, 'webm')).toMatchObject({ width: 97, height: 65 });
});

test.each([
  ['hevc', 'mp4', 'yuv420p10le'],
  ['vp9', 'webm', 'yuv420p10le'],
  ['av1', 'mp4', 'yuv420p10le'],
  ['h264', 'mkv', 'yuv420p10le'],
  ['h264', 'mp4', 'yuv420p'],
  ['ffv1', 'mkv', 'yuv422p10le'],
] as const)('10-bit video as %s in %s is %s', async (codec, extension, format) => {
  const input = make('deep.mov', `${SHORT} -c:v prores`);
  const { output } = await convert(input, extension, { codec });
  expect(probe(output).video).toMatchObject({ codec_name: codec, pix_fmt: format });
  expect(meanDifference(pixels(output), pixels(input))).toBeLessThan(9);
});

test.each(['yuv420p', 'yuv444p12le', 'gray16le', 'bgr0', 'yuva420p'])('ffv1 keeps %s exactly', async (format) => {
  const input = make('exact.mkv', `${SHORT} -pix_fmt ${format} -c:v ffv1`);
  const { output } = await convert(input, 'mkv', { codec: 'ffv1' });
  const read = format === 'bgr0' ? 'rgb24' : format;
  expect(meanDifference(pixels(output, read), pixels(input, read))).toBe(0);
});

test.each(['nv12', 'uyvy422', 'yuv410p', 'pal8', 'gbrp10le', 'rgb565le', 'ya8', 'monow'])(
  '%s is read',
  async (format) => {
    const input = make('packed.nut', `${SHORT} -pix_fmt ${format} -c:v rawvideo`);
    const { output } = await convert(input, 'mkv', { codec: 'ffv1' });
    expect(meanDifference(pixels(output), pixels(input))).toBeLessThan(8);
  },
);

test('WebM keeps alpha, and MP4 says that it cannot', async () => {
  const input = make('alpha.webm', `${SHORT} -vf format=rgba,colorchannelmixer=aa=0.5 -pix_fmt yuva420p`);
  const { output } = await convert(input, 'webm');
  expect(pixels(output, 'rgba', ['-c:v', 'libvpx-vp9'])[3]).toBeCloseTo(128, -1);
  expect((await convert(input, 'mp4')).warnings).toEqual([expect.stringContaining('transparency')]);
});

test.each(['mkv', 'gif'])('compare puts the original left of the result in %s', async (extension) => {
  const input = make('grey.mp4', '-f lavfi -i color=0x404040:s=32x16:d=0.2');
  const { output, ...result } = await convert(input, extension, { compare: true, set: ['gain.factor=2'] });
  expect(result).toMatchObject({ frames: 5, width: 64, height: 16 });
  const data = pixels(output, 'gray');
  expect([data[8], data[56]]).toEqual([expect.closeTo(64, -1), expect.closeTo(128, -1)]);
  expect(probe(output).video.times).toEqual(probe(input).video.times);
});

test('a picture over 8192 pixels wide is refused', async () => {
  await expect(convert(make('huge.png', '-f lavfi -i color=s=8200x2 -frames:v 1'), 'png')).rejects.toThrow('8200x2');
});
