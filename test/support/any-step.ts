import * as fc from 'fast-check';
import { toValue } from '../../client/tuning/taper.ts';
import { describeStages } from '../../pipeline/chain/chain.ts';

export const share = fc.double({ min: 0, max: 1, noNaN: true });

function anyValue(info) {
  if (info.kind === 'points') return fc.constantFrom('', '10,10 90.5,20 80,90 5,70');
  if (info.kind === 'number') return share.map((position) => toValue(info, position));
  if (info.kind === 'choice') return fc.constantFrom(...info.choices);
  return info.kind === 'switch' ? fc.boolean() : fc.constantFrom('a.cube', "it's a $HOME `look`.cube", '12', 'true');
}

/** Any stage, with any of its parameters set. */
export const anyStep = fc.oneof(
  ...describeStages().map(({ name, parameters }) => {
    const values = Object.fromEntries(Object.entries(parameters).map(([key, info]) => [key, anyValue(info)]));
    return fc.record({ stage: fc.constant(name), bypass: fc.constant(true), ...values }, { requiredKeys: ['stage'] });
  }),
);
