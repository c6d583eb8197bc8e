import {
  chmodSync,
  existsSync,
  lstatSync,
  readdirSync,
  renameSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { descendants, freePort, launch } from '../support/processes.ts';
import { CLI } from '../support/server.ts';
import { until } from '../support/wait.ts';
import { brightness, folderWithClip, launchIn, lockedCamera, readConfig, serveIn, writeConfig } from './service.ts';

const names = (streams: { name: string }[]) => streams.map(({ name }) => name).join();
const gain = (factor: number) => [{ stage: 'gain', factor }];

test('edits apply live, disturb only what changed, and an invalid one changes nothing', async () => {
  using folder = await folderWithClip();
  const text = (...lines: string[]) => `\uFEFF${['version: 1', 'streams:', ...lines].join('\r\n')}\r\n`;
  const first = '  007: { source: clip.mp4, preset: none }';
  await using server = await serveIn(folder, { config: text(first, '  b: { source: whip, preset: none }') });
  expect(names(await server.get('/api/streams'))).toBe('007,b');
  const processes = descendants(server.pid);
  await server.json('PATCH', '/api/streams/007', { chain: gain(3) });

  const good = text(first, '  b: { source: whip, preset: classic }');
  writeConfig(folder, good);
  await server.waitFor('/api/streams/b', ({ preset }) => preset === 'classic');
  const state = async () => ({
    chains: (await server.get('/api/streams')).map(({ name, chain }) => [name, chain[0].factor]),
    processes: descendants(server.pid),
  });
  const running = {
    chains: [
      ['007', 3],
      ['b', undefined],
    ],
    processes,
  };
  expect(await state()).toEqual(running);

  writeFileSync(folder.file('notes.mp4'), 'no video');
  for (const [bad, message] of [
    [
      text('  b: { source: whip }', '  c:', '    source: demo', '    preset: nite'),
      ':6: streams.c.preset: unknown preset',
    ],
    [text('  b: { source: demo }', '  c: { source: notes.mp4 }'), ':4: streams.c: '],
    [text('  b: { source: whip, set: [lut.file=absent.cube] }'), ':3: streams.b: lut.file '],
    ['', ':1: version: '],
  ]) {
    writeFileSync(folder.file('imenhance.yaml'), bad);
    await server.waitFor('/api/session', ({ configError }) => configError?.includes(message));
    await until('the log', () => server.stderr.includes(message));
    expect(await state()).toEqual(running);
  }
  expect(String(await server.bytes('/metrics'))).toContain('imenhance_config_valid 0');
  expect(await server.refusal('POST', '/api/streams/007/save')).toMatch(/^409 nothing was saved/);
  expect(readConfig(folder)).toBe('');

  writeFileSync(folder.file('next'), text(first, '  c: { source: whip }'));
  renameSync(folder.file('next'), folder.file('imenhance.yaml'));
  await server.waitFor('/api/streams', (streams) => names(streams) === '007,c');
  await server.waitFor('/api/session', ({ configError }) => !configError);
  expect(descendants(server.pid).filter((pid) => processes.includes(pid))).toHaveLength(1);
});

test('saved settings survive a restart, keep comments, and write no secret', async () => {
  using folder = await folderWithClip();
  using camera = await lockedCamera();
  const env = { PASSWORD: 'hunter2 #/@' };
  const source = `source: http://me:\${PASSWORD}@${camera.host}/ # by the gate`;
  writeFileSync(
    folder.file('real.yaml'),
    `# Mine\nversion: 1\nstreams:\n  door:\n    ${source}\n    preset: none # for now\n`,
  );
  chmodSync(folder.file('real.yaml'), 0o600);
  symlinkSync('real.yaml', folder.file('imenhance.yaml'));
  {
    await using server = await serveIn(folder, { env, args: ['clip.mp4'] });
    await until('the login', () => camera.logins.includes(`me:${env.PASSWORD}`));
    const before = statSync(folder.file('real.yaml')).ino;
    await server.json('PUT', '/api/presets/bright', { chain: gain(3) });
    expect(statSync(folder.file('real.yaml')).ino).not.toBe(before);
    await server.json('PATCH', '/api/streams/door', { chain: gain(2.5) });
    await server.json('PATCH', '/api/streams/clip', { preset: 'bright' });
    await Promise.all([
      server.json('PUT', '/api/streams/phone', { source: 'whip', preset: 'classic' }),
      server.json('PUT', '/api/streams/locked', { source: `http://me:hunter2@${camera.host}/` }),
    ]);
    const processes = descendants(server.pid);
    await Promise.all(
      ['door', 'clip', 'phone', 'locked'].map((name) => server.json('POST', `/api/streams/${name}/save`)),
    );
    expect(descendants(server.pid)).toEqual(processes);
    expect(await server.status('PUT', '/api/presets/auto', { chain: [] })).toBe(409);
    expect(await server.refusal('DELETE', '/api/presets/bright')).toMatch(/^409 .*tuning.clip.preset/);
  }
  for (const kept of ['# Mine', source, '# for now']) expect(readConfig(folder)).toContain(kept);
  expect(readConfig(folder)).not.toContain('hunter2');
  expect(lstatSync(folder.file('imenhance.yaml')).isSymbolicLink()).toBe(true);
  expect(statSync(folder.file('real.yaml')).mode & 0o777).toBe(0o600);
  expect(readdirSync(folder.path).sort()).toEqual(['clip.mp4', 'imenhance.state', 'imenhance.yaml', 'real.yaml']);

  await using server = await serveIn(folder, { env, args: ['clip.mp4'] });
  expect(await server.get('/api/streams')).toMatchObject([
    { name: 'clip', preset: 'bright', chain: gain(3) },
    { name: 'door', chain: gain(2.5) },
    { name: 'locked', source: `http://${camera.host}` },
    { name: 'phone', preset: 'classic' },
  ]);
  expect(await server.status('DELETE', '/api/streams/phone?save=true')).toBe(204);
  expect(readConfig(folder)).not.toContain('phone');

  // `process` needs none of the cameras' variables.
  const args = [CLI, 'process', 'clip.mp4', '-o', 'out.png', '--start', '0', '--preset', 'bright', '--engine', 'cpu'];
  expect(await launch(process.execPath, args, { cwd: folder.path }).exited).toBe(0);
  expect(await brightness(folder.file('out.png'))).toBeGreaterThan(2 * (await brightness(folder.file('clip.mp4'))));
});

test('saving a new stream neither stops nor starts its publishing', async () => {
  using folder = await folderWithClip();
  const port = await freePort();
  const [own, common] = [`rtmp://127.0.0.1:${port}`, `rtsp://127.0.0.1:${port}`];
  await using server = await serveIn(folder, { args: ['a=whip', '--publish', `${common}/{name}`] });
  const targetsOnceSaved = async (name: string, entry: object) => {
    await server.json('PUT', `/api/streams/${name}`, { source: 'whip', ...entry });
    await server.json('POST', `/api/streams/${name}/save`);
    return (await server.get(`/api/streams/${name}`)).publishing.map(({ target }) => target);
  };
  expect(
    await Promise.all([targetsOnceSaved('keyed', { publish: `${own}/live/hunter2` }), targetsOnceSaved('private', {})]),
  ).toEqual([[own], []]);
  expect(readConfig(folder)).not.toContain('hunter2');
});

test('saving one more target keeps the variable in the one that the file has', async () => {
  using folder = await folderWithClip();
  const host = `rtsp://127.0.0.1:${await freePort()}`;
  const config = { streams: { a: { source: 'whip', publish: `${host}/\${KEY}` } } };
  await using server = await serveIn(folder, { config, env: { KEY: 'hunter2' } });
  await server.json('PUT', '/api/streams/a/publishing', { publish: [`${host}/new`, `${host}/hunter2`] });
  await server.json('POST', '/api/streams/a/save');
  expect(parse(readConfig(folder)).streams.a.publish).toEqual([`${host}/new`, config.streams.a.publish]);
});

test('a camera takes its settings from `tuning`, also when it is written into the file', async () => {
  using folder = await folderWithClip();
  using camera = await lockedCamera();
  const settings = { preset: 'bright', record: 'both' };
  const config = { presets: { bright: gain(3) }, tuning: { door: settings } };
  await using server = await serveIn(folder, { config, args: ['a=whip'], env: { PASSWORD: 'hunter2' } });
  await server.json('PUT', '/api/streams/door', { source: `http://me:hunter2@${camera.host}/` });
  expect(await server.refusal('DELETE', '/api/presets/bright')).toMatch(/^409 .*tuning.door.preset/);

  // What was saved is for a stream that is added, and overrides no later choice in one that is replaced.
  await server.json('PUT', '/api/streams/door/recording', { mode: 'off' });
  const put = async () => (await server.json('PUT', '/api/streams/door', { source: 'whip' })).recording.mode;
  expect(await put()).toBe('off');
  await server.call('DELETE', '/api/streams/door');
  expect(await put()).toBe('both');

  const source = `http://me:\${PASSWORD}@${camera.host}/`;
  writeConfig(folder, { ...parse(readConfig(folder)), streams: { door: { source } } });
  await until('the reload', () => server.stderr.includes('the config was reloaded'));
  expect(await server.get('/api/streams/door')).toMatchObject({ preset: 'bright', recording: { mode: 'both' } });

  await server.json('POST', '/api/streams/door/save');
  const { streams, tuning } = parse(readConfig(folder));
  expect({ streams, tuning }).toEqual({ streams: { door: { source, ...settings } }, tuning: {} });
});

test('a removed stream comes back with an edit to its entry, and not with one to its preset', async () => {
  using folder = await folderWithClip();
  const config = { streams: { a: { source: 'whip', preset: 'bright' } }, presets: { bright: gain(2) } };
  await using server = await serveIn(folder, { config });
  await server.call('DELETE', '/api/streams/a');
  await server.json('PUT', '/api/presets/bright', { chain: gain(3) });
  expect(await server.get('/api/streams')).toEqual([]);
  writeConfig(folder, { streams: { a: { source: 'whip', preset: 'classic' } } });
  await server.waitFor('/api/streams', (streams) => names(streams) === 'a');
});

test('the first save creates the file', async () => {
  using folder = await folderWithClip();
  await using server = await serveIn(folder, { args: ['a=whip'] });
  await server.json('PATCH', '/api/streams/a', { preset: 'classic' });
  expect(existsSync(folder.file('imenhance.yaml'))).toBe(false);
  await server.json('POST', '/api/streams/a/save');
  expect(readConfig(folder)).toContain('version: 1\ntuning:\n  a:\n    preset: classic\n');
});

test.each([
  [{ args: ['--config', 'absent.yaml'] }, /^error: cannot read .*absent.yaml: no such file/],
  [
    { config: 'version: 1\nstreams:\n  a:\n    source: me:hunter2@host/1' },
    /^error: .*yaml:4: streams.a.source: it is neither/,
  ],
  [{ args: ['ffmpeg:-i rtsp://me:hunter2@127.0.0.1/1'] }, /^error: every user of this machine could read the secret/],
])('%j stops the start with one line', async (options, message) => {
  using folder = await folderWithClip();
  await using server = launchIn(folder, options);
  expect(await server.exited).toBe(1);
  await until('the message', () => server.stderr.endsWith('\n'));
  expect(server.stderr).toMatch(message);
  expect(server.stderr).not.toContain('hunter2');
});
