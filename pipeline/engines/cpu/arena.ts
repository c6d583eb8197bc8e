import { InputError } from '../../input-error.ts';
import { alignUp } from '../../compiler/memory-plan.ts';

const PAGE_BYTES = 65536;
/** All that 32-bit WebAssembly can address. Pages cost nothing until they are touched. */
export const MOST_PAGES = 65536;
/** A load may overhang its image by a vector, and a line buffer is addressed from a strip's left edge. */
const GUARD_BYTES = 2 * PAGE_BYTES;
const ZEROS = Buffer.alloc(PAGE_BYTES);

/** WebAssembly memory that all threads share. It cannot shrink, so it is handed from one program to the next. */
export class Arena {
  readonly memory = new WebAssembly.Memory({ initial: 0, maximum: MOST_PAGES, shared: true });
  private end = GUARD_BYTES;
  private mostUsed = 0;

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

  /** Writes only to pages that an earlier program has used, so that the rest still cost nothing. */
  allocateZeroed(bytes: number): number {
    const address = this.allocate(bytes);
    for (let at = address; at < Math.min(address + bytes, this.mostUsed); at += PAGE_BYTES) {
      const page = this.view(at, Math.min(PAGE_BYTES, address + bytes - at));
      if (ZEROS.compare(page, 0, page.length, 0, page.length) !== 0) page.fill(0);
    }
    return address;
  }

  view(address: number, bytes: number): Uint8Array {
    return new Uint8Array(this.memory.buffer, address, bytes);
  }

  freeAll(): void {
    this.mostUsed = Math.max(this.mostUsed, this.end);
    this.end = GUARD_BYTES;
  }
}
