import { signal } from '@preact/signals';
import { adoptToken, unescaped, watched } from './connection/address.ts';

export type Section = 'cameras' | 'files' | 'recordings';

function read(): { section?: string; item?: string } {
  const [, section, item] = location.hash.split('/');
  return { section, item: item && unescaped(item) };
}

/** The place in the studio. It is in the fragment, `#/cameras/porch`, so it works under any path prefix. */
export const route = signal(read());
addEventListener('hashchange', () => (watched || adoptToken() ? location.reload() : (route.value = read())));

export function hrefOf(section: Section, item?: string): string {
  return `${location.pathname}${location.search}#/${section}${item ? `/${encodeURIComponent(item)}` : ''}`;
}

export function go(section: Section, item?: string): void {
  location.assign(hrefOf(section, item));
}
