import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { makeClip, QUICK_H264 } from '../support/clips.ts';
import { button, DOUBLE, expectAccessible, greyClip, PHONE, untilOnScreen, useStudio } from './studio.ts';

const { folder, serve, open } = useStudio();
/** 320x180, of level 50, with a white square of 40 pixels in its top left corner. */
const source = await greyClip(folder.file('grey.mp4'));
const CROP = { stage: 'crop', x: 20, y: 20, width: 200, height: 100 };
const WINDOW = '50,50 90,50 90,90 50,90';
const SLOW = { timeout: 30_000 };

let server;
beforeAll(async () => {
  server = await serve({
    presets: { double: DOUBLE },
    streams: {
      yard: { source, chain: [{ stage: 'rotate' }, { stage: 'crop' }, { stage: 'flip' }] },
      door: { source, chain: [CROP, { stage: 'mask', polygons: WINDOW }] },
      gate: { source, chain: [CROP, { stage: 'perspective' }, { stage: 'meter' }] },
    },
  });
});
afterAll(() => server[Symbol.asyncDispose]());

const near = (wanted, margin = 1.5) => expect.toSatisfy((actual) => Math.abs(actual - wanted) <= margin);
const stepOf = async (camera, stage) =>
  (await server.api(`streams/${camera}`)).chain.find((each) => each.stage === stage);
const pointsOf = (text) => text.split(';').map((polygon) => polygon.trim().split(/[ ,]/).map(Number));

const valueOf = (page, name) =>
  expect.poll(async () => Number(await page.getByRole('textbox', { name: `${name} value` }).inputValue()), SLOW);

async function draw(page, name) {
  await button(page.locator(`[data-step="${name}"]`), 'Draw on the picture').click();
  await page
    .getByRole('region', { name: `Drawing ${name}` })
    .locator('.overlay')
    .waitFor();
}

/** Where on the screen a place of the picture is, given in shares of its width and height. It follows the zoom. */
async function at(page, across, down) {
  const { x, y, width, height } = await page
    .locator('.board img')
    .evaluate((image) => image.getBoundingClientRect().toJSON());
  return { x: x + across * width, y: y + down * height };
}

async function middleOf(locator) {
  const { x, y, width, height } = await locator.boundingBox();
  return { x: x + width / 2, y: y + height / 2 };
}

async function drag(page, from, to, { release = true } = {}) {
  await page.mouse.move(from.x, from.y);
  await page.mouse.down();
  await page.mouse.move(to.x, to.y, { steps: 3 });
  if (release) await page.mouse.up();
}

async function upload(path, chain) {
  const { id } = await server.api(`jobs?name=${path.split('/').at(-1)}`, { method: 'POST', body: readFileSync(path) });
  await server.api(`jobs/${id}/start`, { method: 'POST', body: JSON.stringify({ chain }) });
  return `${server.url}/#/files/${id}`;
}

test('a crop is drawn on the picture that it receives, by mouse and keys, and a drag is one step to undo', async () => {
  await using page = await open(`${server.url}/#/cameras/yard`);
  const crop = () => expect.poll(() => stepOf('yard', 'crop'), SLOW);
  await draw(page, 'crop');
  // Rotated to 180x320, and not yet flipped.
  await untilOnScreen(page, [0.9, 0.06, 255], [0.1, 0.06, 50]);

  await drag(page, await at(page, 0.25, 0.2), await at(page, 0.75, 0.7));
  await crop().toMatchObject({ x: 45, y: 64, width: 90, height: 160 });
  await drag(page, await at(page, 0.4, 0.3), await at(page, 1, 0.3));
  await crop().toMatchObject({ x: 90, y: 64, width: 90, height: 160 });
  await page.keyboard.press('Control+z');
  await crop().toMatchObject({ x: 45, y: 64, width: 90, height: 160 });

  await button(page, 'Left edge').focus();
  await page.keyboard.down('ArrowLeft');
  await page.keyboard.press('Shift+ArrowLeft');
  await crop().toMatchObject({ x: 34, width: 101 });
  await page.keyboard.press('ArrowRight');
  await crop().toMatchObject({ x: 35, width: 100 });

  await button(page.locator('.board'), 'Zoom in').click();
  await drag(page, await middleOf(button(page, 'Bottom edge')), await at(page, 0.5, 0.6));
  await crop().toMatchObject({ x: 35, y: 64, width: 100, height: 128 });

  await page.keyboard.press('Escape');
  await page.locator('.board').waitFor({ state: 'detached' });
  expect(await page.locator(':focus').textContent()).toBe('Draw on the picture');
});

