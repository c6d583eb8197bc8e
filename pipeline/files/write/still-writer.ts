import type { Size } from '../../frame/format.ts';
import { timed } from '../../loop/step-times.ts';
import { Encoder } from '../../ffmpeg/encoder.ts';
import type { AvFrame, AvOptions, Packet } from '../../ffmpeg/ffmpeg.ts';
import type { Demuxer } from '../../ffmpeg/demuxer.ts';
import {
  attachStillMetadata,
  describesScene,
  embedStillMetadata,
  holdsExif,
  profileFits,
  readStillMetadata,
  type StillMetadata,
  updateExif,
} from '../metadata/still-metadata.ts';
import { readStillParts, type StillParts, withNotes } from '../metadata/still-parts.ts';
import type { Picture } from '../../ffmpeg/picture.ts';
import type { Encoding } from './encoding.ts';
import { describeTrack } from './tracks.ts';
import { MAY_SHOW, type Writer, type WriterOptions } from './writer.ts';

/** Writes each frame as a still. */
export class StillWriter implements Writer {
  encoderName: string | undefined;
  /** Of the input's first still, until that is written. */
  #parts?: StillParts;
  #hasRead = false;
  readonly #input?: Demuxer;
  readonly #options: WriterOptions;
  readonly #store: (file: Buffer) => Promise<void>;

  constructor(store: (file: Buffer) => Promise<void>, input: Demuxer | undefined, options: WriterOptions) {
    this.#store = store;
    this.#input = input;
    this.#options = options;
    for (const stream of input?.streams ?? []) if (stream !== input?.video) options.dropped(describeTrack(stream));
  }

  carry(packet: Packet): void {
    if (this.#hasRead || !(this.#input?.still || this.#input?.pictures)) return;
    this.#hasRead = true;
    const { format, dropped, warn, masked } = this.#options;
    const { notes, lost, cutShort } = (this.#parts = readStillParts(packet.data ?? Buffer.alloc(0)));
    for (const what of lost) dropped(what);
    if (masked) this.#parts = { ...this.#parts, notes: undefined };
    if (notes?.blocks.length && (masked || notes.format !== format))
      dropped(`the text metadata (XMP, IPTC or comments)${masked ? MAY_SHOW : ''}`);
    if (cutShort) warn('the picture is cut short; what could be decoded was kept');
  }

  async write(taken: AvFrame, { name, options, pixels }: Encoding, source: Picture | undefined): Promise<void> {
    using frame = taken;
    const { format, times } = this.#options;
    const { notes, exif, dpi } = this.#parts ?? {};
    this.#parts = undefined;
    const metadata = { ...(source && this.#carried(source.av, exif, frame, pixels.layout === 'gray')), dpi };
    attachStillMetadata(frame, metadata);
    this.encoderName = name;
    // The PNG and TIFF encoders take `dpi`, and the others pass over it.
    const encoded = await timed(times, 'encode', encodeStill(frame, name, { ...options, ...(dpi && { dpi }) }));
    const file = notes?.format === format && notes.blocks.length > 0 ? withNotes(encoded, notes) : encoded;
    await timed(times, 'write', this.#store(embedStillMetadata(format, file, frame, metadata)));
  }

  #carried(source: AvFrame, storedExif: Buffer | undefined, size: Size, grey: boolean): StillMetadata {
    const { profile, exif: decodedExif } = readStillMetadata(source);
    const { format, dropped, masked } = this.#options;
    // EXIF that FFmpeg could not read holds an orientation that has not been applied.
    const exif = decodedExif && updateExif(storedExif ?? decodedExif, size);
    const keepsProfile = profile && profileFits(profile, grey);
    // Cameras put previews in their own notes too, in layouts that only they know.
    const keepsExif = exif && !masked && holdsExif(format, exif);
    if (profile && !keepsProfile) dropped('the colour profile');
    if (exif && !keepsExif && describesScene(source)) dropped(`the EXIF metadata${masked ? MAY_SHOW : ''}`);
    return { profile: keepsProfile ? profile : undefined, exif: keepsExif ? exif : undefined };
  }

  async finish(): Promise<void> {}

  async [Symbol.asyncDispose](): Promise<void> {}
}

/** A frame as the bytes of a still. */
async function encodeStill(frame: AvFrame, name: string, options: AvOptions): Promise<Buffer> {
  using encoder = await Encoder.open(frame, { name, options });
  using packet = (await encoder.encode(frame))[0] ?? (await encoder.encode(null))[0];
  return packet.data!;
}
