import { InputError } from '../../input-error.ts';
import { alignUp } from '../../compiler/memory-plan.ts';

const PAGE_BYTES = 65536;
/** All that 32-bit WebAssembly can address. Pages cost nothing until they are touched. */
export const MOST_PAGES = 65536;
/** A load may overhang its image by a vector, and a line buffer is addressed from a strip's left edge. */
const GUARD_BYTES = 2 * PAGE_BYTES;

/** WebAssembly memory that all threads share. It cannot shrink, so it is handed from one program to the next. */
export class Arena {
  readonly memory = new WebAssembly.Memory({ initial: 0, maximum: MOST_PAGES, shared: true });
  private end = GUARD_BYTES;

  get used(): number {
    return this.end;
  }

  allocate(bytes: number): number {
    const [address, end] = [this.end, alignUp(this.end + bytes, 64)];
    const pages = Math.ceil((end + GUARD_BYTES) / PAGE_BYTES);
    if (pages > MOST_PAGES)
      throw new InputError('this chain needs over 4 GB at this frame size, which the CPU engine cannot address');
    this.memory.grow(Math.max(0, pages - this.memory.buffer.byteLength / PAGE_BYTES));
    this.end = end;
    return address;
  }

  view(address: number, bytes: number): Uint8Array {
    return new Uint8Array(this.memory.buffer, address, bytes);
  }

  freeAll(): void {
    this.end = GUARD_BYTES;
  }
}
