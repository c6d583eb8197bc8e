import * as z from 'zod';
import type { Parameter } from './stage.ts';

export type Polygon = readonly (readonly [x: number, y: number])[];

const NUMBER = String.raw`-?\d*\.?\d+`;
const POINT = new RegExp(`^${NUMBER},${NUMBER}$`);

function words(text: string): string[][] {
  const polygons = text.replaceAll(/\s+/g, ' ').replaceAll(/ ?, ?/g, ',').split(';');
  return polygons.map((polygon) => polygon.split(' ').filter(Boolean)).filter(({ length }) => length > 0);
}

/** Reads `x,y x,y x,y; x,y ...`, which `points` has checked. */
export function readPolygons(text: string): Polygon[] {
  return words(text).map((polygon) => polygon.map((point) => point.split(',').map(Number) as [number, number]));
}

/** Room for a few hundred points. Each costs time whenever the chain changes. */
const LONGEST_TEXT = 8192;

/** Points on the picture, as text, so that they go wherever a number does. `faultOf` says what is wrong with them. */
export function points(
  info: { unit: 'px' | '%'; meaning: string },
  faultOf: (polygons: readonly Polygon[]) => string | undefined,
): Parameter<string> {
  const error = 'must be points like "10,20 30,20 30,40"';
  const schema = z
    .string({ error })
    .max(LONGEST_TEXT, `may have at most ${LONGEST_TEXT} characters`)
    .superRefine((text, context) => {
      const stray = words(text)
        .flat()
        .find((word) => !POINT.test(word));
      const fault = stray === undefined ? faultOf(readPolygons(text)) : `${error}, and "${stray}" is no point`;
      if (fault) context.addIssue(fault);
    });
  return { info: { kind: 'points', default: '', ...info }, schema };
}
