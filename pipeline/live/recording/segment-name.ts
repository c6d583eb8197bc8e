/** How recordings are named: `FOLDER/STREAM/2027-01-02T12-08-13.123Z_enhanced.mp4`. Stored files depend on it. */
export type RecordedTrack = 'enhanced' | 'original';

const NAME = /^(\d{4}-\d\d-\d\d)T(\d\d)-(\d\d)-(\d\d\.\d{3})Z_(enhanced|original)\.(mp4|mkv)$/;

export function segmentName(start: Date, track: RecordedTrack, extension: 'mp4' | 'mkv'): string {
  return `${start.toISOString().replaceAll(':', '-')}_${track}.${extension}`;
}

/** Undefined for a file that is not a segment. */
export function parseSegmentName(file: string): { start: string; track: RecordedTrack } | undefined {
  const [, day, hours, minutes, seconds, track] = NAME.exec(file) ?? [];
  const start = `${day}T${hours}:${minutes}:${seconds}Z`;
  return new Date(start).toJSON() === start ? { start, track: track as RecordedTrack } : undefined;
}

/** A segment's name until it holds something to play. */
export function hiddenName(file: string): string {
  return `.${file}.part`;
}

export function isHiddenSegment(file: string): boolean {
  const inner = file.slice(1, -'.part'.length);
  return file === hiddenName(inner) && parseSegmentName(inner) !== undefined;
}
