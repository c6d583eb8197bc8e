import type { Dictionary } from 'node-av/lib';

export type Tags = Record<string, string>;

/** Tags that describe the old file's bytes and would be false of the new one. */
const STALE =
  /^(major_brand|minor_version|compatible_brands|encoder|vendor_id|duration|alpha_mode|rotate|bps|number_of_\w+|_statistics_\w+)(-\w+)?$/i;

/** What an MP4 holds as iTunes tags, which players show, and what a MOV holds as user data. */
const MP4_KEYS =
  /^(title|artist|album_artist|composer|album|date|comment|genre|copyright|grouping|lyrics|description|synopsis|show|episode_id|network|keywords|creation_time|timecode|location(-\w+)?)$/i;
const MOV_KEYS =
  /^(title|artist|album|date|comment|description|genre|copyright|make|model|keywords|creation_time|timecode|location(-\w+)?)$/i;

export function carriedTags(metadata: Dictionary | null): Tags {
  const tags = Object.fromEntries(Object.entries(metadata?.getAll() ?? {}).filter(([key]) => !STALE.test(key)));
  // The MP4 demuxer joins the header's time and a tag's with a semicolon, which no muxer parses.
  if (tags.creation_time) [tags.creation_time] = tags.creation_time.split(';');
  return tags;
}

/** Whether these tags survive only as QuickTime metadata, which takes any key but has no place for cover art. */
export function needsFreeFormTags(tags: Tags, muxer: string): boolean {
  const known = { mp4: MP4_KEYS, mov: MOV_KEYS }[muxer];
  return known !== undefined && Object.keys(tags).some((key) => !known.test(key));
}
