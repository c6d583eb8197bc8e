import { type Browser, chromium, type Page } from 'playwright-core';
import { findTool } from './processes.ts';

/** Parts of the browser's own window that are web pages. Each new context would start a renderer for them. */
const BROWSER_WINDOW =
  'WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI,WebUIReloadButton,PreloadTopChromeWebUI';

/** Headless Chromium that can use WebRTC on loopback alone, plays sound unasked, and has a fake camera. */
export function launchChromium(args: string[] = []): Promise<Browser> {
  return chromium.launch({
    executablePath: process.env.CHROMIUM_PATH ?? findTool('chromium'),
    args: [
      '--allow-loopback-in-peer-connection',
      `--disable-features=WebRtcHideLocalIpsWithMdns,${BROWSER_WINDOW}`,
      '--autoplay-policy=no-user-gesture-required',
      '--use-fake-device-for-media-stream',
      '--use-fake-ui-for-media-stream',
      '--disable-gpu',
      ...args,
    ],
  });
}

export interface Pixels {
  width: number;
  height: number;
  /** The mean of red, green and blue, 0 to 255. */
  mean: number;
  rgb: number[];
  /** The same for each cell of a 64x36 grid. */
  cells: number[];
}

/** Runs in the page: what a video element shows, or undefined before its first frame. */
export function readPixels(selector = 'video'): Pixels | undefined {
  const video = document.querySelector<HTMLVideoElement>(selector);
  if (!video?.videoWidth || video.readyState < 2) return undefined;
  const context = new OffscreenCanvas(64, 36).getContext('2d')!;
  context.drawImage(video, 0, 0, 64, 36);
  const { data } = context.getImageData(0, 0, 64, 36);
  const cells = Array.from({ length: 64 * 36 }, (_, i) => (data[4 * i] + data[4 * i + 1] + data[4 * i + 2]) / 3);
  const rgb = [0, 1, 2].map((channel) => cells.reduce((sum, _, i) => sum + data[4 * i + channel], 0) / cells.length);
  return { width: video.videoWidth, height: video.videoHeight, mean: (rgb[0] + rgb[1] + rgb[2]) / 3, rgb, cells };
}

export function pixelsOf(page: Page, selector = 'video') {
  return page.evaluate(readPixels, selector);
}

/** How many cells differ by more than coding noise. */
export function changedCells(a: Pixels, b: Pixels) {
  return a.cells.filter((cell, i) => Math.abs(cell - b.cells[i]) > 16).length;
}
