import type { Value } from './value.ts';

/** Names nodes by their structure. Objects and functions count by identity, numbered in the order that they are met. */
export class NodeKeys {
  private readonly ids = new Map<unknown, number>();

  idOf(thing: unknown): number {
    return this.ids.getOrInsert(thing, this.ids.size);
  }

  /** Equal for the same operation on the same arguments. */
  keyOf({ operation, args }: Value): string {
    let key = '';
    for (const field of Object.values(operation)) {
      if (typeof field !== 'object' && typeof field !== 'function') key += `${field} `;
      else key += 'width' in field ? `${field.width}x${field.height} ` : `#${this.idOf(field)} `;
    }
    return key + args.map((arg) => this.idOf(arg)).join();
  }
}
