import axe from 'axe-core';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Browser, BrowserContextOptions, Locator, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, vi } from 'vitest';
import { stringify } from 'yaml';
import { launchChromium, pixelsOf } from '../support/browser.ts';
import { makeClip, QUICK_H264 } from '../support/clips.ts';
import { temporaryFolder } from '../support/processes.ts';
import { serveCli } from '../support/server.ts';
import { until } from '../support/wait.ts';

export const PHONE = { viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true };
export const DOUBLE = [{ stage: 'gain', factor: 2 }];

/** A grey clip with a white square in its top left corner. `luma` is an expression of the frame's number, `N`. */
export function greyClip(path: string, luma = '59', seconds = 2, more: string[] = []) {
  const picture = `color=size=320x180:rate=15,geq=lum='if(lt(X,40)*lt(Y,40),235,${luma})':cb=128:cr=128`;
  const tags = ['-colorspace', 'bt709', '-color_primaries', 'bt709', '-color_trc', 'bt709'];
  return makeClip(path, [
    '-f',
    'lavfi',
    '-i',
    picture,
    ...more,
    '-t',
    String(seconds),
    ...QUICK_H264,
    '-g',
    '15',
    ...tags,
  ]);
}

/** Runs `imenhance serve` on a config file with these settings, in a new folder under `parent`. */
export async function serveConfig(parent: string, settings: object, args: string[] = []) {
  const config = join(mkdtempSync(join(parent, 'server-')), 'imenhance.yaml');
  writeFileSync(
    config,
    stringify({ version: 1, jobs: { folder: 'jobs' }, ...settings }, { aliasDuplicateObjects: false }),
  );
  const server = await serveCli(['--config', config, ...args], {}, { token: true });
  const headers = { authorization: `Bearer ${server.token ?? Reflect.get(settings, 'token')}` };
  const api = async (path: string, init: RequestInit = {}) => {
    const response = await fetch(`${server.url}/api/${path}`, { headers, ...init });
    return response.status === 204 ? undefined : response.json();
  };
  return Object.assign(server, { config, api, headers });
}

/** A browser and a folder for one test file. */
export function useStudio(browserArguments: string[] = []) {
  const folder = temporaryFolder();
  // A flow has many steps, and each has a deadline of its own.
  vi.setConfig({ testTimeout: 180_000 });
  let browser: Browser;
  beforeAll(async () => void (browser = await launchChromium(browserArguments)));
  afterAll(async () => {
    await browser.close();
    folder.remove();
  });

  /** By origin, the tokens that the servers have printed. */
  const tokens = new Map<string, string | undefined>();

  async function serve(settings: object, args: string[] = []) {
    const server = await serveConfig(folder.path, settings, args);
    tokens.set(server.url, server.token);
    return server;
  }

  /**
   * A page in a browser of its own, which is signed in if the server printed a token. Disposing of the page fails the
   * test if it logged anything but `expected`, or asked another site for anything.
   */
  async function open(url: string, { expected, ...options }: BrowserContextOptions & { expected?: RegExp } = {}) {
    const { origin } = new URL(url);
    const token = tokens.get(origin);
    const localStorage = token ? [{ name: 'imenhance.token /', value: token }] : [];
    const context = await browser.newContext({
      storageState: { cookies: [], origins: [{ origin, localStorage }] },
      viewport: { width: 1100, height: 700 },
      reducedMotion: 'reduce',
      ...options,
    });
    const page = await context.newPage();
    const faults: string[] = [];
    page.on(
      'console',
      (message) => expected?.test(message.text()) || faults.push(`${message.text()} ${message.location().url}`),
    );
    page.on('pageerror', (error) => faults.push(String(error.stack)));
    page.on('request', (request) => new URL(request.url()).origin === origin || faults.push(request.url()));
    await page.goto(url);
    return Object.assign(page, {
      async [Symbol.asyncDispose]() {
        await context.close();
        expect.soft(faults).toEqual([]);
      },
    });
  }

  return { folder, serve, open };
}

export function button(within: Page | Locator, name: string | RegExp) {
  return within.getByRole('button', { name, exact: true });
}

/** Checks the page with axe in both themes, and that nothing reaches past the screen's side. */
export async function expectAccessible(page: Page) {
  await page.evaluate(`globalThis.axe || (() => {${axe.source}})()`);
  for (const [colorScheme, options] of [
    ['light', {}],
    ['dark', { runOnly: ['color-contrast'] }],
  ] as const) {
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate((given) => globalThis.axe.run({ ...given, preload: false }), options);
    const found = violations.flatMap(({ id, nodes }) =>
      nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
    );
    expect(found).toEqual([]);
  }
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(page.viewportSize()!.width);
}

/** Waits while the page's timers run fast. The page needs `clock.install()` first. */
export function skipUntil(page: Page, what: string, probe: () => unknown) {
  return until(what, async () => (await probe()) || void (await page.clock.fastForward(500)));
}

/** Waits until the middle of the page's video has a grey level, give or take coding noise. */
export function untilLevel(page: Page, level: number, selector = 'video') {
  const middle = async () => (await pixelsOf(page, selector))?.cells[18 * 64 + 32] ?? NaN;
  return until(`the level ${level}`, async () => Math.abs((await middle()) - level) < 6);
}

/** The grey levels on the screen at these places of an element, each given in shares of its width and height. */
async function onScreen(element: Locator, ...places: [number, number][]) {
  const png = await element.page().screenshot({ clip: (await element.boundingBox())! });
  return element.page().evaluate(
    async ([base64, wanted]) => {
      const image = await createImageBitmap(new Blob([Uint8Array.from(atob(base64), (char) => char.charCodeAt(0))]));
      const context = new OffscreenCanvas(image.width, image.height).getContext('2d', { willReadFrequently: true })!;
      context.drawImage(image, 0, 0);
      return wanted.map(([x, y]) => context.getImageData(x * image.width, y * image.height, 1, 1).data[1]);
    },
    [png.toString('base64'), places] as const,
  );
}

/** Waits until the screen has each `[x, y, level]` within the first picture's frame. */
export async function untilOnScreen(page: Page, ...wanted: [number, number, number][]) {
  let levels: number[] = [];
  const frame = page.locator('.frame').first();
  await frame.waitFor();
  await until(`the levels ${wanted.join(' ')}`, async () => {
    levels = await onScreen(frame, ...wanted.map(([x, y]): [number, number] => [x, y]));
    return levels.every((level, index) => Math.abs(level - wanted[index][2]) < 8);
  }).catch((error) => Promise.reject(new Error(`${error.message}: saw ${levels}`)));
}
