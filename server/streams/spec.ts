import type { Chain } from '../../pipeline/chain/chain.ts';
import type { SourceOptions } from '../../pipeline/live/protocol.ts';
import type { Source } from '../../pipeline/live/sources/source.ts';

/** Safe in a URL, a file name and markup. */
export const STREAM_NAME = /^[\p{L}\p{N}_][\p{L}\p{N}_.-]{0,63}$/u;
export const NAME_RULE = 'must be 1 to 64 letters, digits, "_", "-" or ".", and start with no "-" or "."';

export const RECORD_MODES = ['off', 'enhanced', 'original', 'both'] as const;
export type RecordMode = (typeof RECORD_MODES)[number];

/** How a chain differs from a preset. A step is named by its stage, and a second one as `blur#2`. */
export interface ChainEdits {
  /** Each `stage.parameter=value`. */
  readonly set?: readonly string[];
  /** Steps to take out. */
  readonly without?: readonly string[];
  /** Steps in the order in which they are to run. */
  readonly order?: readonly string[];
}

export interface Tuning {
  readonly chain: Chain;
  /** The preset that the chain came from. */
  readonly preset?: string;
  /** Absent if the chain is the preset's own, or has none. */
  readonly edits?: ChainEdits;
}

/** All that a stream is to do, checked and with absolute paths. The source and the URLs may hold secrets. */
export interface StreamSpec extends SourceOptions, Tuning {
  readonly source: Source;
  /** The config file's reference to a source that the state folder lacks. `source` is then a stand-in without video. */
  readonly missingSecret?: string;
  /** Keep decoding and enhancing while nobody uses the stream. */
  readonly alwaysOn?: boolean;
  readonly record: RecordMode;
  /** While `record` is off: the mode that it had, unless that was `enhanced`. */
  readonly lastRecord?: Exclude<RecordMode, 'off'>;
  /** The URLs to restream to, as they were typed. */
  readonly publish: readonly string[];
}

export type Specs = ReadonlyMap<string, StreamSpec>;

/** The settings beside the source that a pipeline reads once, when it starts. */
export const SOURCE_OPTIONS = ['alwaysOn', 'rtspTransport', 'stallSeconds'] as const;

/** In the config file, stands for a URL that is kept in the state folder. */
export const isSecretReference = (text: string): boolean => text.startsWith('secret:');
export const MISSING_SECRET =
  'its URL is a secret that the state folder lacks: enter it again, or copy that folder here';
