/**
 * Tells how old footage is without trusting the calendar clock, which a dead battery or a bad time server can move by
 * years. The system's uptime cannot be set, so the two are read together. While they agree the history is one span, and
 * a step of the clock, or a reboot, starts another. An age is the sum of the spans since, whatever their dates.
 *
 *     dates:  |---- 1 to 5 May ----|   clock set a year on   |-- 5 to 7 May, next year --|
 *     age of footage from 2 May:  3 days        +  nothing   +  2 days
 *
 * Only the time for which the machine was switched off has no witness but the calendar. It is believed if it is shorter
 * than the retention, since a longer one would delete everything. Footage may so be kept too long, but never for more
 * than the retention's length of running time. All times are milliseconds.
 */
import { uptime } from 'node:os';
import * as z from 'zod';

export const DAY = 86_400_000;
/** How often an unbroken history is saved. After a kill, the last footage may count as older by this much. */
export const SAVE_EVERY = 600_000;
/** A difference between the two clocks that is no step. Some systems give the uptime in whole seconds. */
const TOLERANCE = 2000;
/** No longer time switched off is believed, however long the retention. */
const LONGEST_OFF = 30 * DAY;
/** Footage from before the oldest span that is kept counts as made at about its start. */
const MAX_SPANS = 1000;

export const historySchema = z.object({
  /** Oldest first. `off` is how long the calendar says that the machine was off before the span. */
  spans: z.array(z.object({ from: z.number(), to: z.number(), off: z.number() })),
  /** At the end of the last span. */
  uptime: z.number(),
});
export type ClockHistory = z.infer<typeof historySchema>;
export const NO_HISTORY: ClockHistory = { spans: [], uptime: 0 };

export interface Reading {
  readonly date: number;
  readonly uptime: number;
}

export function readClocks(): Reading {
  return { date: Date.now(), uptime: Math.round(1000 * uptime()) };
}

/** The history up to a later reading. A `stored` history may come from another machine, with an uptime of its own. */
export function extend({ spans, uptime: before }: ClockHistory, reading: Reading, stored = false): ClockHistory {
  const { date } = reading;
  const last = spans.at(-1) ?? { from: date, to: date, off: 0 };
  const claimed = date - last.to;
  const rebooted = stored && reading.uptime < before;
  // At least this much has passed, even if a reboot went unnoticed.
  let proven = spans.length === 0 ? 0 : Math.max(0, reading.uptime - (rebooted ? 0 : before));
  if (stored) proven = Math.min(proven, Math.max(0, claimed));
  const next =
    Math.abs(claimed - proven) <= TOLERANCE
      ? [...spans.slice(0, -1), { ...last, to: date }]
      : [...spans, { from: date - proven, to: date, off: rebooted ? Math.max(0, claimed - proven) : 0 }];
  return { spans: next.slice(-MAX_SPANS), uptime: reading.uptime };
}

/** The age, at the end of the history, of what was made at each date. A date in two spans gets the lesser age. */
export function agesOf({ spans }: ClockHistory, dates: readonly number[], retention: number): number[] {
  const believed = (off: number): number => (off < Math.min(retention, LONGEST_OFF) ? off : 0);
  let total = 0;
  const newestFirst = spans.toReversed().map((span) => {
    const aged = { ...span, age: total };
    total += span.to - span.from + believed(span.off);
    return aged;
  });
  const spanOf = (date: number): (typeof newestFirst)[number] | undefined =>
    newestFirst.find(({ from, to }) => date >= from - TOLERANCE && date <= to + TOLERANCE) ??
    // A killed server's last span went on for a while after it was saved.
    newestFirst.find(({ to }, index) => index > 0 && date > to && date <= to + 2 * SAVE_EVERY);
  // Footage from before the history is a span of its own, which ends with the newest of it.
  const [{ from: start }] = spans;
  const end = dates.reduce(
    (newest, date) => (date > newest && date < start && !spanOf(date) ? date : newest),
    -Infinity,
  );
  const earlier = { to: end, age: total + believed(start - end) };
  const pastByDate = [...newestFirst.slice(1), earlier].sort((a, b) => b.to - a.to);
  return dates.map((date) => {
    // Any other date is that of a copied file, or of a clock that was ahead. It goes with the span before it.
    const { to, age } = spanOf(date) ?? (date <= end ? earlier : pastByDate.find((span) => span.to <= date)!);
    return age + Math.max(0, to - date);
  });
}
