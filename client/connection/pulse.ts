/** Seconds of silence after which the server counts as away, and after which its socket is given up. */
const SILENCE = { away: 3, dead: 12 };

export interface PulseEvents {
  /** Ask the server for an answer. */
  onQuiet(): void;
  onAway(): void;
  /** It has been heard again after `onAway`. */
  onBack(): void;
  onDead(): void;
}

/**
 * Notices a server that has gone silent. A browser cannot tell: the socket to a frozen process, or across a pulled
 * cable, stays open for minutes. This counts ticks and not time, so that a page that was itself asleep blames nobody.
 * Returns the function that stops it.
 */
export function watchPulse(socket: WebSocket, events: PulseEvents): () => void {
  let silent = 0;
  const heard = (): void => {
    if (silent > SILENCE.away) events.onBack();
    silent = 0;
  };
  socket.addEventListener('message', heard);
  const timer = setInterval(() => {
    silent++;
    if (silent === 2 && socket.readyState === socket.OPEN) events.onQuiet();
    else if (silent === SILENCE.away + 1) events.onAway();
    else if (silent > SILENCE.dead) events.onDead();
  }, 1000);
  return () => {
    clearInterval(timer);
    socket.removeEventListener('message', heard);
  };
}
