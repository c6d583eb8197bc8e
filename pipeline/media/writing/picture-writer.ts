import { timed } from '../../loop/step-times.ts';
import { Encoder } from '../encoder.ts';
import type { AvFrame, Packet } from '../ffmpeg.ts';
import type { Input } from '../input.ts';
import {
  attachStillMetadata,
  describesScene,
  embedStillMetadata,
  holdsExif,
  profileFits,
  readStillMetadata,
  type StillMetadata,
} from '../metadata/still-metadata.ts';
import { readStillParts, type StillParts, withNotes } from '../metadata/still-parts.ts';
import type { Picture } from '../picture.ts';
import type { Encoding } from './encoding.ts';
import { describeTrack } from './tracks.ts';
import type { Writer, WriterOptions } from './writer.ts';

/** Writes each frame as a picture file of its own. */
export class PictureWriter implements Writer {
  encoderName: string | undefined;
  #notes?: StillParts['notes'];
  readonly #input?: Input;
  readonly #options: WriterOptions;
  readonly #store: (file: Buffer) => Promise<void>;

  constructor(store: (file: Buffer) => Promise<void>, input: Input | undefined, options: WriterOptions) {
    this.#store = store;
    this.#input = input;
    this.#options = options;
    for (const stream of input?.streams ?? []) if (stream !== input?.video) options.dropped(describeTrack(stream));
  }

  carry(packet: Packet): void {
    if (!this.#input?.still) return;
    const { format, dropped, warn } = this.#options;
    const { notes, lost, cutShort } = readStillParts(packet.data ?? Buffer.alloc(0));
    for (const what of lost) dropped(what);
    if (notes?.format === format) this.#notes = notes;
    else if (notes?.blocks.length) dropped('the text metadata (XMP, IPTC or comments)');
    if (cutShort) warn('the picture is cut short; what could be decoded was kept');
  }

  async write(taken: AvFrame, encoding: Encoding, source: Picture | undefined): Promise<void> {
    using frame = taken;
    const { format, times } = this.#options;
    const metadata = source ? this.#carried(source.av, encoding) : {};
    attachStillMetadata(frame, metadata);
    this.encoderName = encoding.name;
    const encoded = await timed(times, 'encode', encodePicture(frame, encoding));
    const file = this.#notes?.blocks.length ? withNotes(encoded, this.#notes) : encoded;
    await timed(times, 'write', this.#store(embedStillMetadata(format, file, frame, metadata)));
  }

  #carried(source: AvFrame, encoding: Encoding): StillMetadata {
    const { profile, exif } = readStillMetadata(source);
    const { format, dropped } = this.#options;
    const keepsProfile = profile && profileFits(profile, encoding.pixels.layout === 'gray');
    const keepsExif = exif && holdsExif(format, exif);
    if (profile && !keepsProfile) dropped('the colour profile');
    if (exif && !keepsExif && describesScene(source)) dropped('the EXIF metadata');
    return { profile: keepsProfile ? profile : undefined, exif: keepsExif ? exif : undefined };
  }

  async finish(): Promise<void> {}

  async [Symbol.asyncDispose](): Promise<void> {}
}

/** A frame as the bytes of a picture file. */
export async function encodePicture(frame: AvFrame, settings: Pick<Encoding, 'name' | 'options'>): Promise<Buffer> {
  using encoder = await Encoder.open(frame, settings);
  using packet = (await encoder.encode(frame))[0] ?? (await encoder.encode(null))[0];
  return packet.data!;
}
