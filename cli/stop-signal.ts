import { constants } from 'node:os';

/** Under `npm start` one Ctrl-C can come twice, from the terminal and from npm. Within this time it counts as one. */
const ECHO_MS = 500;
/** Most stops are over by now, and need no word. */
const SLOW_STOP_MS = 1000;

/** Resolves at SIGTERM or Ctrl-C. A further Ctrl-C ends the process at once. */
export function stopSignal(): Promise<NodeJS.Signals> {
  const { promise, resolve } = Promise.withResolvers<NodeJS.Signals>();
  let askedAt: number | undefined;
  const ask = (signal: NodeJS.Signals): void => {
    askedAt ??= performance.now();
    if (signal === 'SIGINT' && performance.now() - askedAt > ECHO_MS) forceExit();
    resolve(signal);
  };
  process.on('SIGINT', ask).on('SIGTERM', ask);
  void promise.then(() => {
    if (process.stderr.isTTY) setTimeout(console.error, SLOW_STOP_MS, 'stopping; Ctrl-C again quits at once').unref();
  });
  return promise;
}

function forceExit(): never {
  // `exit` waits for libuv's threads, which a dead mount can hold. A container's first process ignores the signal.
  process.removeAllListeners('SIGINT').kill(process.pid, 'SIGINT');
  process.exit(128 + constants.signals.SIGINT);
}
