import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { agesOf, DAY, extend, NO_HISTORY } from '../../server/recordings/clock-history.ts';
import { descendants, processStat } from '../support/processes.ts';
import { until } from '../support/wait.ts';
import { type Folder, folderWithClip, inspect, readConfig, serveIn } from './service.ts';

const cam = { source: 'clip.mp4', preset: 'none', record: 'original' };

/** A server whose clock, uptime and file system are what `become` last said. */
function oddSystem(folder: Folder, recording: object, streams: object = { cam }) {
  const become = (system: object) => {
    writeFileSync(folder.file('next.json'), JSON.stringify(system));
    renameSync(folder.file('next.json'), folder.file('system.json'));
  };
  become({});
  const preload = new URL('../support/odd-system.mjs', import.meta.url);
  const env = { ODD_SYSTEM: folder.file('system.json'), NODE_OPTIONS: `--import=${preload}` };
  const config = { streams, recording: { segmentSeconds: 1, ...recording } };
  return { become, serve: () => serveIn(folder, { config, env }) };
}

const files = (folder: Folder) =>
  existsSync(folder.file('recordings/cam')) ? readdirSync(folder.file('recordings/cam')) : [];

/** Waits for new segments, each of which runs the retention, and returns their names. */
async function more(folder: Folder, count = 3) {
  const [before, added] = [files(folder), new Set<string>()];
  await until(`${count} more segments`, () => {
    for (const name of files(folder)) if (!before.includes(name)) added.add(name);
    return added.size >= count;
  });
  return [...added];
}

function putSegment(folder: Folder, daysAgo: number) {
  const name = `${new Date(Date.now() - daysAgo * DAY).toISOString().replaceAll(':', '-')}_original.mp4`;
  mkdirSync(folder.file('recordings/cam'), { recursive: true });
  cpSync(folder.file('clip.mp4'), folder.file(`recordings/cam/${name}`));
  const time = new Date(Date.now() - daysAgo * DAY + 2000);
  utimesSync(folder.file(`recordings/cam/${name}`), time, time);
  return name;
}

async function kill(server) {
  const processes = [server.pid, ...descendants(server.pid)].reverse();
  for (const pid of processes) process.kill(pid, 'SIGKILL');
  await until('the processes to end', () => !processes.some(processStat));
}

describe.concurrent('a wrong clock', () => {
  test('a year ahead costs no footage, while running, after a kill or after a reboot; an honest pause does count', async () => {
    using folder = await folderWithClip();
    const [older, newer] = [putSegment(folder, 5), putSegment(folder, 1)];
    const system = oddSystem(folder, { keepDays: 7 });
    system.become({ uptimeSeconds: 3000 });
    await using first = await system.serve();
    const all = [older, newer, ...(await more(folder))];
    system.become({ uptimeSeconds: 3000, days: 365 });
    all.push(...(await more(folder)));
    expect(files(folder)).toEqual(expect.arrayContaining(all));
    expect(first.stderr).toContain('the clock has jumped');
    await kill(first);

    for (const next of [
      { uptimeSeconds: 3000, days: 730 },
      { uptimeSeconds: 2000, days: 1095 },
    ]) {
      system.become(next);
      await using server = await system.serve();
      all.push(...(await more(folder)));
      expect(files(folder)).toEqual(expect.arrayContaining(all));
      await kill(server);
    }

    // Switched off for three days, which take the oldest past seven.
    system.become({ uptimeSeconds: 0, days: 1098 });
    await using _ = await system.serve();
    await more(folder);
    expect(all.filter((name) => !files(folder).includes(name))).toEqual([older]);
  });

  test('a year behind makes room by deleting the oldest footage and not the newest, also after a kill', async () => {
    using folder = await folderWithClip();
    // The clip is two segments long.
    const system = oddSystem(folder, { keepGigabytes: (3.2 * statSync(folder.file('clip.mp4')).size) / 1e9 });
    await using first = await system.serve();
    const before = await more(folder, 4);
    system.become({ days: -365 });
    const after = await more(folder, 6);
    expect(files(folder)).not.toContain(before[0]);
    expect(files(folder)).toEqual(expect.arrayContaining(after.slice(-4)));
    await kill(first);

    system.become({ days: -730 });
    await using _ = await system.serve();
    const last = await more(folder, 4);
    expect(files(folder)).toEqual(expect.arrayContaining(last));
    expect(files(folder)).not.toContain(after[0]);
  });
});

test('whatever the clock does, no age is too great, and without a reboot each is right', async () => {
  const event = fc.record({
    hours: fc.integer({ min: 1, max: 100 }),
    years: fc.oneof(fc.constant(0), fc.integer({ min: -1, max: 1 })),
    stop: fc.constantFrom('none', 'restart', 'reboot'),
  });
  await fc.assert(
    fc.property(fc.array(event, { minLength: 1 }), (events) => {
      let [real, error, uptime] = [1.8e12, 0, 1e9];
      let history = extend(NO_HISTORY, { date: real, uptime }, true);
      const made = [];
      for (const { hours, years, stop } of events) {
        [real, error] = [real + hours * 3.6e6, error + years * 365 * DAY];
        uptime = stop === 'reboot' ? 60_000 : uptime + hours * 3.6e6;
        history = extend(history, { date: real + error, uptime }, stop !== 'none');
        made.push({ real: real + 30_000, date: real + error + 30_000 });
        [real, uptime] = [real + 60_000, uptime + 60_000];
        history = extend(history, { date: real + error, uptime });
      }
      const ages = agesOf(
        history,
        made.map(({ date }) => date),
        7 * DAY,
      );
      const exact = events.every(({ years, stop }) => years === 0 || stop === 'none');
      made.forEach((each, index) => {
        expect(ages[index]).toBeLessThanOrEqual(real - each.real);
        if (exact) expect(ages[index]).toBe(real - each.real);
      });
    }),
    { seed: 1, numRuns: 500 },
  );
});

