import { type DestinationStream, type Logger, pino } from 'pino';

/** Past this, lines are dropped until the log's reader has caught up. */
const MAX_UNREAD_BYTES = 1 << 20;

const standardError: DestinationStream = {
  write: (line) => void (process.stderr.writableLength < MAX_UNREAD_BYTES && process.stderr.write(line)),
};

/** What a person needs of each line. Requests, and what the greeting has said already, are for `debug`. */
function plainLines(showsAll: boolean): DestinationStream {
  return {
    write(json) {
      const { level, time: _, stream, msg, ...details } = JSON.parse(json) as Record<string, string>;
      if (level === 'info' && !showsAll && !stream && !details.file) return;
      const about = [stream, details.target].filter(Boolean).map((name) => `${name}: `);
      const rest = showsAll || (level === 'error' && !stream) ? Object.values(details) : [];
      const words = [msg, ...rest].map((each) => (typeof each === 'object' ? JSON.stringify(each) : each));
      standardError.write(`${new Date().toLocaleTimeString('en-GB')} ${about.join('')}${words.join(' ')}\n`);
    },
  };
}

/** The server's log, on standard error: JSON lines, or plain ones on a terminal. */
export function serveLog(level = 'info'): Logger {
  // A full disk or a closed pipe costs the lines, and not the cameras. Node tries each later write anew.
  for (const output of [process.stdout, process.stderr]) output.on('error', () => {});
  return pino(
    {
      level,
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    process.stderr.isTTY ? plainLines(level === 'debug') : standardError,
  );
}
