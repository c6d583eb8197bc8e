import { execFileSync } from 'node:child_process';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { adviseOn } from '../../client/media/advice.ts';
import { Zoom } from '../../client/player/zoom.ts';
import { onStep, toPosition, toValue } from '../../client/tuning/taper.ts';
import { clock, fileSize, sentence } from '../../client/ui/format.ts';
import { latestOnly } from '../../client/ui/latest.ts';
import { describeStages, parseChain } from '../../pipeline/chain/chain.ts';
import { PRESETS, resolveChain } from '../../pipeline/chain/presets.ts';
import { exportChain } from '../../server/http/control/export-chain.ts';
import { anyStep, share } from '../support/any-step.ts';

const anyChain = fc
  .tuple(fc.constantFrom(...Object.values(PRESETS)), fc.array(anyStep, { maxLength: 6 }))
  .map(([{ chain }, steps]) => parseChain(JSON.parse(JSON.stringify([...chain, ...steps]))));

test('an exported command, as a shell reads it, and the exported YAML both give the chain back', async () => {
  await fc.assert(
    fc.property(anyChain, (chain) => {
      const { command, yaml } = exportChain(chain);
      expect(parseChain(parse(yaml).chain)).toEqual(chain);
      const words = String(execFileSync('sh', ['-c', command.replace('imenhance', "printf '%s\\n'")])).split('\n');
      const after = (option) => words.filter((_, index) => words[index - 1] === option);
      const rebuilt = words.includes('--chain')
        ? parseChain(parse(String(execFileSync('sh', ['-c', command.replace(/^.*?<</s, 'cat <<')]))).chain)
        : resolveChain({ preset: after('--preset')[0], set: after('--set') });
      const running = (steps) => steps.filter(({ bypass }) => !bypass);
      expect(running(rebuilt)).toEqual(running(chain));
    }),
    { seed: 8, numRuns: 60 },
  );
});

test('an exported command names the nearest preset and only what differs', () => {
  const { command } = exportChain(resolveChain({ preset: 'classic', set: ['gain.factor=3'] }));
  expect(command).toBe('imenhance process input.mp4 -o output.mp4 \\\n  --preset classic \\\n  --set gain.factor=3');
  expect(exportChain(resolveChain({ set: ['crop.x=8'] })).command).toMatch(/--preset auto \\\n  --set crop.x=8$/);
});

test('every place on every slider is a valid value, which finds its place again', async () => {
  const sliders = describeStages().flatMap(({ name, parameters }) =>
    Object.entries(parameters).flatMap(([key, info]) => (info.kind === 'number' ? [{ name, key, info }] : [])),
  );
  await fc.assert(
    fc.property(fc.constantFrom(...sliders), share, ({ name, key, info }, position) => {
      const value = toValue(info, position);
      expect(parseChain([{ stage: name, [key]: value }])[0][key]).toBe(value);
      expect(String(value).length).toBeLessThan(8);
      expect(toValue(info, toPosition(info, value)) + 0).toBe(value + 0);
      expect(onStep(info, value + info.step) > value).toBe(value < info.max);
    }),
    { seed: 8, numRuns: 500 },
  );
});

test('a zoomed picture always covers its pane, and keeps the point under the pointer', async () => {
  const move = fc.tuple(fc.double({ min: 0.1, max: 10, noNaN: true }), share, share);
  await fc.assert(
    fc.property(fc.array(move), (moves) => {
      const zoom = new Zoom();
      for (const [factor, x, y] of moves) {
        const before = zoom.view.value;
        zoom.by(factor, { x, y });
        const after = zoom.view.value;
        if (factor >= 1) expect((x - after.x) / after.scale).toBeCloseTo((x - before.x) / before.scale);
        zoom.pan({ x: 4 * (x - 0.5), y: 4 * (y - 0.5) });
        const view = zoom.view.value;
        expect(Math.max(view.x, view.y)).toBeLessThanOrEqual(0);
        expect(Math.min(view.x, view.y) + view.scale).toBeGreaterThan(0.999);
      }
    }),
    { seed: 8 },
  );
});

test('of the values that come while one is being sent, only the last is sent next', async () => {
  const sent = [];
  const send = latestOnly(async (value) => void sent.push(value));
  await Promise.all([1, 2, 3, 4].map(send));
  expect(sent).toEqual([1, 4]);
});

test.each([
  ['a container', '172.17.0.2', '192.168.1.5', '--announce 192.168.1.5'],
  ['a container on this machine', '172.17.0.2', 'localhost', '--announce 127.0.0.1'],
  ['a cloud machine behind NAT', '10.0.0.4', 'cam.example.com', '--announce cam.example.com'],
  ['a firewall', '192.168.1.5', '192.168.1.5', '--udp-ports FIRST-LAST'],
  ['a public address behind a name', '203.0.113.7', 'cam.example.com', '--udp-ports FIRST-LAST'],
])('the first fix for %s', (_, address, hostname, option) => {
  const fixes = adviseOn({ candidates: [{ address, port: 8080 }], hasRelay: false }, hostname);
  expect(fixes[0].option).toBe(option);
  expect(fixes.at(-1).option).toContain('turn:');
});

test('times, sizes and messages read well at their edges', () => {
  expect([clock(59.97, 1), clock(5), clock(3725)]).toEqual(['1:00.0', '0:05', '1:02:05']);
  expect([0, 48_000, 2_500_000, 4e12].map(fileSize)).toEqual(['0 kB', '48 kB', '2.5 MB', '4000.0 GB']);
  expect(sentence('end it with #fingerprint=ab12')).toBe('End it with #fingerprint=ab12');
  expect(['it has no video', 'gain.factor is bad.'].map(sentence)).toEqual(['It has no video.', 'gain.factor is bad.']);
});
