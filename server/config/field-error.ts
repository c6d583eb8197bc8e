import type * as z from 'zod';
import { InputError } from '../../pipeline/input-error.ts';

export type FieldPath = readonly PropertyKey[];

/** A key that is not a plain word may be a piece of a password that a stray comma cut off. */
const shown = (key: PropertyKey): string => (/^[\p{L}\p{N}_. -]{1,64}$/u.test(String(key)) ? String(key) : '***');

/** A fault in one field of the config file or of a request. It never repeats the field's value. */
export class FieldError extends InputError {
  readonly path: FieldPath;
  readonly reason: string;

  constructor(path: FieldPath, reason: string) {
    const field = path.map((key, i) => (typeof key === 'number' ? `[${key}]` : `${i > 0 ? '.' : ''}${shown(key)}`));
    super(path.length > 0 ? `${field.join('')}: ${reason}` : reason);
    this.path = path;
    this.reason = reason;
  }
}

/** Puts an `InputError` at, or under, a field. Any other error comes back as it is. */
export function underField(path: FieldPath, error: unknown): unknown {
  if (error instanceof FieldError) return new FieldError([...path, ...error.path], error.reason);
  return error instanceof InputError ? new FieldError(path, error.message) : error;
}

export function atField<T>(path: FieldPath, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw underField(path, error);
  }
}

const TYPES: Record<string, string> = {
  string: 'text',
  int: 'a whole number',
  number: 'a number',
  boolean: 'true or false',
  array: 'a list',
  tuple: 'a list',
};

/** Plain words for the issues that a schema has no message of its own for. */
const plainWords: z.core.$ZodErrorMap = (issue) => {
  switch (issue.code) {
    case 'invalid_type':
      return issue.input === undefined ? 'is missing' : `must be ${TYPES[issue.expected] ?? 'a set of named fields'}`;
    case 'invalid_value':
      return `must be one of ${issue.values.join(', ')}`;
    case 'invalid_key':
      return `the name ${issue.issues[0].message}`;
    case 'unrecognized_keys':
      return `is not a known field; there are ${Object.keys((issue.inst as z.ZodObject).shape).join(', ')}`;
    default:
      return undefined;
  }
};

/** Throws a `FieldError` for the first fault. A misspelt field comes first, because it explains a missing one. */
export function parseFields<Schema extends z.ZodType>(schema: Schema, data: unknown): z.output<Schema> {
  const result = schema.safeParse(data, { error: plainWords });
  if (result.success) return result.data;
  const { issues } = result.error;
  const issue =
    issues.find(({ path }) => path[0] === 'version') ??
    issues.find(({ code }) => code === 'unrecognized_keys') ??
    issues[0];
  throw new FieldError(issue.code === 'unrecognized_keys' ? [...issue.path, issue.keys[0]] : issue.path, issue.message);
}
