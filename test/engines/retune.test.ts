import * as fc from 'fast-check';
import { afterAll, expect, test, vi } from 'vitest';
import { toValue } from '../../client/tuning/taper.ts';
import { describeStages } from '../../pipeline/chain/chain.ts';
import { makePlan } from '../../pipeline/compiler/plan.ts';
import { resolveChain } from '../../pipeline/chain/presets.ts';
import { openCpu } from '../../pipeline/engines/cpu/backend.ts';
import { Variants } from '../../pipeline/engines/cpu/variants.ts';
import { engineOn } from '../../pipeline/engines/enhancer.ts';
import { MemoryPlan } from '../../pipeline/compiler/memory-plan.ts';
import { copyOf, formatOf, randomFrame } from './frames.ts';

const backend = openCpu(1);
const engine = engineOn(backend);
afterAll(() => engine.close());
const frame = randomFrame(formatOf('yuv420', 48, 32), 1, [0.1, 0.4]);
const recipeOf = (chain) => ({ chain, input: frame.format, output: frame.format });

test('a plan that takes new parameters has the numbers of one made for them, and keeps only code that is the same', async () => {
  const stages = new Map(describeStages().map(({ name, parameters }) => [name, parameters]));
  const moves = ['classic', 'auto', 'night'].flatMap((preset) =>
    resolveChain({ preset }).flatMap(({ stage }) =>
      Object.entries(stages.get(stage)).flatMap(([key, info]) =>
        info.kind === 'number' ? [{ preset, info, name: `${stage}.${key}` }] : [],
      ),
    ),
  );
  const header = (memory) => memory.upload(frame, { count: 1, step: 0.04 })[0].from;
  let [kept, dropped] = [0, 0];
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...moves), fc.nat(60), fc.bigInt(0n, 511n), async (move, percent, on) => {
      const { preset, info, name } = move;
      const old = new Variants(new MemoryPlan(makePlan(recipeOf(resolveChain({ preset })))));
      const main = old.all(on).findLast(({ phase }) => phase.kind === 'pass');
      const { source } = await old.write([main], false);
      main.suits = old.bounds;
      const recipe = recipeOf(resolveChain({ preset, set: [`${name}=${toValue(info, percent / 100)}`] }));
      old.bounds = old.memory.plan.retune(recipe);
      if (!old.bounds) return;
      const fresh = new Variants(new MemoryPlan(makePlan(recipe)));
      expect(header(old.memory)).toEqual(header(fresh.memory));
      if (!old.isReady(main)) return void dropped++;
      kept++;
      const same = fresh.all(on).find((variant) => variant.name === main.name);
      expect((await fresh.write([same], false)).source === source).toBe(true);
    }),
    { seed: 8, numRuns: 30 },
  );
  expect(kept).toBeGreaterThan(10 + dropped);
});

test('a slider that takes values out of 16-bit lanes gives what a new enhancer would', async () => {
  const chainOf = (weight) => [{ stage: 'unsharp', weight }];
  await using tuned = engine.createEnhancer({ chain: chainOf(1.1) });
  await using fresh = engine.createEnhancer({ chain: chainOf(3) });
  const bright = randomFrame(frame.format, 1);
  (await tuned.enhance(bright)).release();
  tuned.configure({ chain: chainOf(3) });
  expect(copyOf(await tuned.enhance(bright)).planes).toEqual(copyOf(await fresh.enhance(bright)).planes);
});

test('a slider changes the picture without writing the code again', async () => {
  const chainOf = (value) => resolveChain({ preset: 'classic', set: [`gamma.value=${value}`] });
  await using tuned = engine.createEnhancer({ chain: chainOf(1.2) });
  await using fresh = engine.createEnhancer({ chain: chainOf(1.8) });
  const [first, expected] = [copyOf(await tuned.enhance(frame)), copyOf(await fresh.enhance(frame))];
  const write = vi.spyOn(Variants.prototype, 'write');
  tuned.configure({ chain: chainOf(1.8) });
  const { planes } = copyOf(await tuned.enhance(frame));
  expect(planes).toEqual(expected.planes);
  expect(planes).not.toEqual(first.planes);
  expect(write).not.toHaveBeenCalled();
});
