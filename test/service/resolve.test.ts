import * as fc from 'fast-check';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { resolveChain } from '../../pipeline/chain/presets.ts';
import { resolve, runtimeLayer } from '../../server/config/resolve.ts';
import { RECORD_MODES } from '../../server/streams/spec.ts';
import { temporaryFolder } from '../support/processes.ts';
import { readConfig, serveIn } from './service.ts';

const RUNS = { seed: 1, numRuns: 150 };
const maybe = (fields, requiredKeys: string[] = []) => fc.record(fields, { requiredKeys, noNullPrototype: true });
const named = (names: string[], value) => maybe(Object.fromEntries(names.map((name) => [name, value])));
const gain = (factor: number) => resolveChain({ preset: 'none', set: [`gain.factor=${factor}`] });

const tuned = {
  preset: fc.constantFrom('none', 'classic', 'own'),
  set: fc.constantFrom(['gain.factor=2'], ['blur.radius=2']),
  record: fc.constantFrom(...RECORD_MODES),
};
const options = { ...tuned, alwaysOn: fc.boolean(), publish: fc.constantFrom([], 'rtsp://127.0.0.1/{name}') };
const entry = maybe({ ...options, source: fc.constantFrom('demo', 'whip', 'clip.mp4') }, ['source']);
const files = fc.record({
  folder: fc.constant('/config'),
  commandLine: fc.constant({}),
  streams: named(['a', 'b', 'constructor'], entry),
  tuning: named(['a', 'c', 'd'], maybe(tuned)),
  presets: fc.constantFrom({ own: gain(2) }, { own: gain(3) }),
});
const flags = fc.record({ streams: named(['c'], entry), defaults: maybe(options) });
/** Streams as the API might have left them, with any of the file's presets. */
const running = (file, streams) => resolve({ ...file, streams, tuning: {} }, {});
const anyStreams = named(['a', 'b', 'c', 'd'], entry);

test('a field comes from the entry, or else the defaults, or else the tuning', async () => {
  await fc.assert(
    fc.property(files, flags, (file, given) => {
      const before = structuredClone([file, given]);
      const specs = resolve(file, given);
      expect([...specs.keys()].sort()).toEqual(Object.keys({ ...file.streams, ...given.streams }).sort());
      for (const [name, spec] of specs) {
        const own = name === 'c' ? [given.streams.c] : [file.streams[name], given.defaults];
        const layers = [...own, Object.hasOwn(file.tuning, name) ? file.tuning[name] : {}];
        const first = (key) => layers.find((layer) => layer[key] !== undefined)?.[key];
        expect(spec).toMatchObject({ record: first('record') ?? 'off', alwaysOn: first('alwaysOn') });
        expect(spec.publish).toEqual([first('publish') ?? []].flat());
        const choice = layers.find(({ preset, set }) => preset ?? set);
        expect(spec.chain).toEqual(resolveChain(choice, file.presets));
      }
      expect([file, given]).toEqual(before);
    }),
    RUNS,
  );
});

test('the runtime layer gives back the running streams, whatever is declared', async () => {
  await fc.assert(
    fc.property(files, flags, anyStreams, (file, given, streams) => {
      const wanted = running(file, streams);
      expect(resolve(file, given, runtimeLayer(resolve(file, given), wanted))).toEqual(wanted);
    }),
    RUNS,
  );
});

test('with nothing changed while running, an edit gives what a restart would', async () => {
  await fc.assert(
    fc.property(files, files, flags, (before, after, given) => {
      const [declared, edited] = [resolve(before, given), resolve(after, given)];
      expect(resolve(after, given, runtimeLayer(declared, declared, edited))).toEqual(edited);
    }),
    RUNS,
  );
});

test('an edit replaces the fields that it touches, and what the API changed in the others stays', async () => {
  await fc.assert(
    fc.property(files, files, flags, anyStreams, (before, after, given, streams) => {
      const [declared, edited, wanted] = [resolve(before, given), resolve(after, given), running(before, streams)];
      for (const [name, spec] of resolve(after, given, runtimeLayer(declared, wanted, edited))) {
        if (!declared.has(name) || !wanted.has(name)) continue;
        for (const key of ['source', 'record', 'alwaysOn', 'publish']) {
          const [was, is, live] = [declared, edited, wanted].map((specs) => specs.get(name)![key]);
          expect(spec[key]).toEqual(JSON.stringify(was) === JSON.stringify(is) ? live : is);
        }
      }
    }),
    RUNS,
  );
});

test('a stream that the API gave a preset follows it, and keeps the chain when the preset goes', () => {
  const file = { folder: '.', streams: { a: { source: 'demo' } }, tuning: {}, commandLine: {} };
  const runtime = new Map([['a', { preset: 'own', chain: gain(2) }]]);
  const a = (presets) => resolve({ ...file, presets }, {}, runtime).get('a');
  expect(a({ own: gain(3) })).toMatchObject({ preset: 'own', chain: gain(3) });
  expect(a({})).toMatchObject({ preset: undefined, chain: gain(2) });
});

test('a file of format 1, as the first release saved it, opens whole', async () => {
  const config = readFileSync(new URL('../fixtures/config-format-1.yaml', import.meta.url), 'utf8');
  const { presets, tuning } = parse(config);
  using folder = temporaryFolder();
  await using server = await serveIn(folder, { config, args: ['phone=whip', 'door=whip'] });
  expect(await server.get('/api/streams')).toMatchObject([
    { name: 'door', preset: 'night', recording: { mode: 'both' } },
    { name: 'phone', chain: tuning.phone.chain, recording: { mode: 'original' } },
    { name: 'yard', preset: 'foggy', chain: presets.foggy, publishing: [{ target: 'rtsp://127.0.0.1:1' }] },
  ]);
  expect((await server.get('/api/presets')).at(-1)).toMatchObject({ name: 'foggy', chain: presets.foggy });
  expect(readConfig(folder)).toBe(config);
});
