import { readdirSync, readFileSync, statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { descendants, freePort, temporaryFolder } from '../support/processes.ts';
import { until } from '../support/wait.ts';
import { folderWithClip, lockedCamera, readConfig, serveIn, writeConfig } from './service.ts';

const secretsIn = (folder) =>
  Object.values(JSON.parse(readFileSync(folder.file('imenhance.state/secrets.json'), 'utf8')).secrets);
const settingsOf = (streams) =>
  streams.map(({ name, source, chain, preset, basePreset, recording, publishing, unsaved }) => {
    return {
      name,
      source,
      chain,
      preset,
      basePreset,
      unsaved,
      record: recording.mode,
      targets: publishing.map(({ target }) => target),
    };
  });

test('logins, queries and keys outlast SIGKILL in the state folder, and go with their camera', async () => {
  using folder = temporaryFolder();
  using camera = await lockedCamera();
  const password = 'hunter2 #/@${HOME}';
  const source = `http://me:${password}@${camera.host}/video?channel=1`;
  const [plain, keyed] = [
    `rtsp://127.0.0.1:${await freePort()}/out`,
    `rtmp://127.0.0.1:${await freePort()}/live/hunter2`,
  ];
  let before;
  {
    await using server = await serveIn(folder);
    await server.call('DELETE', '/api/streams/demo?save=true');
    const entry = { source, preset: 'classic', set: ['gain.factor=3'], record: 'original', publish: [plain, keyed] };
    await server.json('PUT', '/api/streams/door', { ...entry, alwaysOn: true, stallSeconds: 9 });
    expect((await server.get('/api/streams/door')).unsaved).toContain('source');
    const { restarts } = await server
      .json('POST', '/api/streams/door/save')
      .then(() => server.get('/api/streams/door'));
    expect(restarts).toBe(0);
    before = settingsOf(await server.get('/api/streams'));
    expect(before).toMatchObject([{ name: 'door', unsaved: [] }]);
    expect(parse(readConfig(folder)).streams.door).toEqual({
      ...entry,
      source: expect.stringMatching(/^secret:door-/),
      publish: [plain, expect.stringMatching(/^secret:door-/)],
      alwaysOn: true,
      stallSeconds: 9,
    });
    expect(readConfig(folder) + server.stderr).not.toMatch(/hunter2|channel/);
    expect(statSync(folder.file('imenhance.state/secrets.json')).mode & 0o777).toBe(0o600);
  }
  camera.logins.length = 0;
  await using server = await serveIn(folder);
  expect(settingsOf(await server.get('/api/streams'))).toEqual(before);
  await until('the login', () => camera.logins.includes(`me:${password}`));

  const mended = `http://me:better@${camera.host}/`;
  await server.json('PATCH', '/api/streams/door?save=true', { source: mended });
  expect(secretsIn(folder)).toEqual([keyed, mended]);
  const reference = parse(readConfig(folder)).streams.door.source;
  expect(await server.refusal('PUT', '/api/streams/spy', { source: reference })).toMatch(/^400 a secret: reference/);
  expect(await server.status('DELETE', '/api/streams/door?save=true')).toBe(204);
  expect(secretsIn(folder)).toEqual([]);
});

test('a copied config without its secrets starts, says what is missing, and is mended', async () => {
  using folder = await folderWithClip();
  const door = { source: 'secret:door-0123abcd', preset: 'classic' };
  const config = { streams: { door, yard: { source: 'clip.mp4', publish: 'secret:yard-0123abcd' } }, mediaFolder: '.' };
  await using server = await serveIn(folder, { config });
  const error = expect.stringContaining('the state folder lacks');
  expect(await server.get('/api/streams')).toMatchObject([
    { state: 'offline', source: door.source, cause: { message: error } },
    { publishing: [{ state: 'failed', error }] },
  ]);
  expect(await server.status('POST', '/whip/door', 'v=0', { 'content-type': 'application/sdp' })).toBe(409);
  for (const name of ['door', 'yard']) await server.json('POST', `/api/streams/${name}/save`);
  expect(parse(readConfig(folder)).streams).toEqual(config.streams);

  await server.json('PATCH', '/api/streams/door?save=true', { source: 'clip.mp4' });
  expect(await server.waitFor('/api/streams/door', ({ state }) => state === 'idle')).toMatchObject({
    preset: 'classic',
  });
});

test('a rename takes along the entry, its comments, the tokens, the recordings and the unsaved tuning', async () => {
  using folder = await folderWithClip();
  const lines = (name) => [
    'version: 1',
    'token: admin',
    'tokens:',
    `  - { token: door, role: view, streams: [ ${name}, yard ] }`,
    'streams:',
    '  yard: { source: whip }',
    '  # By the gate',
    `  ${name}:`,
    '    source: ${CLIP}',
    '    preset: none # for now',
    '    record: original',
    '',
  ];
  await using server = await serveIn(folder, {
    config: lines('door').join('\n'),
    token: 'admin',
    env: { CLIP: 'clip.mp4' },
  });
  const [{ file }] = await server.waitFor('/api/recordings', (segments) => segments.length > 0);
  await server.json('PATCH', '/api/streams/door', { set: ['gain.factor=3'] });
  expect(await server.refusal('POST', '/api/streams/door/rename', { name: 'yard' })).toMatch(/^409 there is already/);
  expect(await server.status('POST', '/api/streams/door/rename', { name: '../up' })).toBe(400);

  const renamed = await server.json('POST', '/api/streams/door/rename', { name: 'gate' });
  expect(renamed).toMatchObject({ name: 'gate', chain: [{ factor: 3 }], unsaved: ['chain'] });
  expect(readConfig(folder)).toBe(lines('gate').join('\n'));
  expect(await server.status('GET', '/api/streams/door')).toBe(404);
  await server.waitFor('/api/streams/gate', ({ recording }) => recording.state === 'recording');
  expect(await server.status('GET', `/api/recordings/gate/${file}`)).toBe(200);
  expect(readdirSync(folder.file('recordings'))).not.toContain('door');
});

test('changes to streams of the command line last, until the command line itself changes', async () => {
  using folder = await folderWithClip();
  using camera = await lockedCamera();
  const args = [
    'gone=whip',
    `old=http://me:hunter2@${camera.host}/`,
    'moved=whip',
    'stopped=whip',
    '--record',
    'original',
  ];
  let before;
  {
    await using server = await serveIn(folder, { args: [...args, '--preset', 'classic', '--media-folder', '.'] });
    await server.call('DELETE', '/api/streams/gone?save=true');
    await server.json('POST', '/api/streams/old/rename', { name: 'new' });
    await server.json('PATCH', '/api/streams/moved?save=true', { source: 'clip.mp4' });
    await server.json('PUT', '/api/streams/stopped/recording?save=true', { mode: 'off' });
    await server.json('PATCH', '/api/streams/stopped?save=true', { set: ['gain.factor=3'] });
    before = settingsOf(await server.get('/api/streams'));
    expect(before).toMatchObject([
      { name: 'moved', source: expect.stringContaining('clip.mp4'), record: 'original', unsaved: [] },
      { name: 'new', preset: 'classic', record: 'original', unsaved: [] },
      { name: 'stopped', basePreset: 'classic', record: 'off', unsaved: [] },
    ]);
    expect(readConfig(folder)).not.toContain('hunter2');
  }
  {
    await using server = await serveIn(folder, { args: [...args, '--preset', 'classic'] });
    expect(settingsOf(await server.get('/api/streams'))).toEqual(before);
    expect(server.stderr).toContain('take \\"gone\\" out of');
    expect((await server.json('PUT', '/api/streams/stopped/recording', { mode: 'on' })).recording.mode).toBe(
      'original',
    );
  }
  await using server = await serveIn(folder, {
    args: ['gone=clip.mp4', 'moved=demo', 'stopped=whip', '--preset', 'none'],
  });
  expect(settingsOf(await server.get('/api/streams'))).toMatchObject([
    { name: 'gone' },
    { name: 'moved', source: 'demo' },
    { name: 'new' },
    { name: 'stopped', preset: 'none', record: 'off' },
  ]);
});

test('tuning is saved as its preset plus what differs, and gains when the preset does', async () => {
  using folder = temporaryFolder();
  const mine = [{ stage: 'gain', factor: 2 }, { stage: 'gamma' }];
  await using server = await serveIn(folder, {
    config: { presets: { mine }, streams: { a: { source: 'whip', preset: 'mine' } } },
  });
  const processes = descendants(server.pid);
  await server.json('PATCH', '/api/streams/a', { set: ['gamma.value=2'] });

  // A change that is saved by itself leaves the tuning unsaved.
  expect((await server.json('PUT', '/api/streams/a/recording?save=true', { mode: 'both' })).unsaved).toEqual(['chain']);
  expect(parse(readConfig(folder)).streams.a).toEqual({ source: 'whip', preset: 'mine', record: 'both' });
  await server.json('PUT', '/api/presets/mine', { chain: mine.with(0, { stage: 'gain', factor: 3 }) });
  expect(await server.get('/api/streams/a')).toMatchObject({
    chain: [{ factor: 3 }, { value: 2 }],
    unsaved: ['chain'],
  });

  await server.json('POST', '/api/streams/a/save');
  const saved = parse(readConfig(folder));
  expect(saved.streams.a).toMatchObject({ preset: 'mine', set: ['gamma.value=2'] });
  writeConfig(folder, { ...saved, presets: { mine: [{ stage: 'flip' }, ...mine] } });
  const { chain, unsaved } = await server.waitFor('/api/streams/a', (stream) => stream.chain.length === 3);
  expect({ chain, unsaved }).toMatchObject({ chain: [{ stage: 'flip' }, { factor: 2 }, { value: 2 }], unsaved: [] });
  expect(descendants(server.pid)).toEqual(processes);
});
