import type { StreamInfo } from '../http/schemas.ts';

export interface Rights {
  readonly role: 'admin' | 'view' | 'publish';
  /** The streams that the role covers. Absent for an admin, who has all. */
  readonly streams?: readonly string[];
}

export const ADMIN: Rights = { role: 'admin' };
/** What a caller of an open route has. */
export const NO_RIGHTS: Rights = { role: 'view', streams: [] };

/** Whether the rights include a role, on a stream unless the role is `admin`. */
export function may(rights: Rights, role: Rights['role'], stream = ''): boolean {
  return rights.role === 'admin' || (rights.role === role && (rights.streams?.includes(stream) ?? false));
}

/** What these rights may see of a stream, if anything. Only an admin learns where it comes from and goes to. */
export function viewOf(status: StreamInfo, rights: Rights): StreamInfo | undefined {
  if (rights.role === 'admin') return status;
  return may(rights, 'view', status.name) ? { ...status, source: '', publishing: [], unsaved: [] } : undefined;
}