test('masks are drawn on the source, reach the camera only when a drag ends, and outlast a preset', async () => {
  await using page = await open(`${server.url}/#/cameras/door`);
  const polygons = () => expect.poll(async () => pointsOf((await stepOf('door', 'mask')).polygons), SLOW);
  const [kept] = pointsOf(WINDOW);
  await draw(page, 'mask');
  await untilOnScreen(page, [0.11, 0.2, 255], [0.3, 0.3, 50], [0.6, 0.6, 24]);

  await drag(page, await at(page, 0.6, 0.6), await at(page, 0.2, 0.2), { release: false });
  expect((await middleOf(button(page, 'Polygon 1'))).x).toEqual(near((await at(page, 0.3, 0)).x));
  await polygons().toEqual([kept]);
  await page.keyboard.press('Escape');
  await page.mouse.up();

  await drag(page, await at(page, 0.1, 0.4), await at(page, 0.4, 0.8));
  const box = [10, 40, 40, 40, 40, 80, 10, 80].map((each) => near(each));
  await polygons().toEqual([kept, box]);
  await drag(page, await middleOf(button(page, 'Polygon 2, add a corner after 1')), await at(page, 0.25, 0.25));
  await polygons().toEqual([kept, box.toSpliced(2, 0, near(25), near(25))]);
  await untilOnScreen(page, [0.25, 0.36, 24]);
  await expectAccessible(page);
  await page.keyboard.press('Delete');
  await polygons().toEqual([kept, box]);
  await button(page, 'Polygon 2').click();
  await button(page, 'Delete the polygon').click();
  await polygons().toEqual([kept]);

  await button(page, 'Add a polygon').press('Enter');
  await page.keyboard.press('Shift+ArrowLeft');
  await polygons().toEqual([kept, [31.875, 35, 61.875, 35, 61.875, 65, 31.875, 65]]);
  await button(page, 'Polygon 2, add a corner after 4').press('Enter');
  await page.keyboard.press('Shift+ArrowLeft');
  const drawn = [kept, [31.875, 35, 61.875, 35, 61.875, 65, 31.875, 65, 28.75, 50]];
  await polygons().toEqual(drawn);

  const stages = () =>
    expect.poll(async () => (await server.api('streams/door')).chain.map(({ stage }) => stage), SLOW);
  await button(page, 'double').click();
  await stages().toEqual(['mask', 'gain']);
  await button(page, 'Undo').click();
  await stages().toEqual(['crop', 'mask']);
  await polygons().toEqual(drawn);
});

test('on a phone, corners are dragged by touch and cannot cross, and a pinch zooms without moving them', async () => {
  await using page = await open(`${server.url}/#/cameras/gate`, PHONE);
  const touch = await page.context().newCDPSession(page);
  async function swipe(...path) {
    for (const [index, touchPoints] of path.entries())
      await touch.send('Input.dispatchTouchEvent', { type: index ? 'touchMove' : 'touchStart', touchPoints });
    await touch.send('Input.dispatchTouchEvent', { type: 'touchEnd', touchPoints: [] });
  }
  await draw(page, 'perspective');
  await swipe([await at(page, 0, 0)], [await at(page, 0.2, 0.3)], [await at(page, 0.9, 0.9)]);
  await expect
    .poll(async () => pointsOf((await stepOf('gate', 'perspective')).corners), SLOW)
    .toEqual([[near(40), near(30), 200, 0, 200, 100, 0, 100]]);
  await expectAccessible(page);

  await button(page, 'Undo').tap();
  await draw(page, 'meter');
  await expect.poll(() => page.locator('.board img').evaluate((image) => image.naturalWidth), SLOW).toBe(200);
  await swipe([await at(page, 0.3, 0.3)], [await at(page, 0.6, 0.7)]);
  const meter = () => expect.poll(() => stepOf('gate', 'meter'), SLOW);
  await meter().toMatchObject({ x: 60, y: 30, width: 60, height: 40 });
  const fingers = async (gap) => [await at(page, 0.5 - gap, 0.5), await at(page, 0.5 + gap, 0.5)];
  await swipe(await fingers(0.15), await fingers(0.3));
  await button(page.locator('.board'), '2×').waitFor();
  await swipe([await at(page, 0.6, 0.7)], [await at(page, 0.5, 0.6)]);
  await meter().toMatchObject({ x: 60, y: 30, width: 40, height: 30 });
});

