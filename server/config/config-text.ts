import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { getSystemErrorMap } from 'node:util';
import { type Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from 'yaml';
import type * as z from 'zod';
import { InputError } from '../../pipeline/input-error.ts';
import { FieldError, type FieldPath, parseFields } from './field-error.ts';

/** `${NAME}` or `${NAME:-default}`. `$${` is a literal `${`. */
const VARIABLE = /\$\$\{|\$\{(\w+)(?::-([^}]*))?\}/g;

/** A line's indentation and key. Text pasted from a web page has no-break spaces there. */
const LINE_HEAD = /^[ \u00A0-]*([\p{L}\p{N}_.-]+:[ \u00A0]+)?/gmu;

/** Room for 500 cameras with long chains. The YAML of a much larger file would hold up the server for seconds. */
const MAX_BYTES = 512 * 1024;

function checkSize(path: string, bytes: number): void {
  if (bytes > MAX_BYTES) throw new InputError(`${path} is too large: a config file may have ${MAX_BYTES / 1024} KiB`);
}

/** Text pasted from a chat or a Markdown page comes between these. */
const CODE_FENCE = /^```\w* *$/gm;

/** The system's words for why a file could not be used. */
export function systemReason(error: unknown): string {
  return getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? (error as Error).message;
}

/** A config file's YAML at one moment. Its errors name the file, the line and the field, and quote no value. */
export class ConfigText {
  readonly document: Document;
  readonly #lines = new LineCounter();
  readonly path: string;
  readonly text: string;

  constructor(path: string, text: string) {
    this.path = path;
    this.text = text;
    checkSize(path, Buffer.byteLength(text));
    const options = { lineCounter: this.#lines, prettyErrors: false, stringKeys: true, merge: true };
    const plain = text
      .replace(/^\uFEFF/, '')
      .replaceAll(/\r\n?/g, '\n')
      .replaceAll(CODE_FENCE, '')
      .replaceAll(LINE_HEAD, (head) => head.replaceAll('\u00A0', ' '));
    this.document = parseDocument(plain, { ...options, uniqueKeys: false });
    const [fault] = [...this.document.errors, ...this.document.warnings];
    // What follows a colon in the parser's message is the file's own text.
    if (fault) throw this.#errorAt(fault.pos[0], fault.message.split(/: |; /)[0]);
    this.#checkNames();
  }

  static async read(path: string): Promise<ConfigText> {
    const bytes = await buffer(createReadStream(path, { end: MAX_BYTES })).catch((error: unknown) => {
      throw new InputError(`cannot read ${path}: ${systemReason(error)}`, { cause: error });
    });
    checkSize(path, bytes.length);
    const text = bytes.toString();
    const bad = text.search(/[\uFFFD\0]/);
    if (bad < 0) return new ConfigText(path, text);
    throw new InputError(`${path}:${text.slice(0, bad).split('\n').length}: this is not UTF-8: save the file as UTF-8`);
  }

  /** The fields, or only the top-level ones that are named, with variables filled in. */
  parse<Schema extends z.ZodType>(schema: Schema, only?: readonly string[]): z.output<Schema> {
    try {
      const all = this.#data();
      const data = expand(only ? Object.fromEntries(only.map((key) => [key, all[key]])) : all, []);
      for (const issue of schema.safeParse(data).error?.issues ?? []) this.#retype(data, issue);
      return parseFields(schema, data);
    } catch (error) {
      throw this.locate(error);
    }
  }

  /** Gives a `FieldError` its file and line. Any other error comes back as it is. */
  locate(error: unknown): unknown {
    if (!(error instanceof FieldError)) return error;
    let node: unknown = this.document.contents;
    let offset = 0;
    for (const key of error.path) {
      const pair = isMap(node) ? node.items.find((item) => String(item.key) === key) : undefined;
      node = pair?.value ?? (isSeq(node) ? node.get(key, true) : undefined);
      const marker = pair?.key ?? node;
      if (isNode(marker)) offset = marker.range?.[0] ?? offset;
    }
    return this.#errorAt(offset, error.message);
  }

  /** Refuses a repeated key or an unknown alias. The library's own checks take time with the square of the file's size. */
  #checkNames(): void {
    const anchors = new Set<string | undefined>();
    visit(this.document, (_, node) => {
      if (isAlias(node) && !anchors.has(node.source)) {
        throw this.#errorAt(node.range![0], 'quote a value that starts with *');
      }
      if (isNode(node)) anchors.add(node.anchor);
      const seen = new Set<unknown>();
      for (const { key } of isMap(node) ? node.items : []) {
        if (!isScalar(key)) continue;
        if (seen.has(key.value)) throw this.#errorAt(key.range![0], 'Map keys must be unique');
        seen.add(key.value);
      }
    });
  }

  #data(): Record<string, unknown> {
    if (this.document.contents && !isMap(this.document.contents)) {
      throw new FieldError([], 'the file must hold named fields, starting with "version: 1"');
    }
    try {
      return this.document.toJS() ?? {};
    } catch (error) {
      throw new FieldError([], (error as Error).message);
    }
  }

  /** YAML guesses types, and a variable has none: `007` may be a name, `"${PORT}"` a number and `yes` a switch. */
  #retype(data: unknown, issue: z.core.$ZodIssue): void {
    const { path } = issue;
    if (issue.code !== 'invalid_type' && issue.code !== 'invalid_value') return;
    const parent = path
      .slice(0, -1)
      .reduce((each, key) => each[key] as typeof each, data as Record<PropertyKey, unknown>);
    const key = path.at(-1)!;
    const value = parent[key];
    // An empty field is one that was left out, but a stream or a preset that is only a name is a mistake.
    const isEntry = typeof key === 'number' || (path.length === 2 && (path[0] === 'streams' || path[0] === 'presets'));
    if (value === null && !isEntry) delete parent[key];
    if (value === undefined || typeof value === 'object') return;
    const node = this.document.getIn(path, true);
    const typed = String(typeof value !== 'string' && isScalar(node) ? node.source : value);
    const expected = issue.code === 'invalid_type' ? issue.expected : typeof issue.values[0];
    if (expected === 'string') parent[key] = typed;
    if (expected === 'number' && typed.trim() !== '') parent[key] = Number(typed);
    if (expected === 'boolean' && /^(true|yes|on|false|no|off)$/i.test(typed)) parent[key] = /^(t|y|on)/i.test(typed);
  }

  #errorAt(offset: number, message: string): InputError {
    return new InputError(`${this.path}:${this.#lines.linePos(offset).line}: ${message}`);
  }
}

/** Fills in variables after parsing, so that no value can change the file's structure. */
function expand(value: unknown, path: FieldPath): unknown {
  if (path.length > 16) throw new FieldError(path.slice(0, 2), 'it contains itself');
  if (Array.isArray(value)) return value.map((item, index) => expand(item, [...path, index]));
  if (typeof value === 'object' && value !== null) {
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, expand(item, [...path, key])]));
  }
  if (typeof value !== 'string') return value;
  return value.replaceAll(VARIABLE, (_, name?: string, fallback?: string) => {
    if (!name) return '${';
    const found = fallback === undefined ? process.env[name] : process.env[name] || fallback;
    if (found === undefined) throw new FieldError(path, `the environment variable ${name} is not set`);
    return found;
  });
}
