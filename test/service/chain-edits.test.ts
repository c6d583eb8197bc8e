import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseChain } from '../../pipeline/chain/chain.ts';
import { PRESETS, resolveChain } from '../../pipeline/chain/presets.ts';
import { parseSource } from '../../pipeline/live/sources/source.ts';
import { applyEdits, editsBetween, stepNames } from '../../server/config/chain-edits.ts';
import { sourceText } from '../../server/config/source-text.ts';
import { anyStep } from '../support/any-step.ts';

const chainOf = (...stages: string[]) => parseChain(stages.map((stage) => ({ stage })));
const anyChain = fc
  .tuple(fc.constantFrom(...Object.values(PRESETS)), fc.array(anyStep, { maxLength: 6 }))
  .chain(([{ chain }, steps]) => fc.shuffledSubarray([...chain, ...steps]))
  .map((steps) => parseChain(JSON.parse(JSON.stringify(steps))));

test('the edits between two chains make the one of the other', async () => {
  await fc.assert(
    fc.property(anyChain, anyChain, (base, chain) => {
      expect(applyEdits(base, editsBetween(base, chain))).toEqual(chain);
      expect(editsBetween(chain, chain)).toBeUndefined();
    }),
    { seed: 3, numRuns: 300 },
  );
});

test('edits name only what differs', () => {
  const classic = resolveChain({ preset: 'classic' });
  const edited = resolveChain({ preset: 'classic', set: ['gain.factor=3'] }).filter(({ stage }) => stage !== 'blur');
  expect(editsBetween(classic, edited)).toEqual({ set: ['gain.factor=3'], without: ['blur'] });
});

test('a preset that gains stages and values gives them to a chain that has added, moved and removed others', () => {
  const edits = editsBetween(
    chainOf('normalize', 'unsharp', 'gain', 'blur'),
    chainOf('gain', 'unsharp', 'normalize', 'flip'),
  );
  const better = chainOf('denoise', 'normalize', 'unsharp', 'gain', 'saturation', 'blur').with(3, {
    stage: 'gain',
    factor: 5,
  });
  const chain = applyEdits(better, edits);
  expect(stepNames(chain)).toEqual(['denoise', 'gain', 'saturation', 'unsharp', 'normalize', 'flip']);
  expect(chain[1].factor).toBe(5);
});

test('a source is saved as text that gives the same source', async () => {
  const odd = fc.string({ unit: fc.constantFrom(...'a1%41@:/?#& "\'ü$'), maxLength: 8 });
  const typed = fc.oneof(
    fc.tuple(odd, odd).map(([password, path]) => `rtsp://me:${password}@127.0.0.1:554/${path}x`),
    odd.map((path) => `http://127.0.0.1/${path}x`),
    odd.map((text) => `ffmpeg:-f lavfi -i x${text}`),
    fc.constantFrom(
      'demo',
      'whip',
      'a b.mp4',
      '/dev/video0',
      'udp://@:5000',
      `rtsps://a:b@c.test#fingerprint=${'ab'.repeat(32)}`,
    ),
  );
  await fc.assert(
    fc.property(typed, (text) => void expect(parseSource(sourceText(parseSource(text)))).toEqual(parseSource(text))),
    { seed: 3, numRuns: 1000 },
  );
});
