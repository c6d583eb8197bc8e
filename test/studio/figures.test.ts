import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { figureOf } from '../../client/drawing/figure-of.ts';
import { backdropChain } from '../../pipeline/chain/backdrop.ts';
import { describeStages, parseChain } from '../../pipeline/chain/chain.ts';

const side = fc.integer({ min: 2, max: 4000 });
const share = fc.integer({ min: -1200, max: 1200 }).map((each) => each / 1000);
const gesture = fc.record({ act: fc.constantFrom('move', 'create', 'remove'), handle: fc.nat(), x: share, y: share });

test.each(describeStages().filter(({ drawing }) => drawing))('$name takes whatever is drawn for it', async (stage) => {
  const property = fc.asyncProperty(side, side, fc.array(gesture), async (width, height, gestures) => {
    let values = { x: 0, y: 0, width: 0, height: 0, ...parseChain([{ stage: stage.name }])[0] };
    for (const { act, handle, x, y } of gestures) {
      const figure = figureOf(stage, values, { width, height });
      const handles = figure.shapes.flatMap((shape) => shape.handles);
      const [held, by] = [handles[handle % handles.length], { x: x * width, y: y * height }];
      const to = { x: Math.min(Math.abs(by.x), width), y: Math.min(Math.abs(by.y), height) };
      if (act === 'create') values = { ...values, ...figure.create({ x: width / 2, y: height / 2 }, to) };
      else values = { ...values, ...(act === 'move' ? held?.move(by) : held?.removal?.values) };
      parseChain([
        Object.fromEntries(Object.entries(values).filter(([key]) => key === 'stage' || key in stage.parameters)),
      ]);
      expect(values.x + Math.max(values.width, 1)).toBeLessThanOrEqual(width);
      expect(values.y + Math.max(values.height, 1)).toBeLessThanOrEqual(height);
    }
  });
  await fc.assert(property, { seed: 16, numRuns: 200 });
});

test('a step is drawn after the geometry before it, with every mask, and a mask on the source', () => {
  const chain = ['rotate', 'meter', 'crop', 'gain', 'scale', 'mask'].map((stage) => ({ stage }));
  const under = (index) => backdropChain(chain, index).map(({ stage }) => stage);
  expect(under(2)).toEqual(['rotate', 'meter', 'gain', 'mask']);
  expect(under(5)).toEqual(['gain', 'mask']);
});
