import * as z from 'zod';
import { MAX_SIDE } from '../frame/format.ts';
import type { Signal } from '../signal/signal.ts';

type Condition = Readonly<Record<string, boolean>>;
export const ADAPTIVE: Condition = { adaptive: true };
export const FIXED: Condition = { adaptive: false };

/** What a control or a reference entry needs to know of a parameter. */
export type ParameterInfo = {
  readonly meaning: string;
  /** It has an effect only while these other parameters have these values. */
  readonly when?: Condition;
} & (
  | {
      readonly kind: 'number';
      readonly unit: string;
      readonly min: number;
      readonly max: number;
      readonly step: number;
      readonly default: number;
    }
  | { readonly kind: 'switch'; readonly default: boolean }
  | { readonly kind: 'choice'; readonly choices: readonly (string | number)[]; readonly default: string | number }
  /** Text like `x,y x,y x,y`, with a semicolon between polygons. */
  | { readonly kind: 'points'; readonly unit: 'px' | '%'; readonly default: string }
  /** A path on the machine that runs the engine. */
  | { readonly kind: 'file'; readonly default: string }
);

export interface Parameter<Type = unknown> {
  readonly info: ParameterInfo;
  readonly schema: z.ZodType<Type>;
}

type Values<Parameters> = {
  readonly [Name in keyof Parameters]: Parameters[Name] extends Parameter<infer Type> ? Type : never;
};

/**
 * The parameters that the studio lets a user drag, on the picture that the stage receives. A `rectangle` is `x`, `y`,
 * `width` and `height`. A `line` is a smear's `length` and `angle`, which can also be estimated from a marked region.
 */
export type Drawable =
  | { readonly shape: 'rectangle' }
  | { readonly shape: 'line' }
  /** `parameter` is of the kind `points`. `corners` are four, convex and clockwise. */
  | { readonly shape: 'polygons' | 'corners'; readonly parameter: string };

export interface Stage<Parameters extends Record<string, Parameter> = Record<string, Parameter>> {
  readonly name: string;
  readonly summary: string;
  readonly parameters: Parameters;
  /** Whether it moves pixels, so that a before and after view must run it on the original too. */
  readonly geometric?: boolean;
  /** It hides pixels from all who look. It runs before every other stage, and on the original of a view of both. */
  readonly hides?: boolean;
  /** It changes nothing in a clip's first frame, so a still goes without it. */
  readonly temporal?: boolean;
  /** Values with which it frames the picture as ever, but needs no other frame: for a still, and for that original. */
  readonly timeless?: Partial<Values<Parameters>>;
  readonly drawing?: Drawable;
  /** Builds the stage's arithmetic. Every channel must come out between 0 and 1, as it came in. */
  apply(signal: Signal, values: Values<Parameters>): Signal;
}

export function defineStage<Parameters extends Record<string, Parameter>>(stage: Stage<Parameters>): Stage {
  return stage;
}

/** A `step` of 1 asks for a whole number; any other is only a slider's resolution. */
export function number(info: Omit<Extract<ParameterInfo, { kind: 'number' }>, 'kind'>): Parameter<number> {
  const error = `must be a ${info.step === 1 ? 'whole ' : ''}number from ${info.min} to ${info.max}`;
  const schema = (info.step === 1 ? z.int({ error }) : z.number({ error })).min(info.min).max(info.max);
  return { info: { kind: 'number', ...info }, schema };
}

export function toggle(info: { default: boolean; meaning: string }): Parameter<boolean> {
  return { info: { kind: 'switch', ...info }, schema: z.boolean({ error: 'must be true or false' }) };
}

export function choice<const Choice extends string | number>(info: {
  choices: readonly Choice[];
  default: NoInfer<Choice>;
  meaning: string;
}): Parameter<Choice> {
  const schema = z.literal(info.choices, { error: `must be one of ${info.choices.join(', ')}` });
  return { info: { kind: 'choice', ...info }, schema };
}

export function file(meaning: string): Parameter<string> {
  return { info: { kind: 'file', default: '', meaning }, schema: z.string({ error: 'must be the path of a file' }) };
}

/** The time constant of a stage that measures the picture. */
export function smoothing(when?: Condition): Parameter<number> {
  const meaning = 'How long it takes to follow a change in the scene. A cut is followed at once.';
  return number({ unit: 's', min: 0, max: 10, step: 0.05, default: 1, when, meaning });
}

/** For a stage whose gain is bounded by the picture's noise. */
export function boost(): Parameter<number> {
  const meaning = 'Allows this many times the gain in a very dark picture with fine noise. Use it after a denoiser.';
  return number({ unit: 'x', min: 1, max: 8, step: 0.1, default: 1, when: ADAPTIVE, meaning });
}

/** For a stage that finds an exposure. */
export function darkness(): Parameter<number> {
  const meaning = 'The share of the darkness, in stops, that stays, so that night is dimmer than day.';
  return number({ unit: '%', min: 0, max: 100, step: 1, default: 0, when: ADAPTIVE, meaning });
}

const WIDEST_RADIUS = 48;

export function radius(pixels: number): Parameter<number> {
  const meaning = 'The kernel is 2 * radius + 1 wide.';
  return number({ unit: 'px', min: 0, max: WIDEST_RADIUS, step: 1, default: pixels, meaning });
}

export function sigma(pixels: number, meaning: string): Parameter<number> {
  return number({ unit: 'px', min: 0.1, max: WIDEST_RADIUS, step: 0.1, default: pixels, meaning });
}

/** A position or length in the picture. */
export function pixels(meaning: string): Parameter<number> {
  return number({ unit: 'px', min: 0, max: MAX_SIDE, step: 1, default: 0, meaning });
}
