/**
 * Share links. A link's token is signed, and works only while the store has a grant that ties its id to a camera. The
 * grant goes when the link is withdrawn or the camera is removed, and follows a camera that is renamed or mended.
 *
 * Nobody tells us what was edited in the config file, or typed on the command line, while the server was stopped. So a
 * grant also names the camera's source, and opens no stream of the same name that has another.
 */
import { randomBytes } from 'node:crypto';
import type { Logger } from 'pino';
import { refuse } from '../refusal.ts';
import type { Service } from '../service.ts';
import type { Stream } from '../streams/stream.ts';
import { cameraId, type Grant, LinkStore, type StoredLink } from './link-store.ts';
import type { Rights } from './rights.ts';

/** The store is rewritten whole for each new link, so a higher limit makes that slower. */
const MAX_LINKS = 10_000;
const DAY_MS = 86_400_000;

export type Link = StoredLink & { readonly id: string };

export interface LinkRequest extends Pick<Link, 'role' | 'label'> {
  readonly days?: number;
}

/** What stands in for the id of every link that release 0.1.0 made for this name. */
const earlierId = (stream: string): string => `0.1.0/${stream}`;

const opens = (grant: Grant, { name, spec }: Stream): boolean =>
  grant.stream === name && grant.cameras.includes(cameraId(spec.source));

export class Links implements AsyncDisposable {
  /** Resolves when what has happened to the cameras so far is on the disk, or has failed to get there. */
  written: Promise<void> = Promise.resolve();
  #closed = false;
  readonly #service: Service;
  readonly #store: LinkStore;
  readonly #log: Logger;

  private constructor(service: Service, store: LinkStore) {
    this.#service = service;
    this.#store = store;
    this.#log = service.options.log;
  }

  static async open(service: Service): Promise<Links> {
    return new Links(service, await LinkStore.open(service.state));
  }

  /** Call it once the streams run. With `adopt`, the admin token is one that release 0.1.0 may have signed links with. */
  follow({ adopt }: { readonly adopt: boolean }): Promise<void> {
    const { streams, settings, connections, options } = this.#service;
    const wasInFile = ({ file }: Grant): boolean => file !== undefined && file === options.file?.path;
    this.#edit((grant) => wasInFile(grant) && !streams.get(grant.stream), undefined);

    const sources = new WeakMap<Stream, unknown>();
    const notice = (stream?: Stream): void => {
      if (!stream || sources.get(stream) === stream.spec.source) return;
      sources.set(stream, stream.spec.source);
      if (adopt) this.#adopt(stream);
      connections.review();
    };
    streams.list().forEach(notice);
    streams.on('status', ({ name }) => notice(streams.get(name)));

    this.#noteFile();
    settings.on('change', () => this.#noteFile());
    streams.on('remove', (stream) => this.#edit((grant) => opens(grant, stream), undefined));
    streams.on('rename', (from, to) => this.#edit(this.#of(from), (grant) => ({ ...grant, stream: to })));
    streams.on('mend', (name, source) =>
      this.#edit(this.#of(name), (grant) => ({
        ...grant,
        cameras: [...new Set([...grant.cameras, cameraId(source)])],
      })),
    );
    return this.written;
  }

  /** What a link's token allows. While its camera is absent it stays good, so that a page can wait for the camera. */
  rights(token: string | undefined): Rights | undefined {
    const claim = token === undefined ? undefined : this.#service.tokens.verify(token);
    if (!claim) return undefined;
    const [role, name, , id = earlierId(name)] = claim;
    const { grants, adopted } = this.#store.content;
    const grant = grants.find((each) => each.id === id);
    const stream = this.#service.streams.get(grant?.stream ?? name);
    if (!grant) return id === earlierId(name) && !stream && !adopted.includes(name) ? { role, streams: [] } : undefined;
    return !stream || opens(grant, stream) ? { role, streams: [grant.stream] } : undefined;
  }

