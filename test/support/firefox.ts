import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { WebSocket } from 'ws';
import { freePort, launch, temporaryFolder } from './processes.ts';
import { until } from './wait.ts';

/** One tab of headless Firefox, driven over WebDriver BiDi. Playwright drives only its own patched build. */
export async function launchFirefox(preferences: Record<string, unknown> = {}) {
  const profile = temporaryFolder();
  const all = { 'media.autoplay.default': 0, 'media.gmp-manager.updateEnabled': false, ...preferences };
  const lines = Object.entries(all).map((pair) => `user_pref(${JSON.stringify(pair).slice(1, -1)});`);
  writeFileSync(profile.file('user.js'), lines.join('\n'));
  const args = [
    '--headless',
    '--no-remote',
    '--profile',
    profile.path,
    '--remote-debugging-port',
    String(await freePort()),
  ];
  const firefox = launch('firefox-esr', args, { env: { ...process.env, HOME: profile.path } });
  const [url] = await until('Firefox to start', () => /ws:\/\/\S+/.exec(firefox.stderr));
  const socket = new WebSocket(`${url}/session`);
  await once(socket, 'open');

  const replies = new Map();
  socket.on('error', () => {});
  socket.on('message', (data) => {
    const reply = JSON.parse(String(data));
    replies.get(reply.id)?.(reply);
  });
  async function send(method: string, params: object) {
    const id = replies.size;
    const replied = new Promise((resolve) => replies.set(id, resolve));
    socket.send(JSON.stringify({ id, method, params }));
    const { result, message } = (await replied) as { result?: Record<string, never>; message?: string };
    if (!result || result.exceptionDetails) throw new Error(message ?? result!.exceptionDetails['text']);
    return result;
  }

  await send('session.new', { capabilities: {} });
  const { context } = await send('browsingContext.create', { type: 'tab' });
  return {
    goto: (page: string) => send('browsingContext.navigate', { context, url: page, wait: 'complete' }),
    /** The value must survive JSON. */
    async evaluate(source: string) {
      const expression = `Promise.resolve(eval(${JSON.stringify(source)})).then(JSON.stringify)`;
      const { result } = await send('script.evaluate', { expression, target: { context }, awaitPromise: true });
      return result['value'] && JSON.parse(result['value']);
    },
    async [Symbol.asyncDispose]() {
      socket.terminate();
      await firefox.stop();
      profile.remove();
    },
  };
}
