import { execFileSync } from 'node:child_process';
import {
  appendFileSync,
  chmodSync,
  chownSync,
  existsSync,
  readdirSync,
  readFileSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { ConfigFile } from '../../server/config/config-file.ts';
import { descendants, temporaryFolder } from '../support/processes.ts';
import { until } from '../support/wait.ts';
import { type Folder, folderWithClip, launchIn, readConfig, type Running, serveIn, writeConfig } from './service.ts';

const OUTSIDE = [{ stage: 'crop', x: 5000 }];
const config = {
  mediaFolder: '.',
  presets: { mine: [{ stage: 'gain', factor: 2 }] },
  streams: { cam: { source: 'clip.mp4', preset: 'mine', alwaysOn: true }, spare: { source: 'whip', preset: 'mine' } },
};
let folder: Folder;
let server: Running;

beforeAll(async () => {
  folder = await folderWithClip();
  server = await serveIn(folder, { config });
  await server.waitFor('/api/streams/cam', ({ frames }) => frames > 0);
});
afterAll(async () => {
  await server.stop();
  folder.remove();
});

async function everything() {
  const streams = (await server.get('/api/streams')).map(({ name, chain, recording }) => [name, chain, recording.mode]);
  const secrets = folder.file('imenhance.state/secrets.json');
  return {
    streams,
    presets: await server.get('/api/presets'),
    file: readConfig(folder),
    processes: descendants(server.pid),
    secrets: existsSync(secrets) ? JSON.parse(readFileSync(secrets, 'utf8')).secrets : {},
  };
}

test('a preset that one live picture refuses is neither written nor applied to another stream', async () => {
  const before = await everything();
  expect(await server.refusal('PUT', '/api/presets/mine', { chain: OUTSIDE })).toMatch(
    /^409 nothing was saved.* outside/,
  );
  expect(await server.refusal('PATCH', '/api/streams/cam?save=true', { chain: OUTSIDE })).toMatch(/^400 .* outside/);
  expect(await server.refusal('PUT', '/api/streams/new?save=true', { source: 'imenhance.yaml' })).toMatch(
    /^400 .*not a video/,
  );
  expect(await everything()).toEqual(before);
});

test('a stream that nobody has watched yet refuses a crop outside its picture too', async () => {
  await server.json('PUT', '/api/streams/idle', { source: 'clip.mp4', preset: 'none' });
  onTestFinished(async () => void (await server.call('DELETE', '/api/streams/idle')));
  await server.waitFor('/api/streams/idle', ({ state }) => state === 'idle');
  expect(await server.refusal('PATCH', '/api/streams/idle?save=true', { chain: OUTSIDE })).toMatch(/^400 .* outside/);
});

test('an edit that is not applied removes, adds and changes nothing', async () => {
  const before = await everything();
  writeConfig(folder, {
    ...config,
    streams: { cam: { ...config.streams.cam, chain: OUTSIDE }, added: { source: 'whip' } },
  });
  await server.waitFor('/api/session', ({ configError }) => configError?.includes('outside'));
  expect({ ...(await everything()), file: before.file }).toEqual(before);
  writeConfig(folder, before.file);
  await server.waitFor('/api/session', ({ configError }) => !configError);
});

test('a read-only file is left alone, and so are the streams and the secrets', async () => {
  const before = await everything();
  chmodSync(folder.file('imenhance.yaml'), 0o444);
  onTestFinished(() => chmodSync(folder.file('imenhance.yaml'), 0o644));
  const refused = /^409 nothing was saved: cannot write .*: it is read-only$/;
  expect(await server.refusal('PUT', '/api/streams/new?save=true', { source: 'rtsp://a:b@127.0.0.1:1/' })).toMatch(
    refused,
  );
  expect(await server.refusal('DELETE', '/api/streams/spare?save=true')).toMatch(refused);
  expect(await server.refusal('POST', '/api/streams/spare/rename', { name: 'other' })).toMatch(refused);
  expect(await server.refusal('PUT', '/api/presets/mine', { chain: [] })).toMatch(refused);
  expect(await everything()).toEqual(before);
});

test('a preset in use is replaced only on request', async () => {
  expect(await server.refusal('PUT', '/api/presets/mine?overwrite=false', { chain: [] })).toMatch(
    /^412 there is already/,
  );
  expect(parse(readConfig(folder)).presets).toEqual(config.presets);
});

test('edits made just before a save, and while it is being checked, stay', async () => {
  writeConfig(folder, { ...config, streams: { ...config.streams, spare: { source: 'whip', preset: 'classic' } } });
  const processes = descendants(server.pid).length;
  await server.json('POST', '/api/streams/spare/save');
  expect(parse(readConfig(folder)).streams.spare.preset).toBe('classic');

  // The save waits for the new stream's process, which is held until the edit is made.
  const known = descendants(server.pid);
  const saving = server.json('PUT', '/api/streams/new?save=true', { source: 'whip' });
  const child = await until('the new process', () => descendants(server.pid).find((pid) => !known.includes(pid)));
  process.kill(child, 'SIGSTOP');
  appendFileSync(folder.file('imenhance.yaml'), 'limits: { viewers: 7 }\n');
  process.kill(child, 'SIGCONT');
  await saving;
  expect(parse(readConfig(folder))).toMatchObject({ limits: { viewers: 7 }, streams: { new: { source: 'whip' } } });
  expect(descendants(server.pid)).toHaveLength(processes + 1);
});

test('a save starts again if the file changes under it, and gives up if that goes on', async () => {
  using own = temporaryFolder();
  writeConfig(own, {});
  const file = await ConfigFile.open(own.file('imenhance.yaml'));
  const saveAmid = (edits: number) =>
    file.save(
      async () => {},
      () => [[['port'], 9000 + edits]],
      (_, write) => (edits-- > 0 && appendFileSync(file.path, '# mine\n'), write()),
    );
  await saveAmid(1);
  expect(readConfig(own)).toMatch(/port: 9000\s+# mine/);
  await expect(saveAmid(9)).rejects.toThrow('keeps changing');
  expect(readConfig(own).match(/# mine/g)).toHaveLength(4);
  expect(readdirSync(own.path)).toEqual(['imenhance.yaml']);
});

/** Only root can give a file to another user, and in a user namespace not even root. */
function canChown() {
  using own = temporaryFolder();
  try {
    chownSync(own.path, 4321, 4321);
    return true;
  } catch {
    return false;
  }
}

test.runIf(canChown())("a save keeps the file's owner and mode, also when another user makes it", async () => {
  const path = folder.file('imenhance.yaml');
  const owner = () => (({ uid, gid, mode }) => [uid, gid, mode & 0o777])(statSync(path));
  chownSync(path, 4321, 4322);
  chmodSync(path, 0o666);
  await server.json('PUT', '/api/presets/other', { chain: [] });
  expect(owner()).toEqual([4321, 4322, 0o666]);

  chmodSync(folder.path, 0o777);
  const script = `
    const { replaceFile } = await import(${JSON.stringify(import.meta.resolve('../../server/config/replace-file.ts'))});
    process.setuid(4323);
    await replaceFile(process.argv[1], 'version: 1\\n', process.argv[2]);`;
  execFileSync(process.execPath, ['--input-type=module', '-e', script, path, readConfig(folder)]);
  expect([readConfig(folder), ...owner()]).toEqual(['version: 1\n', 4321, 4322, 0o666]);
  expect(readdirSync(folder.path).filter((name) => name.endsWith('.tmp'))).toEqual([]);
});

test('a config file that is too large, or endless, is refused unread', async () => {
  writeFileSync(folder.file('imenhance.yaml'), `version: 1\n${'# filler\n'.repeat(60_000)}`);
  await server.waitFor('/api/session', ({ configError }) => configError?.includes('may have 512 KiB'));
  await using endless = launchIn(folder, { args: ['--config', '/dev/zero'] });
  expect(await endless.exited).toBe(1);
  await until('the reason', () => endless.stderr.includes('/dev/zero is too large'));
});
