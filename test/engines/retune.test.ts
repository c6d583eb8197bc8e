import * as fc from 'fast-check';
import { afterAll, expect, test, vi } from 'vitest';
import { toValue } from '../../client/tuning/taper.ts';
import { describeStages } from '../../pipeline/chain/chain.ts';
import { makePlan } from '../../pipeline/compiler/plan.ts';
import { resolveChain } from '../../pipeline/chain/presets.ts';
import { openCpu } from '../../pipeline/engines/cpu/backend.ts';
import { engineOn } from '../../pipeline/engines/enhancer.ts';
import { MemoryPlan } from '../../pipeline/compiler/memory-plan.ts';
import { copyOf, formatOf, randomFrame } from './frames.ts';

const backend = openCpu(1);
const engine = engineOn(backend);
afterAll(() => engine.close());
const frame = randomFrame(formatOf('yuv420', 48, 32), 1, [0.1, 0.4]);
const recipeOf = (chain) => ({ chain, input: frame.format, output: frame.format, scopes: true });

test('a plan that takes new parameters has the code and the numbers of one made for them', async () => {
  const stages = new Map(describeStages().map(({ name, parameters }) => [name, parameters]));
  const moves = ['classic', 'auto', 'night'].flatMap((preset) =>
    resolveChain({ preset }).flatMap(({ stage }) =>
      Object.entries(stages.get(stage)).flatMap(([key, info]) =>
        info.kind === 'number' ? [{ preset, info, name: `${stage}.${key}` }] : [],
      ),
    ),
  );
  const header = (memory) => memory.upload(frame, { count: 1, step: 0.04 })[0].from;
  let taken = 0;
  await fc.assert(
    fc.property(fc.constantFrom(...moves), fc.nat(60), ({ preset, info, name }, percent) => {
      const old = new MemoryPlan(makePlan(recipeOf(resolveChain({ preset }))));
      const code = backend.write(old);
      const recipe = recipeOf(resolveChain({ preset, set: [`${name}=${toValue(info, percent / 100)}`] }));
      const bounds = old.plan.retune(recipe);
      if (!bounds || !code.suits(bounds)) return;
      taken++;
      const fresh = new MemoryPlan(makePlan(recipe));
      expect(backend.write(fresh).source === code.source).toBe(true);
      expect(header(old)).toEqual(header(fresh));
    }),
    { seed: 8, numRuns: 40 },
  );
  expect(taken).toBeGreaterThan(15);
});

test('a slider changes the picture without writing the code again', async () => {
  const chainOf = (value) => resolveChain({ preset: 'classic', set: [`gamma.value=${value}`] });
  await using tuned = engine.createEnhancer({ chain: chainOf(1.2) });
  await using fresh = engine.createEnhancer({ chain: chainOf(1.8) });
  const [first, expected] = [copyOf(await tuned.enhance(frame)), copyOf(await fresh.enhance(frame))];
  const write = vi.spyOn(backend, 'write');
  tuned.configure({ chain: chainOf(1.8) });
  const { planes } = copyOf(await tuned.enhance(frame));
  expect(planes).toEqual(expected.planes);
  expect(planes).not.toEqual(first.planes);
  expect(write).not.toHaveBeenCalled();
});
