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

/** What release 0.1 left of a segment that was killed before it held anything to play. */
export function isStub(file: string): boolean {
  return parseSegmentName(/^\.(.*)\.part$/.exec(file)?.[1] ?? '') !== undefined;
}
