/** Seconds that never run backwards. */
export type Clock = () => number;

/** The system's monotonic clock, which reads the same in the server and in its children. Live media is timed on it. */
export const now: Clock = () => Number(process.hrtime.bigint()) / 1e9;