  /** A stream's links that work, newest first. */
  list(name: string): Link[] {
    const grants = this.#store.content.grants.filter(this.#of(name));
    const links = grants.flatMap(({ id, link }) => (link ? [{ id, ...link }] : []));
    return links.filter(({ token }) => this.#service.tokens.verify(token)).reverse();
  }

  async make(name: string, { role, label, days }: LinkRequest): Promise<Link> {
    const [id, now] = [randomBytes(9).toString('base64url'), new Date()];
    const expires = days === undefined ? undefined : new Date(now.getTime() + days * DAY_MS);
    const token = this.#service.tokens.sign([role, name, expires?.getTime() ?? null, id]);
    const link = { role, token, label, created: now.toISOString(), expires: expires?.toISOString() };
    const stream = this.#service.stream(name);
    await this.#store.write((content) => {
      if (this.#service.stream(name) !== stream) refuse(409, 'the stream was replaced meanwhile');
      const grants = content.grants.filter((each) => !each.link?.expires || new Date(each.link.expires) > now);
      if (grants.length >= MAX_LINKS) refuse(503, `the server is at its limit of ${MAX_LINKS} links`);
      return { ...content, grants: [...grants, { ...this.#grant(id, stream), link }] };
    });
    return { id, ...link };
  }

  /** Also ends what the link has open. */
  async withdraw(name: string, id: string): Promise<void> {
    if (!this.list(name).some((link) => link.id === id)) refuse(404, 'there is no such link');
    await this.#store.write((content) => ({ ...content, grants: content.grants.filter((each) => each.id !== id) }));
    this.#service.connections.review();
  }

  /** Close it before the streams, whose removal would end their links. */
  async [Symbol.asyncDispose](): Promise<void> {
    this.#closed = true;
    await this.written;
  }

  #of(name: string): (grant: Grant) => boolean {
    const id = cameraId(this.#service.stream(name).spec.source);
    return (grant) => grant.stream === name && grant.cameras.includes(id);
  }

  #grant(id: string, { name, spec }: Stream): Grant {
    return { id, stream: name, cameras: [cameraId(spec.source)], file: this.#fileOf(name) };
  }

  #fileOf(name: string): string | undefined {
    const { config, options } = this.#service;
    return Object.hasOwn(config.streams, name) ? options.file?.path : undefined;
  }

  /** A camera may get into the config file after its links were made. */
  #noteFile(): void {
    const isNew = ({ stream, file }: Grant): boolean => (this.#fileOf(stream) ?? file) !== file;
    this.#edit(isNew, (grant) => ({ ...grant, file: this.#fileOf(grant.stream) ?? grant.file }));
  }

  /** The links of release 0.1.0 belong to the first camera that is seen under their name. */
  #adopt(stream: Stream): void {
    if (this.#store.content.adopted.includes(stream.name)) return;
    const grant = this.#grant(earlierId(stream.name), stream);
    this.#impose((content) =>
      content.adopted.includes(stream.name)
        ? content
        : { grants: [...content.grants, grant], adopted: [...content.adopted, stream.name] },
    );
  }

  /** Replaces, or without `replace` ends, the grants that `matches` picks. */
  #edit(matches: (grant: Grant) => boolean, replace: ((grant: Grant) => Grant) | undefined): void {
    const ids = new Set(this.#store.content.grants.filter(matches).map(({ id }) => id));
    if (ids.size === 0) return;
    this.#impose((content) => ({
      ...content,
      grants: content.grants.flatMap((grant) => (ids.has(grant.id) ? (replace?.(grant) ?? []) : grant)),
    }));
  }

  #impose(change: Parameters<LinkStore['impose']>[0]): void {
    if (this.#closed) return;
    this.written = this.#store
      .impose(change)
      .catch((error: Error) =>
        this.#log.warn(`a change to the links lasts only until the server stops: ${error.message}`),
      );
  }
}
