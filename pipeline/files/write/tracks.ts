import {
  AV_CODEC_ID_MOV_TEXT,
  AV_CODEC_ID_SUBRIP,
  AV_CODEC_ID_WEBVTT,
  AV_DISPOSITION_ATTACHED_PIC,
  AVMEDIA_TYPE_ATTACHMENT,
  AVMEDIA_TYPE_SUBTITLE,
} from 'node-av/constants';
import { avGetCodecName, avGetMediaTypeString, Codec, type Stream } from 'node-av/lib';
import { AudioConverter } from '../../ffmpeg/audio-converter.ts';
import { dictionary, type Packet, rational } from '../../ffmpeg/ffmpeg.ts';
import { carriedTags, type Tags } from '../metadata/tags.ts';
import type { Muxer } from '../../ffmpeg/muxer.ts';
import { AdtsTrack } from './adts-track.ts';
import type { Container } from './formats.ts';
import { convertCue, isTextSubtitle, MOV_TEXT_HEADER, type TextFormat } from './subtitles.ts';
import type { Track } from './writer.ts';

const TEXT_CODECS = { mov_text: AV_CODEC_ID_MOV_TEXT, subrip: AV_CODEC_ID_SUBRIP, webvtt: AV_CODEC_ID_WEBVTT };

export function codecName(stream: Stream): string {
  return avGetCodecName(stream.codecpar.codecId) ?? 'unknown';
}

/** For people: `audio track 2 (ac3)`. */
export function describeTrack(stream: Stream): string {
  const { codecType, codecId, codecTagString } = stream.codecpar;
  if (stream.hasDisposition(AV_DISPOSITION_ATTACHED_PIC)) return 'the cover art';
  const codec = codecId === 0 ? codecTagString : codecName(stream);
  return `${avGetMediaTypeString(codecType) ?? 'unknown'} track ${stream.index} (${codec})`;
}

/** Cover art, or an attachment that is no font. */
export function mayHoldPicture(stream: Stream): boolean {
  if (stream.hasDisposition(AV_DISPOSITION_ATTACHED_PIC)) return true;
  return stream.codecpar.codecType === AVMEDIA_TYPE_ATTACHMENT && !/^[to]tf$/.test(codecName(stream));
}

export function setTags(
  target: Pick<Stream, 'metadata'>,
  tags: Readonly<Record<string, string | number | undefined>>,
): void {
  using metadata = dictionary(tags);
  target.metadata = metadata;
}

/**
 * Adds a stream to the muxer, copied or converted. Undefined if the container has no place for it. Cover art is
 * added only if its packet is given (`Stream.attachedPic` crashes in node-av 6.1).
 */
export async function addTrack(
  source: Stream,
  muxer: Muxer,
  container: Container,
  cover: Packet | undefined,
): Promise<Track | undefined> {
  const { codecpar, timeBase } = source;
  const codec = codecName(source);
  const labelled = (stream: Stream, tags?: Tags): Stream => {
    setTags(stream, { ...tags, ...carriedTags(source.metadata) });
    stream.disposition = source.disposition;
    return stream;
  };
  const copy = (change: (packet: Packet) => boolean = () => true, stream = labelled(muxer.addCopy(source))): Track => ({
    write: async (packet) => (packet && change(packet) ? muxer.write(packet, stream, timeBase) : packet?.free()),
  });

  if (source.hasDisposition(AV_DISPOSITION_ATTACHED_PIC)) {
    const type = { mjpeg: 'jpeg', png: 'png' }[codec];
    if (!type || !cover) return undefined;
    if (container.muxer !== 'matroska') return copy();
    const stream = labelled(muxer.context.newStream(), { filename: `cover.${type}`, mimetype: `image/${type}` });
    Object.assign(stream.codecpar, { codecType: AVMEDIA_TYPE_ATTACHMENT, extradata: cover.data });
    return copy(() => false, stream);
  }
  switch (avGetMediaTypeString(codecpar.codecType)) {
    case 'attachment':
      return container.muxer === 'matroska' ? copy() : undefined;
    case 'subtitle': {
      const { subtitles } = container;
      if (subtitles?.copy.test(codec)) return copy();
      if (!subtitles || !isTextSubtitle(codec)) return undefined;
      const stream = labelled(addTextStream(muxer, subtitles.text));
      return copy((packet) => {
        const cue = packet.data && convertCue(packet.data, codec, subtitles.text);
        if (!cue) return false;
        const { pts, dts, duration, flags } = packet;
        Object.assign(packet, { data: cue }, { pts, dts, duration, flags });
        return true;
      }, stream);
    }
    case 'audio': {
      // A broadcast may announce a track that never comes.
      if (!container.audio || codecpar.sampleRate === 0 || codecpar.channels === 0) return undefined;
      // AAC from MPEG-TS has its set-up in each packet, and muxers move that into the header only after writing it.
      const isAdts = codec === 'aac' && !codecpar.extradata?.length;
      if (container.audio.copy.test(codec) && !(isAdts && muxer.piped)) {
        if (!isAdts) return copy();
        const stream = labelled(muxer.addCopy(source));
        return new AdtsTrack(source, (packet, base) => muxer.write(packet, stream, base));
      }
      if (!Codec.findDecoder(codecpar.codecId)) return undefined;
      const converter = await AudioConverter.open(source, { name: container.audio.encoder, globalHeader: true });
      const stream = labelled(muxer.addEncoded(converter.encoder));
      return {
        async write(packet) {
          using input = packet;
          for (const converted of await converter.convert(input)) {
            await muxer.write(converted, stream, converter.encoder.context.timeBase);
          }
        },
        [Symbol.dispose]: () => converter[Symbol.dispose](),
      };
    }
    default:
      return undefined;
  }
}

function addTextStream(muxer: Muxer, format: TextFormat): Stream {
  const stream = muxer.context.newStream();
  Object.assign(stream.codecpar, { codecType: AVMEDIA_TYPE_SUBTITLE, codecId: TEXT_CODECS[format] });
  if (format === 'mov_text') stream.codecpar.extradata = MOV_TEXT_HEADER;
  stream.timeBase = rational({ num: 1, den: 1000 });
  return stream;
}
