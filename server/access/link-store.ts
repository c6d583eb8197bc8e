import { hash } from 'node:crypto';
import * as z from 'zod';
import type { Source } from '../../pipeline/live/sources/source.ts';
import type { StateFolder } from '../state/state-folder.ts';
import type { Store } from '../state/store.ts';

const linkSchema = z.object({
  role: z.enum(['view', 'publish']),
  token: z.string(),
  label: z.string().optional(),
  created: z.iso.datetime(),
  expires: z.iso.datetime().optional(),
});

const grantSchema = z.object({
  id: z.string(),
  /** The camera's present name. */
  stream: z.string(),
  /** Each `cameraId` that the camera has had. */
  cameras: z.array(z.string()),
  /** The config file that has the camera, if one does. */
  file: z.string().optional(),
  /** Absent where the grant stands for all the links that release 0.1.0 made, which were never stored. */
  link: linkSchema.optional(),
});

const contentSchema = z.object({
  grants: z.array(grantSchema),
  /** The names that have had their one grant for links of release 0.1.0. */
  adopted: z.array(z.string()),
});

/** Ties a link's id to a camera. */
export type Grant = z.infer<typeof grantSchema>;
export type StoredLink = z.infer<typeof linkSchema>;
type Content = z.infer<typeof contentSchema>;
type Change = (content: Content) => Content;

/** Tells cameras apart by where their pictures come from. A new password or certificate does not make a new camera. */
export function cameraId(source: Source): string {
  const address = source.kind === 'network' ? source.urls[0].replace(/\/\/[^/]*@/, '//') : JSON.stringify(source);
  return hash('sha256', address, 'base64url');
}

/** The links' file in the state folder, and the changes that are on their way to it. */
export class LinkStore {
  readonly #store: Store<Content>;
  readonly #unwritten = new Set<Change>();

  private constructor(store: Store<Content>) {
    this.#store = store;
  }

  static async open(state: StateFolder): Promise<LinkStore> {
    const initial = { grants: [], adopted: [] };
    return new LinkStore(await state.open<Content>({ name: 'links', version: 1, schema: contentSchema, initial }));
  }

  get content(): Content {
    return this.#unwritten.values().reduce((content, change) => change(content), this.#store.value);
  }

  /** Makes a change that counts only once it is on the disk. */
  async write(change: Change = (content) => content): Promise<void> {
    let carried: Change[] = [];
    await this.#store.update((content) => {
      carried = [...this.#unwritten];
      return change(carried.reduce((each, earlier) => earlier(each), content));
    });
    for (const each of carried) this.#unwritten.delete(each);
  }

  /** Makes a change that counts at once. If it cannot be written, it goes along with the next write. */
  impose(change: Change): Promise<void> {
    this.#unwritten.add(change);
    return this.write();
  }
}
