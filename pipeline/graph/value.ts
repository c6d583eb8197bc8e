import type { Size } from '../frame/format.ts';

export type Axis = 'x' | 'y';

/** What each arithmetic operation means. Every engine has a spelling of each. */
export const ARITHMETIC = {
  add: (a: number, b: number) => a + b,
  sub: (a: number, b: number) => a - b,
  mul: (a: number, b: number) => a * b,
  div: (a: number, b: number) => a / b,
  min: Math.min,
  max: Math.max,
  abs: Math.abs,
  sqrt: Math.sqrt,
  floor: Math.floor,
  log2: Math.log2,
  exp2: (a: number) => 2 ** a,
  ifLess: (a: number, b: number, then: number, otherwise: number) => (a < b ? then : otherwise),
} satisfies Record<string, (...operands: number[]) => number>;
export type Arithmetic = keyof typeof ARITHMETIC;

/** What the host knows of a frame before it runs. Parameters remember their value for one, so never reuse it. */
export interface Clock {
  /** Frames that this program has run before this one. */
  readonly count: number;
  /** Seconds since the frame before, or `Infinity` where there is none. */
  readonly step: number;
}

/** Something kept for the next frame. `next` is set once the value that depends on the kept one is built. */
export interface Memory {
  next?: Value;
}

/** `(position * scale + offset) >> shift`. Engines turn a fetch at such an index into wide loads. */
export interface Coordinate {
  readonly op: 'coordinate';
  readonly axis: Axis;
  readonly scale: number;
  readonly offset: number;
  readonly shift: number;
}

/** Samples in memory. With arguments, one a channel, it is written by a pass over `grid`; without, it is only read. */
export interface Image {
  readonly op: 'image';
  readonly grid: Size;
  readonly channels: number;
  /** Bytes a sample: 1 and 2 hold rounded whole numbers, 4 a float. */
  readonly bytes: 1 | 2 | 4;
  /** log2 of the subsampling: only the first of each pair of columns or rows is kept. */
  readonly shiftX: 0 | 1;
  readonly shiftY: 0 | 1;
  readonly home: 'input' | 'output' | 'scratch';
  readonly plane?: number;
  readonly memory?: Memory;
  readonly table?: Float32Array;
}

/** One result from all of a grid. An extreme under 0 comes out as 0, and a histogram's argument is a bin number. */
export interface Reduction {
  readonly op: 'reduce';
  readonly kind: 'lowest' | 'highest' | 'sum' | 'histogram';
  readonly grid: Size;
}

/** Turns conditional work on and off. Arguments: the need for that work, and a measure in `unit`. */
export interface Switch {
  readonly op: 'switch';
  readonly name: string;
  readonly unit?: string;
}

/** An image's filter in the frequency domain, which only `store` may take. `fourier.ts` builds it. */
export interface Fourier {
  readonly op: 'fourier';
  /** Of a tile: a power of two. */
  readonly side: number;
  readonly margin: number;
  readonly border: 'mirror' | 'zero';
}

export type Operation =
  | { readonly op: 'constant'; readonly number: number }
  | { readonly op: 'parameter'; readonly read: (clock: Clock) => number }
  | { readonly op: Arithmetic }
  | Coordinate
  /** 1 on the grid, 0 in the part of a block that overhangs it. */
  | { readonly op: 'inside' }
  | { readonly op: 'shift'; readonly axis: Axis; readonly by: number }
  | { readonly op: 'pair'; readonly axis: Axis; readonly member: 0 | 1 }
  /** Arguments: the value for even columns or rows, and that for odd ones. */
  | { readonly op: 'alternate'; readonly axis: Axis }
  | Image
  /** Arguments: image, x, y. */
  | { readonly op: 'fetch'; readonly channel: number }
  | Fourier
  | Reduction
  | Switch
  /** Arguments: histogram, share. The result is in bins. */
  | { readonly op: 'quantile' }
  | { readonly op: 'previous'; readonly memory: Memory };

export type Bounds = readonly [low: number, high: number];

export type Operand = Value | number;

/** A number known to the host, one worked out once a frame on the engine, or one for each pixel. */
export type Rate = 'host' | 'frame' | 'pixel';

function rateOf(op: Operation['op'], args: readonly Value[]): Rate {
  if (op === 'reduce' || op === 'previous' || op === 'switch') return 'frame';
  if (op === 'coordinate' || op === 'inside' || op === 'image') return 'pixel';
  let rate: Rate = 'host';
  for (const arg of args) if (rate !== 'pixel' && arg.rate !== 'host') rate = arg.rate;
  return rate;
}

