/**
 * Geometry by inverse mapping: a stage says where each point of its result comes from. Neighbouring stages form a run,
 * whose maps are composed, so that the picture from before the run is interpolated once and softened once. The graph is
 * lazy, so the results of a run's earlier stages cost nothing unless something measures them.
 */
import type { Size } from '../frame/format.ts';
import { sample } from '../graph/image.ts';
import { constant, coordinate, parameter, type Value } from '../graph/value.ts';
import type { Rgb } from './colour.ts';
import { nudge } from './nudge.ts';
import type { Pixels } from './planes.ts';
import { type Locate, type Point, resample } from './resample.ts';
import { reshape, type Signal } from './signal.ts';

export type { Point };

export interface Move {
  /** Of the result. */
  readonly size: Size;
  /** The point of the stage's input that a point of its result shows. It is called for each plane. */
  from(point: Point): Point;
  /** What lies beyond the input's border. Default: black, and transparent where there is alpha. */
  readonly outside?: 'black' | 'edge';
  /** Whether the result's rows run nearer to the input's columns than to its rows. */
  readonly transposes?: boolean;
  /** It is affine, keeps the size, does not zoom out and turns by `STEEPEST_NUDGE` at most. Alone, that is cheaper. */
  readonly nudges?: boolean;
  /** A cheaper or exact way to move a channel, for a move that stays inside. It serves while the whole run has one. */
  readonly direct?: (channel: Value) => Value;
}

/** A move, with the size of what it takes. */
type Link = Move & { readonly input: Size };

/** How a picture was made from an earlier one. Any other stage makes new channels, and so ends the run. */
const runs = new WeakMap<Rgb, { readonly start: Signal; readonly links: readonly Link[] }>();

function composed(links: readonly Link[]): Locate {
  return (wanted) => {
    let [point, coverage] = [wanted, constant(1)];
    for (const { from, input, outside, direct } of links.toReversed()) {
      const { x, y } = from(point);
      const [width, height] = [parameter(input.width), parameter(input.height)];
      point = direct ? { x, y } : { x: x.clamp(0, width), y: y.clamp(0, height) };
      if (direct || outside === 'edge') continue;
      // The picture fades over the first pixel beyond its border, so that a slanted border has no steps.
      const beyond = x.sub(point.x).abs().max(y.sub(point.y).abs());
      coverage = coverage.mul(constant(1).sub(beyond).max(0));
    }
    return { point, coverage };
  };
}

/** Moves the picture's pixels. */
export function warp(signal: Signal, move: Move): Signal {
  const { size, direct, transposes } = move;
  const link = { ...move, input: signal.size };
  const { start, links: earlier } = runs.get(signal.rgb) ?? { start: signal, links: [] };
  const links = [...earlier, link];
  const nearest = (weight: Value): Value => {
    const { point } = composed([link])({ x: coordinate('x').add(0.5), y: coordinate('y').add(0.5) });
    return sample(signal.size, weight, point.x.floor(), point.y.floor());
  };
  const interpolated = (): Pixels =>
    move.nudges && links.length === 1
      ? nudge(signal, move.from, composed(links))
      : resample(start, size, composed(links));
  const moved =
    direct && earlier.every((other) => other.direct)
      ? reshape(signal, size, direct, { transposes })
      : reshape(signal, size, nearest, { transposes, pixels: interpolated() });
  runs.set(moved.rgb, { start, links });
  return moved;
}

/** `a x + b y + c`, with factors that can change without compiling. */
export function linear({ x, y }: Point, [a, b, c]: readonly number[]): Value {
  return x.mul(parameter(a)).add(y.mul(parameter(b)).add(parameter(c)));
}
