/**
 * Times the studio from a slider's input event to the display of the first frame that shows the change, and counts
 * the frames of a drag. The server and a headless Chromium share this machine.
 *
 *     npm run build && node bench/slider.ts [WIDTHxHEIGHT ...]
 */
import type { Page } from 'playwright-core';
import { launchChromium } from '../test/support/browser.ts';
import { makeClip, QUICK_H264 } from '../test/support/clips.ts';
import { temporaryFolder } from '../test/support/processes.ts';
import { serveCli } from '../test/support/server.ts';

const MOVES = 30;
const DRAG_MS = 3000;
const FPS = 30;

/** Runs in the page. */
const MEASURE = `(async () => {
  const video = window.videos.at(-1);
  const slider = document.querySelector('[data-step=gamma] [type=range]');
  const context = new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true });
  const nextFrame = () => new Promise((resolve) => video.requestVideoFrameCallback((_, frame) => resolve(frame)));
  const level = () => {
    context.drawImage(video, video.videoWidth - 16, video.videoHeight - 16, 1, 1, 0, 0, 1, 1);
    return context.getImageData(0, 0, 1, 1).data[1];
  };
  const move = (position) => {
    slider.value = position;
    slider.dispatchEvent(new Event('input', { bubbles: true }));
  };

  move(0.3);
  await new Promise((resolve) => setTimeout(resolve, 1000));
  const delays = [];
  for (let count = -2; count < ${MOVES}; count++) {
    // The pause puts each move at another moment between two frames.
    await new Promise((resolve) => setTimeout(resolve, 150 + 7 * (count % 10)));
    const [before, start] = [level(), performance.now()];
    move(count % 2 ? 0.3 : 0.6);
    let frame;
    do frame = await nextFrame();
    while (Math.abs(level() - before) < 15);
    if (count >= 0) delays.push(frame.expectedDisplayTime - start);
  }

  const drag = setInterval(() => move(0.45 + 0.15 * Math.sin(performance.now() / 300)), 16);
  const frames = [await nextFrame()];
  while (frames.at(-1).expectedDisplayTime - frames[0].expectedDisplayTime < ${DRAG_MS}) frames.push(await nextFrame());
  clearInterval(drag);
  const gaps = frames.slice(1).map((frame, index) => frame.expectedDisplayTime - frames[index].expectedDisplayTime);
  return { delays, gaps };
})()`;

/** In the wipe the video is not on the page, so it is caught as it starts. */
const CATCH_VIDEOS = `{
  const { play } = HTMLMediaElement.prototype;
  HTMLMediaElement.prototype.play = function () {
    (window.videos ??= []).push(this);
    return play.call(this);
  };
}`;

async function measure(page: Page): Promise<string> {
  const { delays, gaps } = await page.evaluate<{ delays: number[]; gaps: number[] }>(MEASURE);
  const quantile = (share: number): number =>
    Math.round(delays.toSorted((a, b) => a - b)[Math.ceil(share * MOVES) - 1]);
  const fps = Math.round((1000 * gaps.length) / gaps.reduce((a, b) => a + b));
  const drag = `in a drag ${fps} fps, longest gap ${Math.round(Math.max(...gaps))} ms`;
  return `median ${quantile(0.5)} ms, 90% ${quantile(0.9)} ms, worst ${quantile(1)} ms; ${drag}`;
}

using folder = temporaryFolder();
await using browser = await launchChromium();
for (const size of process.argv.length > 2 ? process.argv.slice(2) : ['640x360', '1280x720', '1920x1080']) {
  // The grey patch in the corner is where a change is seen.
  const picture = `testsrc2=size=${size}:rate=${FPS},drawbox=iw-64:ih-64:64:64:0x606060:fill,lutyuv=y=16+(val-16)/3:u=85+val/3:v=85+val/3`;
  const clip = await makeClip(folder.file(`${size}.mp4`), ['-f', 'lavfi', '-i', picture, '-t', '4', ...QUICK_H264]);
  await using server = await serveCli([clip, '--preset', 'auto', '--set', 'gamma.value=1.5']);
  await using page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  await page.addInitScript(CATCH_VIDEOS);
  await page.goto(server.url);
  await page.locator('video').waitFor();
  console.log(`${size}, enhanced: ${await measure(page)}`);
  await page.getByRole('button', { name: 'Wipe' }).click();
  await page.getByRole('slider', { name: 'Wipe position' }).waitFor();
  console.log(`${size}, wipe: ${await measure(page)}`);
}
