export const TIFF_TYPE = { byte: 1, short: 3, long: 4, rational: 5, bytes: 7 };
/** An entry is a tag (2 bytes), a type (2), a count (4), and the value or its offset (4). */
export const TIFF_ENTRY_BYTES = 12;
const VALUE_BYTES = { [TIFF_TYPE.byte]: 1, [TIFF_TYPE.short]: 2, [TIFF_TYPE.rational]: 8 };

/** A list of tags in a TIFF file, or in EXIF, which has the same structure. Changes are made in the buffer itself. */
export class TiffDirectory {
  readonly #file: Buffer;
  readonly #order: 'LE' | 'BE';
  readonly #start: number;
  readonly #end: number;

  private constructor(file: Buffer, start: number | undefined) {
    this.#file = file;
    this.#order = file[0] === 0x49 ? 'LE' : 'BE';
    const at = start ?? this.#read(4, 4);
    this.#start = at + 2;
    this.#end = this.#start + TIFF_ENTRY_BYTES * this.#read(at, 2);
  }

  /** The first directory, or the one at an offset. Undefined if it is not TIFF, or not whole. */
  static read(file: Buffer, offset?: number): TiffDirectory | undefined {
    if (!['II*\0', 'MM\0*'].includes(file.toString('latin1', 0, 4)) || offset === 0) return undefined;
    const directory = new TiffDirectory(file, offset);
    return directory.#end + 4 <= file.length ? directory : undefined;
  }

  get entries(): Buffer {
    return this.#file.subarray(this.#start, this.#end);
  }

  /** The offset of the next page or of a thumbnail, or 0. */
  get next(): number {
    return this.#read(this.#end, 4);
  }

  set next(offset: number) {
    this.#write(this.#end, 4, offset);
  }

  /** A tag's first value. */
  get(tag: number): number | undefined {
    const entry = this.#find(tag);
    if (entry === undefined) return undefined;
    const type = this.#read(entry + 2, 2);
    const bytes = VALUE_BYTES[type] ?? 4;
    const at = bytes * this.#read(entry + 4, 4) > 4 ? this.#read(entry + 8, 4) : entry + 8;
    return type === TIFF_TYPE.rational ? this.#read(at, 4) / this.#read(at + 4, 4) : this.#read(at, bytes);
  }

  /** Changes a tag of one whole number, if it is there. */
  set(tag: number, value: number): void {
    const entry = this.#find(tag);
    if (entry === undefined) return;
    const isShort = value <= 0xffff;
    this.#write(entry + 2, 2, isShort ? TIFF_TYPE.short : TIFF_TYPE.long);
    this.#write(entry + 4, 4, 1);
    this.#write(entry + 8, 4, 0);
    this.#write(entry + 8, isShort ? 2 : 4, value);
  }

  /** Gives entries other tags, and keeps them in the rising order that decoders demand. */
  rename(tags: ReadonlyMap<number, number>): void {
    const entries = this.#positions().map((at) => {
      const old = this.#read(at, 2);
      const tag = tags.get(old) ?? old;
      this.#write(at, 2, tag);
      return { tag, bytes: this.#file.subarray(at, at + TIFF_ENTRY_BYTES) };
    });
    Buffer.concat(entries.sort((a, b) => a.tag - b.tag).map(({ bytes }) => bytes)).copy(this.entries);
  }

  #positions(): number[] {
    return Array.from({ length: this.entries.length / TIFF_ENTRY_BYTES }, (_, i) => this.#start + i * TIFF_ENTRY_BYTES);
  }

  #find(tag: number): number | undefined {
    return this.#positions().find((at) => this.#read(at, 2) === tag);
  }

  /** 0 outside the file. */
  #read(at: number, bytes: number): number {
    return at + bytes > this.#file.length ? 0 : this.#file[`readUInt${this.#order}`](at, bytes);
  }

  #write(at: number, bytes: number, value: number): void {
    this.#file[`writeUInt${this.#order}`](value, at, bytes);
  }
}
