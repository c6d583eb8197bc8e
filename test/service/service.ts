import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { WebSocket } from 'ws';
import { stringify } from 'yaml';
import { makeClip, QUICK_H264, dimPicture, TONE } from '../support/clips.ts';
import { launch, temporaryFolder } from '../support/processes.ts';
import { CLI } from '../support/server.ts';
import { until } from '../support/wait.ts';

export type Folder = ReturnType<typeof temporaryFolder>;
export type Running = Awaited<ReturnType<typeof serveIn>>;

export const bearer = (token: string) => ({ authorization: `Bearer ${token}` });

/** A folder with clip.mp4: 2 s of a dim 160x90 picture with sound, and a keyframe every half second. */
export async function folderWithClip() {
  const folder = temporaryFolder();
  await makeClip(folder.file('clip.mp4'), [...dimPicture('160x90', 10), ...TONE, '-t', '2', ...QUICK_H264, '-g', '5']);
  return folder;
}

export function writeConfig(folder: Folder, config: string | object) {
  writeFileSync(
    folder.file('imenhance.yaml'),
    typeof config === 'string' ? config : stringify({ version: 1, ...config }),
  );
}

export const readConfig = (folder: Folder) => readFileSync(folder.file('imenhance.yaml'), 'utf8');

interface Options {
  config?: string | object;
  args?: string[];
  env?: NodeJS.ProcessEnv;
  /** What `call` sends. Default: the token that the server prints. */
  token?: string;
  /** A command that runs the server's. */
  wrapper?: string[];
}

export function launchIn(folder: Folder, { config, args = [], env, wrapper = [] }: Options) {
  if (config) writeConfig(folder, config);
  const [program, ...rest] = [...wrapper, process.execPath, CLI, 'serve', '--port', '0', '--engine', 'cpu', ...args];
  return launch(program, rest, {
    cwd: folder.path,
    env: { ...process.env, IMENHANCE_TOKEN: '', TMPDIR: folder.path, ...env },
  });
}

/** Runs the built `imenhance serve` in a folder, and calls it over HTTP. */
export async function serveIn(folder: Folder, options: Options = {}) {
  const server = launchIn(folder, options);
  const [, url, printed] = await until('the server to start', () => {
    if (server.child.exitCode !== null) throw new Error(`the server exited: ${server.stderr}`);
    return /^open (\S+)\/(?:#token=(\S+))?\n/m.exec(server.stdout);
  });
  const token = options.token ?? printed;
  const authorized: Record<string, string> = token ? bearer(token) : {};
  const call = (method: string, path: string, body?: unknown, headers: Record<string, string> = {}) =>
    fetch(`${url}${path}`, {
      method,
      headers: { ...authorized, ...headers },
      body: typeof body === 'string' || body instanceof Buffer ? body : JSON.stringify(body),
    } as RequestInit);
  const json = async (method: string, path: string, body?: unknown) => {
    const response = await call(method, path, body);
    if (!response.ok) throw new Error(`${method} ${path}: ${await response.text()}`);
    return response.json();
  };
  const get = (path: string) => json('GET', path);
  return Object.assign(server, {
    url,
    token,
    /** What a request of your own must send. */
    headers: authorized,
    call,
    json,
    get,
    status: async (...args: Parameters<typeof call>) => statusOf(call(...args)),
    /** The status and the message, as in `400 source: is missing`. */
    async refusal(...args: Parameters<typeof call>) {
      const response = await call(...args);
      return `${response.status} ${(await response.json()).message}`;
    },
    bytes: async (path: string) => Buffer.from(await (await call('GET', path)).arrayBuffer()),
    /** Polls a JSON address, gently enough for the rate limit, until its answer passes. */
    waitFor: (path: string, test: (answer: Awaited<ReturnType<typeof get>>) => unknown) =>
      until(`${path} to satisfy ${test}`, async () => {
        const answer = await get(path);
        return test(answer) ? answer : undefined;
      }),
  });
}

export async function statusOf(call: Promise<Response>) {
  const response = await call;
  await response.body?.cancel();
  return response.status;
}

/** A request with headers that `fetch` would not send, such as Host. */
export async function rawRequest(url: string, headers: Record<string, string>, method = 'GET') {
  const sent = request(url, { method, headers, agent: false });
  sent.flushHeaders();
  const [response] = (await once(sent, 'response')) as [IncomingMessage];
  const body = await text(response);
  sent.destroy();
  return { status: response.statusCode, headers: response.headers, body };
}

/** Opens the control socket. `status` is 101, or that of the refusal. */
export async function openSocket(url: string, headers: Record<string, string> = {}) {
  const socket = new WebSocket(url.replace('http', 'ws'), { headers });
  const messages: string[] = [];
  socket.on('message', (data) => messages.push(String(data))).on('error', () => {});
  const status = await new Promise((resolve) => {
    socket.once('open', () => resolve(101)).once('unexpected-response', (_, { statusCode }) => resolve(statusCode));
  });
  return { socket, status, messages, [Symbol.dispose]: () => socket.terminate() };
}

export async function socketStatus(...args: Parameters<typeof openSocket>) {
  using opened = await openSocket(...args);
  return opened.status;
}

/** A camera that takes no password, and remembers those it was offered. */
export async function lockedCamera() {
  const logins: string[] = [];
  const server = createServer(({ headers }, response) => {
    logins.push(Buffer.from(headers.authorization?.slice('Basic '.length) ?? '', 'base64').toString());
    response.writeHead(401, { 'www-authenticate': 'Basic realm="camera"' }).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    logins,
    host: `127.0.0.1:${(server.address() as AddressInfo).port}`,
    [Symbol.dispose]: () => void server.close(),
  };
}

const run = promisify(execFile);

/** Decodes all of a video or picture with the system's FFmpeg. */
export async function inspect(path: string) {
  const entries = 'stream=codec_name,codec_type,width,height:frame=media_type,pts_time';
  const { stdout, stderr } = await run('ffprobe', ['-v', 'error', '-show_entries', entries, '-of', 'json', path]);
  const { streams, frames } = JSON.parse(stdout) as Record<string, Record<string, string>[]>;
  const times = frames.filter((frame) => frame.media_type === 'video').map((frame) => Number(frame.pts_time));
  const { width, height } = streams[0];
  return {
    errors: stderr,
    codecs: streams.map((stream) => stream.codec_name),
    width,
    height,
    frames: times.length,
    last: times.at(-1)!,
  };
}

/** The mean brightness of the first frame, 0 to 255. */
export async function brightness(media: string | Buffer) {
  const args = [
    '-v',
    'error',
    '-i',
    typeof media === 'string' ? media : '-',
    '-frames:v',
    '1',
    '-pix_fmt',
    'rgb24',
    '-f',
    'rawvideo',
    '-',
  ];
  const running = run('ffmpeg', args, { encoding: 'buffer', maxBuffer: 1 << 24 });
  running.child.stdin!.on('error', () => {}).end(typeof media === 'string' ? undefined : media);
  const { stdout } = await running;
  return stdout.reduce((sum, value) => sum + value, 0) / stdout.length;
}
