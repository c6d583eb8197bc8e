import type { Size } from '../../pipeline/frame/format.ts';
import type { Step } from '../../pipeline/chain/chain.ts';

/** A place or a distance, in pixels of the picture that the stage receives. */
export interface Pixel {
  readonly x: number;
  readonly y: number;
}

/** Some of a step's parameters. */
export type Values = Readonly<Record<string, Step[string]>>;

export interface Handle {
  /** Its name for a screen reader, which also tells it from the others. */
  readonly label: string;
  readonly kind: 'corner' | 'edge' | 'middle' | 'insert' | 'tip';
  readonly at: Pixel;
  /** The handle that it turns into once it is used. */
  readonly becomes?: string;
  /** What a drag from here changes. Undefined where the stage would refuse the result. */
  move(by: Pixel): Values | undefined;
  /** What deleting it leaves. */
  readonly removal?: { readonly label: string; readonly values: Values };
}

export interface Shape {
  readonly look: 'kept' | 'hidden' | 'line';
  readonly outline: readonly Pixel[];
  readonly handles: readonly Handle[];
}

/** A step's parameters as shapes on the picture. It holds no state: each change of the values makes a new one. */
export interface Figure {
  readonly shapes: readonly Shape[];
  readonly hint: string;
  /** What a drag across the bare picture makes, given as two opposite corners. */
  create(from: Pixel, to: Pixel): Values | undefined;
  /** The handle of the shape that `create` adds, where a step can have any number of them. */
  readonly next?: string;
}

export const CORNERS = ['Top left', 'Top right', 'Bottom right', 'Bottom left'].map((name) => `${name} corner`);
export const ORIGIN: Pixel = { x: 0, y: 0 };

export const clamp = (value: number, least: number, most: number): number => Math.max(least, Math.min(most, value));
export const plus = (a: Pixel, b: Pixel): Pixel => ({ x: a.x + b.x, y: a.y + b.y });
export const minus = (a: Pixel, b: Pixel): Pixel => ({ x: a.x - b.x, y: a.y - b.y });
export const inside = ({ x, y }: Pixel, size: Size): Pixel => ({
  x: clamp(x, 0, size.width),
  y: clamp(y, 0, size.height),
});

export function middleOf(points: readonly Pixel[]): Pixel {
  const { x, y } = points.reduce(plus);
  return { x: x / points.length, y: y / points.length };
}

/** The corners of the smallest upright rectangle around the points, clockwise from the top left. */
export function boxAround(points: readonly Pixel[]): Pixel[] {
  const [xs, ys] = [points.map(({ x }) => x), points.map(({ y }) => y)];
  const [left, right, top, bottom] = [Math.min(...xs), Math.max(...xs), Math.min(...ys), Math.max(...ys)];
  return [
    { x: left, y: top },
    { x: right, y: top },
    { x: right, y: bottom },
    { x: left, y: bottom },
  ];
}

/** Moves the points together, and stops them at the picture's edge. */
export function shifted(points: readonly Pixel[], by: Pixel, { width, height }: Size): Pixel[] {
  const [least, , most] = boxAround(points);
  const x = clamp(by.x, Math.min(0, -least.x), Math.max(0, width - most.x));
  const y = clamp(by.y, Math.min(0, -least.y), Math.max(0, height - most.y));
  return points.map((point) => plus(point, { x, y }));
}
