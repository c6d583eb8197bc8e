import { readFileSync } from 'node:fs';
import { type Pixels, readPixels } from './browser.ts';
import { until } from './wait.ts';

/** A page of Chromium or of Firefox. */
interface Tab {
  goto(url: string): Promise<unknown>;
  evaluate(expression: string): Promise<unknown>;
}

/** Loads player.js into a tab on the server's origin, and returns its methods. */
export async function openPeers(tab: Tab, blankPage: string) {
  await tab.goto(blankPage);
  await tab.evaluate(`${readFileSync(new URL('player.js', import.meta.url), 'utf8')}; 0`);
  const call = (method: string, ...args: unknown[]) => tab.evaluate(`peers.${method}(...${JSON.stringify(args)})`);
  const stats = (id: string) => call('stats', id) as Promise<Record<string, never>>;
  return {
    stats,
    play: (id: string, url: string, options = {}) => call('play', id, url, options),
    publish: (id: string, url: string, options = {}) => call('publish', id, url, options),
    close: (id: string, polite = true) => call('close', id, polite),
    frames: (id: string) => call('frames', id) as Promise<{ at: number; width: number; delay?: number }[]>,
    pixels: (id: string) => tab.evaluate(`(${readPixels})('#${id}')`) as Promise<Pixels | undefined>,
    /** Waits until this many more frames have been decoded. */
    async decodes(id: string, frames = 10) {
      const decoded = async () => (await stats(id)).video['framesDecoded'] ?? 0;
      const target = (await decoded()) + frames;
      await until(`${id} to decode ${frames} frames`, async () => (await decoded()) >= target);
      return stats(id);
    },
  };
}