test('footage outlasts a time switched off that is longer than the retention, and then expires', () => {
  const start = extend(NO_HISTORY, { date: 1.8e12, uptime: DAY }, true);
  const back = extend(start, { date: 1.8e12 + 20 * DAY, uptime: 0 }, true);
  const later = extend(back, { date: 1.8e12 + 28 * DAY, uptime: 8 * DAY });
  expect([back, later].map((history) => agesOf(history, [1.8e12], 7 * DAY)[0] / DAY)).toEqual([0, 8]);
  expect(agesOf(back, [1.8e12], 25 * DAY)).toEqual([20 * DAY]);
});

test('footage that was made after the history was last saved is the youngest of its span', () => {
  const right = extend(extend(NO_HISTORY, { date: 1.8e12, uptime: 0 }, true), { date: 1.8e12 + DAY, uptime: DAY });
  const behind = extend(right, { date: 1.7e12, uptime: DAY });
  const restarted = extend(behind, { date: 1.6e12, uptime: 0 }, true);
  expect(agesOf(restarted, [1.8e12, 1.7e12 + 300_000], 7 * DAY)).toEqual([DAY, 0]);
});

describe.concurrent('on other systems', () => {
  test("Windows' refusals cost no footage, and a file that is in use does not stop the retention", async () => {
    using folder = await folderWithClip();
    const [unused, inUse] = [9, 8, 1].map((days) => putSegment(folder, days));
    const system = oddSystem(folder, { keepDays: 7 });
    const faults = {
      rename: ['EBUSY', 'recordings'],
      utimes: ['EPERM', 'recordings'],
      stat: ['EPERM', 'recordings'],
      mkdir: ['EPERM', 'recordings$'],
    };
    system.become({ faults: { ...faults, rm: ['EBUSY', inUse] } });
    await using server = await system.serve();
    const made = (await more(folder, 4)).slice(0, -1);
    expect([unused, inUse].map((name) => files(folder).includes(name))).toEqual([false, true]);
    expect((await server.get('/api/streams/cam')).recording.state).toBe('recording');
    expect(await server.refusal('DELETE', `/api/recordings/cam/${inUse}`)).toMatch(/^409 .*busy/);

    system.become({ faults });
    await until('the next round', () => !files(folder).includes(inUse));
    await server.stop('SIGTERM');
    for (const name of made)
      expect(await inspect(folder.file(`recordings/cam/${name}`))).toMatchObject({ frames: 10, errors: '' });
  });

  test("free space on Docker Desktop's mounts is counted in the true size of a block", async () => {
    using folder = await folderWithClip();
    const system = oddSystem(folder, {});
    const disk = (bavail) => ({ statfs: { bsize: 1 << 20, frsize: 4096, blocks: 1e7, bavail } });
    system.become(disk(1e6));
    await using server = await system.serve();
    const { roomBytes, usedBytes } = await server.get('/api/retention');
    expect(roomBytes - usedBytes).toBe(4096e6 - 250e6);
    system.become(disk(1e4));
    await server.waitFor('/api/streams/cam', ({ recording }) => recording.error === 'the disk is full');
  });
});

test('a deleted folder is noticed, and the recording goes on in a new file', async () => {
  using folder = await folderWithClip();
  await using server = await serveIn(folder, { config: { streams: { cam } } });
  await server.waitFor('/api/streams/cam', ({ recording }) => recording.state === 'recording');
  const [old] = files(folder);
  rmSync(folder.file('recordings'), { recursive: true });
  await server.waitFor('/api/streams/cam', ({ recording }) => recording.state === 'waiting');
  await server.waitFor('/api/streams/cam', ({ recording }) => recording.state === 'recording');
  expect(await server.get('/api/recordings')).toMatchObject([{ active: true, file: expect.not.stringContaining(old) }]);
  expect(server.stderr).toContain('has been deleted or moved');

  rmSync(folder.file('recordings/cam'), { recursive: true });
  writeFileSync(folder.file('recordings/cam'), '');
  await server.waitFor('/api/streams/cam', ({ recording }) => recording.state === 'failed');
});

test('a retention is saved in the config file, and the forecast goes by the footage that there is', async () => {
  using folder = await folderWithClip();
  for (let count = 1; count <= 12; count++) putSegment(folder, count / 100);
  await using server = await serveIn(folder, { config: { streams: { cam: { ...cam, source: 'whip' } } } });
  const { length } = readFileSync(folder.file('clip.mp4'));
  const { bytesADay, ...rest } = await server.get('/api/retention');
  expect(rest).toMatchObject({ chosen: false, usedBytes: 12 * length });
  expect(bytesADay / (43_200 * length)).toBeCloseTo(1, 2);
  expect(await server.refusal('PUT', '/api/retention', { keepDays: 0 })).toMatch(/^400 keepDays/);
  expect(await server.json('PUT', '/api/retention', { keepDays: 3 })).toMatchObject({ keepDays: 3, chosen: true });
  expect(readConfig(folder)).toContain('keepDays: 3');
  expect(await server.json('PUT', '/api/retention', {})).toMatchObject({ chosen: true });
  expect(readConfig(folder)).not.toContain('keepDays');
});
