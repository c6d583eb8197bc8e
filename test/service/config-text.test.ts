import * as fc from 'fast-check';
import { fileURLToPath } from 'node:url';
import { afterEach, expect, test, vi } from 'vitest';
import { parse } from 'yaml';
import { ConfigFile } from '../../server/config/config-file.ts';
import { ConfigText } from '../../server/config/config-text.ts';
import { type Edit, editYaml } from '../../server/config/edit-yaml.ts';
import { literal } from '../../server/config/save-stream.ts';
import { configJsonSchema, configSchema } from '../../server/config/schema.ts';
import { placesIn, specOf } from '../../server/config/stream-entry.ts';

const read = (text: string) => new ConfigText('c.yaml', text).parse(configSchema);
const edit = (text: string, ...edits: Edit[]) => editYaml(new ConfigText('c.yaml', text), edits);
const EXAMPLE = fileURLToPath(new URL('../../imenhance.example.yaml', import.meta.url));

afterEach(() => vi.unstubAllEnvs());

test('the example loads, also with its commented settings switched on', async () => {
  for (const name of ['FRONT_DOOR_PASSWORD', 'IMENHANCE_TOKEN', 'DASHBOARD_TOKEN']) vi.stubEnv(name, 'p#1');
  const { initial } = await ConfigFile.open(EXAMPLE);
  const specs = Object.values(initial.streams).map((entry) => specOf(entry, initial.presets, placesIn('.')));
  expect(specs.map(({ source }) => source.kind)).toEqual(['network', 'network', 'whip']);
  expect(specs[1].chain).toContainEqual(expect.objectContaining({ stage: 'unsharp', amount: 0.8 }));

  const { text } = await ConfigText.read(EXAMPLE);
  const all = read(text.replaceAll(/^( *)# ( +[-\w]|[a-z]\w+:)/gm, '$1$2'));
  expect(all).toMatchObject({ recording: { keepDays: 14 }, tokens: [{ role: 'view' }], webrtc: { port: 8080 } });
});

test('imenhance.schema.json is current (`npm test -- config-text -u` rewrites it)', async () => {
  await expect(`${JSON.stringify(configJsonSchema(), null, 2)}\n`).toMatchFileSnapshot('../../imenhance.schema.json');
});

test('values keep the type that their field has, whatever YAML guesses', () => {
  vi.stubEnv('PORT', '9000').stubEnv('EMPTY', '');
  const config = read(`version: "1"
port: \${PORT}
token: 0123e4
host: \${EMPTY:-::1}
tokens: [{ token: 1.50, role: view, streams: [007, true] }]
presets:
  1: []
recording:
streams:
  007: { source: "$\${HOME}", alwaysOn: Yes, record: off, preset: 1 }
  2: { source: 2024 }
`);
  expect(config).toMatchObject({
    port: 9000,
    token: '0123e4',
    host: '::1',
    tokens: [{ token: '1.50', streams: ['007', 'true'] }],
  });
  expect(config.streams).toEqual({
    '007': { source: '${HOME}', alwaysOn: true, record: 'off', preset: '1' },
    2: { source: '2024' },
  });
});

test('text pasted from a web page, with no-break spaces, reads like any other', () => {
  const text = 'version: 1\nstreams:\n  a:\n    source: demo\n    set:\n      - gain.factor=3\n';
  expect(read(text.replaceAll(' ', '\u00A0'))).toEqual(read(text));
});

test.each([
  ['', '1: version: must be given, as "version: 1"'],
  ['version: 2\nfuture: 1', '1: version: is newer than this release'],
  ['version: 1\nstreams:\n  a:\n    sorce: hunter2', '4: streams.a.sorce: is not a known field; there are source, '],
  ['version: 1\nstreams:\n  a:\n  b: {source: demo}', '3: streams.a: must be a set of named fields'],
  ['version: 1\nstreams:\n  a:\n    preset: auto', '3: streams.a.source: is missing'],
  ['version: 1\nstreams:\n  a/b: {source: demo}', '3: streams.***: the name must be 1 to 64 letters'],
  ['version: 1\nstreams:\n  a: {source: rtsp://u:x,hunter2@h/s}', '3: streams.a.***: is not a known field'],
  ['version: 1\npresets:\n  p:\n    - stage: gain\n      factor: -1', '5: presets.p[0].factor: must be a number from'],
  ['version: 1\npresets:\n  p:\n    - stage: glow', '4: presets.p[0].stage: must be one of'],
  ['version: 1\npresets:\n  auto: []', '3: presets.auto: the name is the name of a built-in preset'],
  ['version: 1\n\ntoken: ${NOT_SET_ANYWHERE}', '3: token: the environment variable NOT_SET_ANYWHERE is not set'],
  ['version: 1\nport: hunter2', '2: port: must be a number'],
  ['version: 1\ntoken: !hunter2', '2: '],
  ['version: 1\ntoken: *hunter2', '2: quote a value that starts with *'],
  ['version: 1\ntoken: "a" hunter2', '2: '],
  ['version: 1\ntoken: |hunter2', '2: '],
  ['version: 1\nport: 1\nport: 2', '3: Map keys must be unique'],
  ['version: 1\nstreams:\n\ta: 1', '3: Tabs are not allowed'],
  ['version: 1\nstreams: &s\n  a: *s', '3: streams.a: it contains itself'],
])('%j is refused by line and field, without its values', (text, message) => {
  expect(() => read(text)).toThrow(`c.yaml:${message}`);
  expect(() => read(text)).not.toThrow('hunter2');
});

test('any value of a variable arrives as it is', async () => {
  await fc.assert(
    fc.property(fc.string({ minLength: 1, unit: 'grapheme' }), (value) => {
      vi.stubEnv('VALUE', value);
      expect(read('version: 1\nstreams:\n  a:\n    source: ${VALUE}').streams).toEqual({ a: { source: value } });
    }),
    { seed: 7 },
  );
});

const COMMENTED = `# 1
version: 1 # 2
streams:
  # 3
  007: &camera # 4
    source: rtsp://u:\${SECRET}@host/a # 5
    # 6
    preset: night # 7
    chain:
      # 8
      - stage: gain # 9
        factor: 2.0 # 10
      - { stage: blur } # 11
  b: # 12
    <<: *camera
    source: demo
  c: *camera # 13
presets: # 14
# 15
`;

test('edits keep every comment and variable, and change nothing but their own field', async () => {
  const step = fc.record(
    { stage: fc.constantFrom('gain', 'blur', 'lut'), factor: fc.nat(9), file: fc.string() },
    { requiredKeys: ['stage'] },
  );
  const stream = fc.constantFrom('007', 'b', 'c', 'new');
  const edits = fc.oneof(
    fc
      .tuple(stream, fc.option(fc.array(step, { maxLength: 3 }), { nil: undefined }))
      .map(([name, chain]) => [['streams', name, 'chain'], chain]),
    fc
      .tuple(stream, fc.constantFrom('auto', '1', undefined))
      .map(([name, preset]) => [['streams', name, 'preset'], preset]),
    stream.map((name) => [['streams', name]]),
    fc.array(step, { maxLength: 2 }).map((chain) => [['presets', 'p'], chain]),
  ) as fc.Arbitrary<Edit>;
  const data = (text: string) =>
    JSON.parse(JSON.stringify(parse(text, { merge: true, stringKeys: true }), (_, value) => value ?? undefined));
  await fc.assert(
    fc.property(fc.array(edits, { maxLength: 4 }), (list) => {
      const expected = data(COMMENTED);
      for (const [path, value] of list) {
        const parent = path
          .slice(0, -1)
          .reduce((each, key) => each?.[key] ?? (value === undefined ? undefined : (each[key] = {})), expected);
        if (parent) parent[path.at(-1)!] = value;
      }
      const text = list.reduce((each, next) => edit(each, next), COMMENTED);
      expect(data(text)).toEqual(expected);
      for (let comment = 1; comment <= 15; comment++) expect(text).toMatch(new RegExp(`# ${comment}$`, 'm'));
    }),
    { seed: 7, numRuns: 100 },
  );
});

test('a changed value keeps its comment beside it, and the file its line endings and mark', () => {
  const text = edit(`\uFEFF${COMMENTED.replaceAll('\n', '\r\n')}`, [
    ['streams', '007', 'chain'],
    [{ stage: 'gain', factor: 3 }],
  ]);
  expect(text).toMatch(/^\uFEFF# 1\r\n/);
  expect(text).toContain('factor: 3 # 10\r\n');
  expect(text).not.toMatch(/[^\r]\n/);
});

test('saved text is never read back as a variable', async () => {
  await fc.assert(
    fc.property(fc.array(fc.constantFrom('$', '{', '}', 'PATH', ':-', '${PATH}'), { minLength: 1 }), (parts) => {
      const source = parts.join('');
      expect(read(edit('version: 1', [['streams', 'a', 'source'], literal(source)])).streams.a.source).toBe(source);
    }),
    { seed: 7 },
  );
});
