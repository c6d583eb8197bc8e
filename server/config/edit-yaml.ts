import { type Document, isCollection, isMap, isNode, isScalar, isSeq, type Node, visit, YAMLMap } from 'yaml';
import { InputError } from '../../pipeline/input-error.ts';
import type { ConfigText } from './config-text.ts';

/** Sets the field at a path, or removes it if there is no value. A function makes any other change. */
export type Edit = readonly [path: readonly string[], value?: unknown] | ((document: Document) => void);

/** Renames a stream where it stands, with its comments, and in the tokens that name it. */
export function renameStream(from: string, to: string, hasEntry: boolean): Edit {
  return (document) => {
    const [streams, tokens] = [document.get('streams'), document.get('tokens')];
    const entry = isMap(streams) ? streams.items.find(({ key }) => String(key) === from) : undefined;
    if (hasEntry && !entry) throw new InputError(`"${from}" comes from a YAML anchor: rename it in the file`);
    if (entry) entry.key = Object.assign(document.createNode(to), commentsOf(entry.key as Node));
    if (!isSeq(tokens)) return;
    visit(tokens, {
      Scalar: (key, node) => (typeof key === 'number' && node.source === from ? document.createNode(to) : undefined),
    });
  };
}

const commentsOf = ({ comment, commentBefore, spaceBefore }: Node): object => ({ comment, commentBefore, spaceBefore });

/** The file with the edits made. Every comment stays, as do variables, line endings and the byte order mark. */
export function editYaml({ document: original, text }: ConfigText, edits: readonly Edit[]): string {
  const document = original.clone();
  for (const edit of edits) {
    if (typeof edit === 'function') {
      edit(document);
      continue;
    }
    const [path, value] = edit;
    detachAliases(document, path);
    const before = comments(document);
    const parent = value === undefined ? document.getIn(path.slice(0, -1)) : mapAt(document, path.slice(0, -1));
    if (!isMap(parent)) continue;
    const key = path.at(-1)!;
    if (value !== undefined) parent.set(key, merge(document, parent.get(key, true), value));
    else parent.delete(key);
    // A field that `<<` brings in can only be emptied.
    if (value === undefined && Object.hasOwn(parent.toJS(document), key)) parent.set(key, null);

    const after = comments(document);
    const lost = before.filter((comment) => !after.includes(comment) || !after.splice(after.indexOf(comment), 1));
    if (lost.length > 0) parent.commentBefore = [parent.commentBefore ?? [], lost].flat().join('\n');
  }
  const edited = document.toString({ lineWidth: 0 });
  return (
    (text.startsWith('\uFEFF') ? '\uFEFF' : '') + (text.includes('\r\n') ? edited.replaceAll('\n', '\r\n') : edited)
  );
}

function mapAt(document: Document, path: readonly string[]): YAMLMap {
  return path.reduce((parent, key) => {
    const old = parent.get(key, true) as unknown;
    const map = isMap(old) ? old : new YAMLMap();
    if (map.items.length === 0) map.flow = false;
    parent.set(key, map);
    return map;
  }, document.contents as YAMLMap);
}

/** Reuses the nodes of `old` where it can, because comments hang on them. A chain's steps are matched by stage. */
function merge(document: Document, old: unknown, value: unknown): unknown {
  if (Array.isArray(value)) {
    const list = isSeq(old) && old.items.length > 0 ? old : document.createNode([] as unknown[]);
    const unused = [...list.items];
    list.items = value.map((step: { stage?: string }) => {
      const index = unused.findIndex((item) => isMap(item) && item.get('stage') === step.stage);
      return index < 0 ? document.createNode(step, { flow: true }) : merge(document, unused.splice(index, 1)[0], step);
    });
    return list;
  }
  if (typeof value !== 'object' || value === null) {
    if (!isScalar(old) || typeof old.value !== typeof value) return document.createNode(value);
    return old.value === value ? old : Object.assign(old, { value, source: undefined, minFractionDigits: undefined });
  }
  if (!isMap(old)) return document.createNode(value);
  old.items = old.items.filter(({ key }) => Object.hasOwn(value, String(key)));
  for (const [key, item] of Object.entries(value)) old.set(key, merge(document, old.get(key, true), item));
  return old;
}

/** Turns into copies the aliases through which an edit at `path` would change something else. */
function detachAliases(document: Document, path: readonly string[]): void {
  const touched = new Set<unknown>();
  for (const [depth] of path.entries()) {
    touched.add(document.getIn(path.slice(0, depth + 1), true));
    const target = document.getIn(path, true);
    if (isCollection(target)) visit(target, { Node: (_, node) => void touched.add(node) });
    visit(document, {
      Alias: (_, alias) => {
        const source = alias.resolve(document)!;
        if (!touched.has(alias) && !touched.has(source)) return undefined;
        const copy = source.clone() as Node;
        visit(copy, {
          Node: (__, node) => void Object.assign(node, { anchor: null, comment: null, commentBefore: null }),
        });
        return Object.assign(copy, commentsOf(alias));
      },
    });
  }
}

function comments(document: Document): string[] {
  const found: (string | null | undefined)[] = [];
  visit(document, (_, node) => void (isNode(node) && found.push(node.commentBefore, node.comment)));
  return found.flatMap((comment) => comment?.split('\n') ?? []).filter((line) => line !== '');
}
