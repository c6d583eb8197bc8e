import * as fc from 'fast-check';
import { readFileSync } from 'node:fs';
import { afterAll, expect, test } from 'vitest';
import { referenceMarkdown, referenceText } from '../../cli/stage-reference.ts';
import { describeStages, MAX_STEPS, parseChain } from '../../pipeline/chain/chain.ts';
import { PRESETS, resolveChain } from '../../pipeline/chain/presets.ts';
import { createEngine } from '../../pipeline/library/create-engine.ts';
import { enhanceAll, formatOf, randomFrame } from '../engines/frames.ts';
import { interpret } from '../engines/interpreter.ts';
import { worstError } from '../engines/reference.ts';

const engine = await createEngine({ engine: 'cpu' });
afterAll(() => engine.close());

test('classic has its constants', () => {
  expect(resolveChain({ preset: 'classic' })).toMatchObject([
    { stage: 'normalize', adaptive: false, black: 0, white: 255 },
    { stage: 'unsharp', adaptive: false, weight: 1.5, amount: 1, radius: 1, sigma: 9 },
    { stage: 'gain', adaptive: false, factor: 2 },
    { stage: 'blur', adaptive: false, radius: 4, sigma: 1 },
  ]);
});

test('a setting changes a stage, adds one, or picks one of two', () => {
  const set = ['gamma.value = 2', 'blur.sigma=3', 'blur#2.sigma=5', 'lut.file=12', 'gamma.bypass=true'];
  expect(resolveChain({ preset: 'none', set })).toMatchObject([
    { stage: 'blur', sigma: 3 },
    { stage: 'blur', sigma: 5 },
    { stage: 'gamma', value: 2, bypass: true },
    { stage: 'lut', file: '12' },
  ]);
});

test.each([
  ['scale.width=9 gamma.value=2 denoise.luma=1', 'denoise normalize unsharp gain blur gamma scale'],
  ['denoise.luma=1 rotate.angle=90 crop.x=1', 'rotate crop denoise normalize unsharp gain blur'],
  ['scale.width=9 crop.x=1', 'normalize unsharp gain blur scale crop'],
  ['lut.file=a gamma.value=2 gain#2.factor=1', 'normalize unsharp gain gain blur lut gamma'],
])('%s adds each stage at its natural place', (settings, order) => {
  const chain = resolveChain({ preset: 'classic', set: settings.split(' ') });
  expect(chain.map(({ stage }) => stage).join(' ')).toBe(order);
});

test.each([
  ['auto', ['normalize', 'unsharp', 'gain', 'blur']],
  ['night', ['temporal-denoise', 'denoise', 'white-balance', 'normalize', 'gain', 'local-tone', 'saturation', 'gamma']],
])('the longest `set` list that version 0.1.0 took for %s still applies', (preset, stages) => {
  const seconds = stages.map((stage) => `${stage}#2.bypass=true`);
  const flips = Array.from({ length: 24 - 2 * stages.length }, (_, at) => `flip#${at + 1}.direction=vertical`);
  expect(resolveChain({ preset, set: [...seconds, ...flips] })).toHaveLength(
    PRESETS[preset].chain.length + 24 - stages.length,
  );
});

test('a setting of the other mode is not ignored', () => {
  expect(resolveChain({ set: ['gain.factor=3'] })).toContainEqual(
    expect.objectContaining({ adaptive: false, factor: 3 }),
  );
});

test.each([
  [{ preset: 'nite' }, 'unknown preset "nite": choose from none, classic, auto, night'],
  [{ preset: 'constructor' }, 'unknown preset "constructor"'],
  [{ set: ['blur'] }, '"blur" is not of the form stage.parameter=value'],
  [{ set: ['blurr.sigma=1'] }, 'unknown stage "blurr": it must be one of '],
  [{ set: ['blur.sgima=1'] }, 'blur has no parameter "sgima"; it has adaptive, radius, sigma'],
  [{ set: ['blur.sigma=1,5'] }, 'blur.sigma must be a number from 0.1 to 48'],
  [{ set: ['blur.radius=49'] }, 'blur.radius must be a whole number from 0 to 48'],
  [{ set: ['blur.radius='] }, 'blur.radius must be a whole number from 0 to 48'],
  [{ set: ['rotate.angle=400'] }, 'rotate.angle must be a number from -360 to 360'],
  [{ set: ['rotate.borders=blur'] }, 'rotate.borders must be one of fill, crop, expand'],
  [{ set: ['blur#3.sigma=1'] }, 'the chain has 1 blur stages'],
])('%j is refused by name', (choice, message) => {
  expect(() => resolveChain(choice)).toThrow(message);
});

test.each([null, {}, [null], ['blur'], Array(MAX_STEPS + 1).fill({ stage: 'gain' })].map((input) => [input]))(
  '%j is no chain',
  (input) => {
    expect(() => parseChain(input)).toThrow(expect.objectContaining({ name: 'InputError' }));
  },
);

test('the listing and the reference page name everything', () => {
  for (const name of [
    ...Object.keys(PRESETS),
    ...describeStages().flatMap((stage) => [stage.name, ...Object.keys(stage.parameters)]),
  ]) {
    expect(referenceText()).toContain(name);
  }
  expect(readFileSync('docs/stages.md', 'utf8')).toBe(`${referenceMarkdown()}\n`);
});

test('any two stages, at the ends of their ranges, on black, white, flat and random frames, stay in range', async () => {
  const valueOf = (info) =>
    fc.constantFrom(
      ...({ number: [info.default, info.min, info.max], switch: [true, false], choice: info.choices }[info.kind] ?? [
        '',
      ]),
    );
  const steps = describeStages()
    .filter(({ name }) => !['crop', 'meter', 'scale'].includes(name))
    .map(({ name, parameters }) => {
      const fields = Object.entries(parameters).map(([key, info]) => [
        key,
        key === 'radius' ? fc.constantFrom(0, 2) : valueOf(info),
      ]);
      return fc.record({ stage: fc.constant(name), ...Object.fromEntries(fields) });
    });
  const format = formatOf('rgb', 12, 6);
  const spans = fc.constantFrom([0, 0], [1, 1], [0.4, 0.4], [0, 1], [0.02, 0.1]);
  const property = fc.asyncProperty(fc.tuple(fc.oneof(...steps), fc.oneof(...steps)), spans, async (chain, span) => {
    const frame = randomFrame(format, 1, span);
    const expected = interpret(chain, format, format)(frame);
    expect(expected.flat(2).every((code) => code > -0.01 && code < 255.01)).toBe(true);
    // Where one stage leaves next to nothing for the other to amplify, floats may differ; a wrapped code is far worse.
    expect(worstError((await enhanceAll(engine, chain, [frame]))[0], expected)).toBeLessThan(8);
  });
  await fc.assert(property, { numRuns: 50, seed: 1, endOnFailure: true });
});
