import { NodeKeys } from './node-keys.ts';
import { rewrite } from './traverse.ts';
import { ARITHMETIC, type Arithmetic, type Clock, constant, parameter, type Value } from './value.ts';

function numberOf(value: Value): number | undefined {
  return value.is('constant') ? value.operation.number : undefined;
}

function readerOf({ operation }: Value): (clock: Clock) => number {
  if (operation.op === 'parameter') return operation.read;
  return () => (operation.op === 'constant' ? operation.number : NaN);
}

/** The node, or something cheaper with the same value. */
function fold(value: Value): Value {
  const { op } = value;
  const [a, b] = value.args;
  if ((op === 'shift' || op === 'pair') && a.rate !== 'pixel') return a;
  if (op === 'alternate' && a === b) return a;
  if (!(op in ARITHMETIC)) return value;

  const numbers = value.args.map(numberOf);
  const compute: (...operands: number[]) => number = ARITHMETIC[op as Arithmetic];
  if (numbers.every((number) => number !== undefined)) return constant(compute(...numbers));
  if (op === 'ifLess' && numbers[0] !== undefined && numbers[1] !== undefined) {
    return value.args[numbers[0] < numbers[1] ? 2 : 3];
  }
  if (op === 'ifLess' && value.args[2] === value.args[3]) return value.args[2];
  if ((op === 'min' || op === 'max') && a === b) return a;
  if (op === 'sub' && a === b) return constant(0);
  if (op === 'mul' && numbers.includes(0)) return constant(0);
  const neutral = op === 'add' || op === 'sub' ? 0 : op === 'mul' || op === 'div' ? 1 : NaN;
  if (numbers[1] === neutral) return a;
  if (numbers[0] === neutral && (op === 'add' || op === 'mul')) return b;
  if (op === 'mul' && numbers[1] !== undefined && a.is('mul') && a.args[1].is('constant')) {
    return fold(a.args[0].mul(a.args[1].operation.number * numbers[1]));
  }
  if (value.rate !== 'host') return value;
  const readers = value.args.map(readerOf);
  // Every tap of a kernel reads the sum of them all, which is worked out once for a clock.
  let [readAt, number]: [Clock | undefined, number] = [undefined, NaN];
  return parameter((clock) => {
    if (clock !== readAt) number = compute(...readers.map((read) => read(clock)));
    readAt = clock;
    return number;
  });
}

/**
 * Folds what the host can work out (constant folding), and makes equal expressions one node (hash consing), from the
 * leaves up. The three channels of a grey frame become one in this way. `change` may replace each node first.
 */
export function simplify(roots: readonly Value[], change = (value: Value): Value => value): Value[] {
  const keys = new NodeKeys();
  const known = new Map<string, Value>();
  const intern = (value: Value): Value => {
    let key = keys.operationOf(value);
    for (const arg of value.args) key += ` ${arg.serial}`;
    let result = known.get(key);
    if (!result) {
      const folded = fold(value);
      result = folded === value ? value : intern(folded);
      result.label ??= value.label;
      known.set(key, result);
    }
    return value.bounds ? result.within(...value.bounds) : result;
  };
  return rewrite(roots, (value) => {
    const changed = change(value);
    return changed === value ? intern(value) : rewrite([changed], intern, ({ serial }) => serial > value.serial)[0];
  });
}
