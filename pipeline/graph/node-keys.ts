import { ARITHMETIC, type Value } from './value.ts';

/** Names nodes by their structure. Objects and functions count by identity, numbered in the order that they are met. */
export class NodeKeys {
  private readonly ids = new Map<unknown, number>();

  idOf(thing: unknown): number {
    return this.ids.getOrInsert(thing, this.ids.size);
  }

  /** Equal for the same operation. */
  operationOf({ op, operation }: Value): string {
    if (op in ARITHMETIC) return op;
    let key = '';
    for (const field of Object.values(operation)) {
      if (typeof field !== 'object' && typeof field !== 'function') key += `${field} `;
      else key += 'width' in field ? `${field.width}x${field.height} ` : `#${this.idOf(field)} `;
    }
    return key;
  }

  /** Equal for graphs of the same shape that were walked alike. The nodes come after their arguments. */
  shapeOf(nodes: readonly Value[]): string {
    let shape = '';
    for (const value of nodes) {
      shape += `;${this.idOf(value)}=${this.operationOf(value)}`;
      for (const arg of value.args) shape += ` ${this.idOf(arg)}`;
    }
    return shape;
  }
}
