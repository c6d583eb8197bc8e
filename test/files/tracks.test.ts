import { readFileSync, writeFileSync } from 'node:fs';
import { beforeAll, expect, test } from 'vitest';
import { BARS, extract, probe, TONE, workspace } from './media.ts';

const { make, convert, path } = workspace();
let film: string;

beforeAll(() => {
  writeFileSync(path('a.srt'), '1\n00:00:00,500 --> 00:00:01,200\n<i>Grüße</i> & 1 < 2\nline two\n');
  const chapter = (from: number, to: number, title: string) =>
    `[CHAPTER]\nTIMEBASE=1/10\nSTART=${from}\nEND=${to}\ntitle=${title}\n`;
  writeFileSync(
    path('meta.txt'),
    `;FFMETADATA1\ntitle=My 影片\n${chapter(0, 8, 'Début %s')}${chapter(8, 20, 'end 9.5')}`,
  );
  const inputs = `${TONE} ${BARS} -i ${path('a.srt')} -i ${path('meta.txt')}`;
  const maps =
    '-map 0 -map 1 -map 0 -map 2 -map 2 -map_metadata 3 -c:a:0 aac -c:a:1 ac3 -ac:a:1 6 -c:s:0 srt -c:s:1 ass';
  film = make('film.mkv', `${inputs} ${maps} -metadata:s:a:1 language=fra -metadata:s:s:0 language=deu`);
});

test.each([
  ['mp4', ['aac', 'aac'], ['mov_text', 'mov_text']],
  ['mov', ['aac', 'ac3'], ['mov_text', 'mov_text']],
  ['mkv', ['aac', 'ac3'], ['subrip', 'ass']],
  ['webm', ['opus', 'opus'], ['webvtt', 'webvtt']],
])('%s carries every track, chapter and tag', async (extension, audioCodecs, subtitleCodecs) => {
  const { output, warnings } = await convert(film, extension);
  const { audio, subtitles, chapters, format, video } = probe(output);
  expect(warnings).toEqual([]);
  expect(video.times).toHaveLength(20);
  expect(audio.map((track) => track.codec_name)).toEqual(audioCodecs);
  expect(audio[1]).toMatchObject({ channels: 6, tags: { language: 'fra' } });
  expect(subtitles.map((track) => track.codec_name)).toEqual(subtitleCodecs);
  for (const track of [0, 1]) {
    const text = String(extract(output, `-map 0:s:${track} -c:s text -f srt`));
    expect(text).toMatch(/00,5\d\d --> 00:00:01,2\d\d\s+Grüße & 1 < 2\s+line two/);
  }
  expect(chapters.map(({ start_time, tags }) => [Number(start_time), tags.title])).toEqual([
    [0, 'Début %s'],
    [0.8, 'end 9.5'],
  ]);
  expect(format.tags.title).toBe('My 影片');
});

test('tracks and chapters come back out of MP4, moved by a cut', async () => {
  const { output } = await convert((await convert(film, 'mp4')).output, 'mkv', { start: 1 });
  const { chapters, subtitles } = probe(output);
  expect(chapters).toMatchObject([{ start_time: '0.000000', tags: { title: 'end 9.5' } }]);
  expect(subtitles.map((track) => track.codec_name)).toEqual(['subrip', 'subrip']);
});

test('copied sound is the same bytes', async () => {
  const { output } = await convert(film, 'mkv');
  expect(extract(output, '-map 0:a:1 -c copy -f ac3').equals(extract(film, '-map 0:a:1 -c copy -f ac3'))).toBe(true);
});

test.each(['mp4', 'webm'])('sound converted for %s stays in step', async (extension) => {
  const input = make('beep.avi', `${BARS} -f lavfi -i aevalsrc=gte(t\\,1)*sin(4000*t):s=8000:d=2 -c:a pcm_mulaw`);
  const { output } = await convert(input, extension);
  const samples = extract(output, '-af aresample=8000:async=1:first_pts=0:min_hard_comp=0.001 -f u8');
  const beep = samples.findIndex((sample) => Math.abs(sample - 128) > 60) / 8000;
  expect(Math.abs(beep - probe(output).video.times[10])).toBeLessThan(0.01);
});