test("a file's smear is estimated in a marked region or drawn, and a region without a blur says so", async () => {
  const texture =
    'color=gray:size=256x256,format=gray,geq=255*gt(random(0)\\,0.5),scale=512:512:flags=neighbor,crop=400:256';
  const smeared = `${texture},convolution=0m='${'1 '.repeat(13).trim()}':0rdiv=1/13:0mode=row,drawbox=x=280:c=gray:t=fill`;
  const photo = await makeClip(folder.file('smear.png'), ['-f', 'lavfi', '-i', smeared, '-frames:v', '1']);
  await using page = await open(await upload(photo, [{ stage: 'deblur' }]));
  await draw(page, 'deblur');

  await drag(page, await at(page, 0.76, 0.1), await at(page, 0.96, 0.9));
  await button(page, 'Estimate the blur').click();
  await page.getByText('No clear blur was found').waitFor();
  expect(await button(page, 'Undo').isDisabled()).toBe(true);

  await drag(page, await at(page, 0.05, 0.1), await at(page, 0.65, 0.9));
  await button(page, 'Estimate the blur').click();
  await page.getByText('Found a smear').waitFor();
  await valueOf(page, 'length').toEqual(near(13));
  await expectAccessible(page);

  await drag(page, await middleOf(button(page, 'End of the line')), await at(page, 0.35 + 20 / 400, 0.5 - 20 / 256));
  await valueOf(page, 'length').toEqual(near(28));
  await valueOf(page, 'angle').toEqual(near(45, 3));
  await button(page, 'Undo').click();
  await valueOf(page, 'length').toEqual(near(13));
});

test('a video of a variable rate steps frame by frame, and keeps its mask under a preset', async () => {
  const frames = "color=size=160x90:rate=100,geq=lum='16+N*N*5':cb=128:cr=128,settb=1/1000,setpts=N*N*N*7";
  const clip = await makeClip(folder.file('uneven.mkv'), [
    '-f',
    'lavfi',
    '-i',
    frames,
    '-frames:v',
    '6',
    '-fps_mode',
    'passthrough',
    '-enc_time_base',
    '1/1000',
    ...QUICK_H264,
  ]);
  await using page = await open(await upload(clip, [{ stage: 'mask', polygons: WINDOW }]), PHONE);
  async function shows(time, level) {
    await page.getByText(time, { exact: true }).waitFor();
    await untilOnScreen(page, [0.3, 0.7, level]);
  }
  for (let presses = 0; presses < 3; presses++) await button(page, 'Next frame').tap();
  await shows('0:00.189', 52);
  await page.keyboard.press(',');
  await shows('0:00.056', 23);
  await page.getByRole('slider', { name: 'Time' }).fill('0.5');
  await shows('0:00.875', 146);
  await button(page, 'Previous frame').tap();
  await shows('0:00.448', 93);
  await expectAccessible(page);

  await button(page, 'double').tap();
  await untilOnScreen(page, [0.8, 0.3, 186], [0.8, 0.7, 0]);
  await draw(page, 'mask');
});

test('pixels that are not square are shown in their true shape, and counted as they are stored', async () => {
  const wide = ['-i', source, '-vf', 'scale=160:180,setsar=2', '-frames:v', '2', ...QUICK_H264];
  const clip = await makeClip(folder.file('anamorphic.mp4'), wide);
  await using page = await open(await upload(clip, [{ stage: 'rotate' }, { stage: 'meter' }]));
  await draw(page, 'meter');
  const { width, height } = (await page.locator('.board img').boundingBox())!;
  expect(width / height).toBeCloseTo(180 / 320, 2);
  await drag(page, await at(page, 0, 0), await at(page, 0.5, 0.5));
  await valueOf(page, 'x').toBe(90);
  await valueOf(page, 'y').toBe(80);

  const refusal = await server.api('streams/yard/backdrop', { method: 'POST', body: '{"step": "crop#2"}' });
  expect(refusal.message).toBe('the chain has no step "crop#2"');
});
