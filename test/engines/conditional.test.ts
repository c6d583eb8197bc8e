import { afterAll, afterEach, expect, test, vi } from 'vitest';
import { Pool } from '../../pipeline/engines/cpu/pool.ts';
import { createEngine } from '../../pipeline/library/create-engine.ts';
import { copyOf, enhanceAll, formatOf } from './frames.ts';
import { CHAIN, checkRemedies, clipOf, sceneOf, standIn } from './remedies.ts';

const engine = await createEngine({ engine: 'cpu', threads: 3 });
afterAll(() => engine.close());
afterEach(() => vi.restoreAllMocks());

const FORMAT = formatOf('yuv420', 27, 15);
const bytesOf = ({ planes }) => Buffer.concat(planes.map(({ data }) => data));

test('remedies that come and go are within a level', () => checkRemedies(engine, FORMAT));

test('frames that overlap, in several bands, give what one thread gives a frame at a time', async () => {
  using _ = standIn();
  await using single = await createEngine({ engine: 'cpu', threads: 1 });
  const scenes = clipOf(formatOf('yuv420', 512, 200), ['', 'a', 'l', 'al']);
  const frames = Array.from({ length: 60 }, (_, at) => ({ ...scenes[(at * at + (at >> 2)) % 4], time: at / 25 }));
  await using enhancer = engine.createEnhancer({ chain: CHAIN });
  const overlapped = await Promise.all(frames.map(async (frame) => copyOf(await enhancer.enhance(frame))));
  const expected = await enhanceAll(single, CHAIN, frames);
  expect(overlapped.findIndex((frame, at) => !bytesOf(frame).equals(bytesOf(expected[at])))).toBe(-1);
});

test('a remedy that is not needed changes nothing, runs no pass and has no code', async () => {
  using _ = standIn();
  await using own = await createEngine({ engine: 'cpu', threads: 1 });
  const assemble = vi.spyOn(Pool.prototype, 'assemble');
  const written = () => assemble.mock.calls.join('').length;
  const sweeps = ({ timings }) => timings.filter(({ step }) => step !== 'statistics').length;
  const [good, bad] = clipOf(formatOf('yuv420', 160, 90), ['', 'a']);
  await using enhancer = own.createEnhancer({ chain: CHAIN, profile: true });
  const idle = copyOf(await enhancer.enhance(good));
  const writtenIdle = written();
  const working = copyOf(await enhancer.enhance(bad));
  expect(written()).toBeGreaterThan(writtenIdle);
  expect(sweeps(working)).toBeGreaterThan(sweeps(idle));
  expect(idle.planes).toEqual((await enhanceAll(own, CHAIN.slice(2), [good]))[0].planes);
});

test('live frames go on while a remedy is compiled, and meet it at once when it is needed again', async () => {
  using _ = standIn();
  await using own = await createEngine({ engine: 'cpu', threads: 1 });
  const [good, bad] = clipOf(FORMAT, ['', 'al']);
  const [untreated] = await enhanceAll(engine, CHAIN.slice(2), [bad]);
  const [treated] = await enhanceAll(engine, CHAIN, [bad]);
  await using enhancer = own.createEnhancer({ chain: CHAIN, live: true });
  let time = 0;
  const show = async (frame) => copyOf(await enhancer.enhance({ ...frame, time: (time += 0.04) }));
  await show(good);

  const allowed = Promise.withResolvers<void>();
  const { assemble } = Pool.prototype;
  const held = vi.spyOn(Pool.prototype, 'assemble').mockImplementation(async function (source) {
    await allowed.promise;
    return assemble.call(this, source);
  });
  while (held.mock.calls.length === 0) await show(bad);
  let meanwhile = await show(bad);
  expect(sceneOf(meanwhile)).toBe('al');
  expect(meanwhile.planes).toEqual(untreated.planes);

  allowed.resolve();
  do meanwhile = await show(bad);
  while (bytesOf(meanwhile).equals(bytesOf(untreated)));
  expect(meanwhile.planes).toEqual(treated.planes);
  await show(good);
  await show(good);
  expect((await show(bad)).planes).toEqual(treated.planes);
  expect(held).toHaveBeenCalledOnce();
});

test('a frame whose code cannot be made fails with those behind it, and the enhancer still closes', async () => {
  using _ = standIn();
  await using own = await createEngine({ engine: 'cpu', threads: 1 });
  const [good, bad] = clipOf(FORMAT, ['', 'a']);
  await using enhancer = own.createEnhancer({ chain: CHAIN });
  (await enhancer.enhance(good)).release();
  vi.spyOn(Pool.prototype, 'assemble').mockRejectedValue(new Error('out of memory'));
  const results = await Promise.allSettled([bad, bad].map((frame) => enhancer.enhance(frame)));
  expect(results.map(({ reason }) => reason?.message)).toEqual(['out of memory', 'out of memory']);
});