test('an MP4 starts fast and keeps tags of any name', async () => {
  const tags = '-metadata com.apple.quicktime.model=Phone -metadata creation_time=2020-01-02T03:04:05Z';
  const { output } = await convert(make('phone.mov', `${BARS} ${tags} -movflags use_metadata_tags`), 'mp4');
  const bytes = readFileSync(output);
  expect(bytes.indexOf('moov')).toBeLessThan(bytes.indexOf('mdat'));
  expect(probe(output).format.tags).toMatchObject({
    'com.apple.quicktime.model': 'Phone',
    creation_time: expect.stringMatching(/^2020-01-02T03:04:05/),
  });
});

test('cover art is carried, and is not video', async () => {
  const cover = make('cover.jpg', '-f lavfi -i color=s=200x200 -frames:v 1');
  const input = make('covered.mp4', `-i ${cover} ${BARS} -map 0 -map 1 -c:v:0 copy -disposition:v:0 attached_pic`);
  for (const extension of ['mp4', 'mkv']) {
    const { output, ...result } = await convert(input, extension);
    expect(result).toMatchObject({ frames: 20, width: 96, warnings: [] });
    expect(probe(output).streams[1]).toMatchObject({ width: 200, disposition: { attached_pic: 1 } });
  }
  await expect(convert(make('song.mp3', `${TONE} -i ${cover} -map 0 -map 1`), 'mp4')).rejects.toThrow('only audio');
});

test('3D layout and closed captions stay', async () => {
  const stereo = make('stereo.mkv', `${BARS} -metadata:s:v stereo_mode=top_bottom`);
  expect(probe((await convert(stereo, 'mp4')).output).video.side_data_list).toMatchObject([{ type: 'top and bottom' }]);

  const captions = Buffer.from('b500314741393403c1fffc4849ff', 'hex');
  const sei = Buffer.concat([Buffer.of(0, 0, 1, 6, 4, captions.length), captions, Buffer.of(0x80)]);
  const raw = readFileSync(make('plain.h264', BARS));
  const slice = raw.indexOf(Buffer.of(0, 0, 1, 0x65));
  writeFileSync(path('captions.h264'), Buffer.concat([raw.subarray(0, slice), sei, raw.subarray(slice)]));
  expect(readFileSync((await convert(path('captions.h264'), 'mp4')).output).includes('\xfcHI', 0, 'latin1')).toBe(true);
  expect((await convert(path('captions.h264'), 'webm')).warnings).toEqual([expect.stringContaining('closed captions')]);
});

test('what cannot be carried is named', async () => {
  const input = make('fonts.mkv', `-i ${film} -map 0 -c copy -attach ${path('a.srt')} -metadata:s:t mimetype=font/ttf`);
  expect((await convert(input, 'mkv')).warnings).toEqual([]);
  expect((await convert(input, 'mp4')).warnings).toEqual([expect.stringContaining('attachment track 5')]);
  expect((await convert(film, 'gif')).warnings[0]).toMatch(/chapters.*audio track 0 \(aac\).*subtitle track 4 \(ass\)/);
});

test.each(['mp4', 'mkv'])('broadcast AAC that changes its rate and channels plays on in %s', async (extension) => {
  const part = (hertz: number, sound: string) =>
    readFileSync(make('part.ts', `${BARS} -f lavfi -i sine=f=${hertz}:d=2 -t 2 -c:a aac ${sound}`));
  const stereo = part(440, '-ar 48000 -ac 2');
  writeFileSync(path('broadcast.ts'), Buffer.concat([stereo, part(880, '-ar 44100 -ac 6'), stereo]));
  const { output } = await convert(path('broadcast.ts'), extension);
  const bytes = extract(output, '-xerror -vn -ac 1 -ar 8000 -f s8');
  const sound = new Int8Array(bytes.buffer, bytes.byteOffset, bytes.length);
  const pitchAt = (second: number) =>
    sound.subarray(8000 * second, 8000 * (second + 1)).filter((level, at, all) => level >= 0 && all[at - 1] < 0).length;
  expect([0.5, 2.5, 4.5].map((second) => Math.round(pitchAt(second) / 10))).toEqual([44, 88, 44]);
  expect(sound.length / 8000).toBeCloseTo(6, 0);
});