let built = 0;

/** A node of the expression graph that stages build and engines run, in 32-bit floats. */
export class Value<Of extends Operation = Operation> {
  readonly rate: Rate;
  /** Higher for a node that was built later. */
  readonly serial = built++;
  /** The stage that built it, which names its pass in a profile. */
  label?: string;
  /** What its builder knows it to lie between, rounding aside. */
  bounds?: Bounds;
  /** The last walk of `postOrder` that came by. */
  walk = 0;
  readonly operation: Of;
  /** The operation's own `op` is slow to read, since operations come in many shapes. */
  readonly op: Operation['op'];
  readonly args: readonly Value[];

  constructor(operation: Of, args: readonly Value[] = []) {
    this.operation = operation;
    this.op = operation.op;
    this.args = args;
    this.rate = rateOf(this.op, args);
  }

  is<Op extends Operation['op']>(op: Op): this is Value<Operation & { op: Op }> {
    return this.op === op;
  }

  private apply(op: Arithmetic, other?: Operand): Value {
    return new Value({ op }, other === undefined ? [this] : [this, toValue(other)]);
  }

  add(other: Operand): Value {
    return this.apply('add', other);
  }
  sub(other: Operand): Value {
    return this.apply('sub', other);
  }
  mul(other: Operand): Value {
    return this.apply('mul', other);
  }
  div(other: Operand): Value {
    return this.apply('div', other);
  }
  min(other: Operand): Value {
    return this.apply('min', other);
  }
  max(other: Operand): Value {
    return this.apply('max', other);
  }
  abs(): Value {
    return this.apply('abs');
  }
  squared(): Value {
    return this.mul(this);
  }
  sqrt(): Value {
    return this.apply('sqrt');
  }
  floor(): Value {
    return this.apply('floor');
  }
  /** For values above 0. */
  log2(): Value {
    return this.apply('log2');
  }
  exp2(): Value {
    return this.apply('exp2');
  }
  ifLess(limit: Operand, then: Operand, otherwise: Operand): Value {
    return new Value({ op: 'ifLess' }, [this, toValue(limit), toValue(then), toValue(otherwise)]);
  }
  clamp(low: Operand = 0, high: Operand = 1): Value {
    return this.max(low).min(high);
  }
  /** States what cannot be worked out from the arguments' bounds. Engines use it to choose cheaper instructions. */
  within(low: number, high: number): Value {
    this.bounds = [Math.max(low, this.bounds?.[0] ?? low), Math.min(high, this.bounds?.[1] ?? high)];
    return this;
  }
  /** This at `share` 0, `other` at 1. */
  mix(other: Operand, share: Operand): Value {
    return toValue(other).sub(this).mul(share).add(this);
  }
  /** 0 up to `from`, rising in a line to 1 at `to`, and kept between `least` and `most`. */
  ramp(from: Operand, to: Operand, least: Operand = 0, most: Operand = 1): Value {
    const slope = constant(1).div(toValue(to).sub(from));
    return this.mul(slope).add(slope.mul(from).mul(-1)).clamp(least, most);
  }
  pow(exponent: Operand): Value {
    return this.max(1e-30).log2().mul(exponent).exp2();
  }

  /**
   * The value `by` pixels along an axis. Borders reflect without repeating the edge pixel. Treat both directions
   * alike: an engine may reflect the source and not this value, which is the same only for a symmetric filter.
   */
  shift(axis: Axis, by: number): Value {
    return by === 0 ? this : new Value({ op: 'shift', axis, by }, [this]);
  }

  /** The value at the even (0) or odd (1) member of this pixel's pair of columns or rows. */
  pair(axis: Axis, member: 0 | 1): Value {
    return new Value({ op: 'pair', axis, member }, [this]);
  }
}

/** A number that is compiled in. */
export function constant(number: number): Value {
  return new Value({ op: 'constant', number });
}

/** A number that is sent with each frame, so that changing it compiles nothing. */
export function parameter(source: number | ((clock: Clock) => number)): Value {
  return new Value({ op: 'parameter', read: typeof source === 'number' ? () => source : source });
}

export function coordinate(axis: Axis, { scale = 1, offset = 0, shift = 0 } = {}): Value {
  return new Value({ op: 'coordinate', axis, scale, offset, shift });
}

export function toValue(operand: Operand): Value {
  return typeof operand === 'number' ? constant(operand) : operand;
}

export function sum(values: readonly Value[]): Value {
  return values.reduce((total, value) => value.add(total));
}
