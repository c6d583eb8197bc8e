import type { Chain } from '../../pipeline/chain/chain.ts';
import type { SourceOptions } from '../../pipeline/live/protocol.ts';
import type { Source } from '../../pipeline/live/sources/source.ts';

/** Safe in a URL, a file name and markup. */
export const STREAM_NAME = /^[\p{L}\p{N}_][\p{L}\p{N}_.-]{0,63}$/u;
export const NAME_RULE = 'must be 1 to 64 letters, digits, "_", "-" or ".", and start with no "-" or "."';

export const RECORD_MODES = ['off', 'enhanced', 'original', 'both'] as const;
export type RecordMode = (typeof RECORD_MODES)[number];

/** All that a stream is to do, checked and with absolute paths. The source and the URLs may hold secrets. */
export interface StreamSpec extends SourceOptions {
  readonly source: Source;
  readonly chain: Chain;
  /** The preset that the chain came from. */
  readonly preset?: string;
  /** Keep decoding and enhancing while nobody uses the stream. */
  readonly alwaysOn?: boolean;
  readonly record: RecordMode;
  /** The URLs to restream to, as they were typed. */
  readonly publish: readonly string[];
}

export type Specs = ReadonlyMap<string, StreamSpec>;

/** The settings beside the source that a pipeline reads once, when it starts. */
export const SOURCE_OPTIONS = ['alwaysOn', 'rtspTransport', 'stallSeconds'] as const;
