import * as fc from 'fast-check';
import { pino } from 'pino';
import { expect, test } from 'vitest';
import { Restream } from '../../server/streams/restream/restream.ts';
import { parseTarget } from '../../server/streams/restream/target.ts';

/** A restream between a 10 fps stream and a sender, on a clock that only `play` moves. */
function rig() {
  const [subscribers, sent, connections] = [{}, [], []];
  const state = { time: 0, keyWanted: true, closes: 0, answers: true };
  const stream = {
    status: { output: { width: 160, height: 90 } },
    subscribe({ kind }, subscriber) {
      subscribers[kind] = subscriber;
      return { requestKeyframe: () => (state.keyWanted = true), close() {} };
    },
  };
  const sender = {
    behind: 0,
    connect(announcement) {
      connections.push(announcement);
      return new Promise((resolve) => state.answers && resolve(undefined));
    },
    send: (chunk) => sent.push(chunk),
    close: async () => void (state.closes++, (sender.behind = 0)),
  };
  const log = pino({ enabled: false });
  const restream = new Restream(
    stream as never,
    'rtsp://host',
    () => sender as never,
    log,
    () => state.time,
  );
  async function play(seconds: number, sound = false) {
    for (let frame = 0; frame < 10 * seconds; frame++) {
      const chunk = { data: new Uint8Array(1), time: (state.time += 0.1), key: state.keyWanted };
      state.keyWanted = false;
      if (sound) subscribers['opus'].onData(chunk);
      subscribers['video'].onData(chunk);
      await Promise.resolve();
    }
    return sent.splice(0);
  }
  return { restream, sender, stream, state, connections, play };
}

test('a target starts on a keyframe and gets one about every 2 s', async () => {
  const sent = await rig().play(10);
  expect(sent[0].key).toBe(true);
  const times = sent.filter(({ key }) => key).map(({ time }) => time);
  expect(times).toHaveLength(5);
  for (const [i, time] of times.slice(1).entries()) expect(time - times[i]).toBeLessThan(2.25);
});

test('a slow target gets nothing more to queue, and goes on from a keyframe', async () => {
  const { restream, sender, connections, play } = rig();
  await play(1, true);
  sender.behind = 3;
  expect(await play(3, true)).toEqual([]);
  expect(restream.status).toMatchObject({ state: 'publishing', drops: 30 });
  sender.behind = 0;
  expect((await play(3, true))[0]).toMatchObject({ track: 'video', key: true });
  expect(connections).toHaveLength(1);
});

test('a target that is stuck, or never answers, is cut off and tried again', async () => {
  const { restream, sender, state, play } = rig();
  await play(1);
  state.answers = false;
  sender.behind = 11;
  await play(1);
  expect([restream.status.error, state.closes]).toEqual(['the server has stopped taking data', 1]);
  await play(13);
  expect([restream.status.error, state.closes]).toEqual(['the server does not answer', 2]);
  state.answers = true;
  await play(15);
  expect(restream.status).toMatchObject({ state: 'publishing', error: undefined });
});

test('new sound or a new size is announced on a new connection, and a pause in the sound is not', async () => {
  const { stream, connections, play } = rig();
  await play(1);
  await play(3, true);
  await play(6);
  stream.status.output = { width: 90, height: 160 };
  await play(3, true);
  expect(connections.map(({ width, sound }) => `${width} ${sound}`)).toEqual(['160 false', '160 true', '90 true']);
});

test('neither a label nor an error shows any part of a key', async () => {
  const forms = ['rtsp://me:K@host.test/a', 'rtmp://host.test/app/K', 'srt://host.test:1?streamid=K', 'ftp://K', 'K'];
  const middle = fc.string({ unit: fc.constantFrom(...'@:/?#%&= 1a.') });
  const shown = (url: string) => {
    try {
      return parseTarget(url, 'cam').label;
    } catch (error) {
      return (error as Error).message;
    }
  };
  await fc.assert(
    fc.property(fc.constantFrom(...forms, 'https://host.test/whip?key=K'), middle, (form, text) => {
      expect(shown(form.replace('K', () => `zq${text}zq`))).not.toContain('zq');
    }),
    { seed: 1, numRuns: 2000 },
  );
});
