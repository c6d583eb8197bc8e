import { useSignal } from '@preact/signals';
import type { JSX, RefObject } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { Segment } from '../../server/http/schemas.ts';
import { signedUrl } from '../connection/address.ts';
import { type ApiError, call } from '../connection/api.ts';
import { link } from '../connection/channel.ts';
import { sentence } from '../ui/format.ts';

/** How long a player may wait for data before the page says so. */
const PATIENCE_MS = 4000;

interface Fault {
  readonly title: string;
  readonly detail: string;
  /** Whether the network or the server is at fault, and not the browser. */
  readonly remote: boolean;
}

const notLoaded = (detail: string): Fault => ({ title: 'The recording cannot be loaded', detail, remote: true });
const STALLED = notLoaded('The server does not answer, or the network is too slow.');
const UNPLAYABLE: Fault = {
  title: 'This browser cannot play this recording',
  detail: 'Download it, and open it in a video player.',
  remote: false,
};

interface ReplayFault {
  readonly fault?: Fault;
  /** For the video element. */
  readonly listeners: JSX.IntrinsicElements['video'];
  /** Fetches the file anew, and goes on from where it was. */
  reload(): void;
}

/**
 * Says why a recording does not play. A video element gives one error for a file that it cannot fetch and for one that
 * it cannot decode, so the server is asked. The browser is blamed only if it fails twice on a file that can be fetched.
 */
export function useReplayFault(player: RefObject<HTMLVideoElement | null>, { path, bytes }: Segment): ReplayFault {
  const fault = useSignal<Fault | undefined>(undefined);
  const starved = useSignal(true);
  const loads = useSignal(0);
  const doubted = useRef(false);

  function reload(): void {
    const video = player.current;
    if (!video) return;
    const { currentTime } = video;
    [fault.value, starved.value] = [undefined, true];
    // Under the same address it would play what it has cached.
    video.src = signedUrl(path, { bytes: String(bytes), load: String(++loads.value) });
    video.currentTime = currentTime;
  }

  async function explain(): Promise<void> {
    const load = loads.peek();
    const refusal = await call('GET', path).then(
      (response) => void response.body?.cancel(),
      (error: ApiError) => error,
    );
    if (load !== loads.peek()) return;
    const again = !refusal && !doubted.current;
    doubted.current = !refusal;
    if (again) return reload();
    const broken = player.current?.error?.code === MediaError.MEDIA_ERR_NETWORK;
    starved.value = false;
    fault.value = refusal ? notLoaded(sentence(refusal.message)) : broken ? STALLED : UNPLAYABLE;
  }

  useEffect(() => {
    if (!starved.value) return;
    const timer = setTimeout(() => (fault.value = STALLED), PATIENCE_MS);
    return () => clearTimeout(timer);
  }, [starved.value, loads.value]);
  useEffect(() => void (link.value === 'online' && fault.peek()?.remote && reload()), [link.value]);

  const fed = (): void => void ([fault.value, starved.value] = [undefined, false]);
  const listeners = {
    onError: explain,
    onWaiting: () => (starved.value = true),
    onLoadedMetadata: fed,
    onCanPlay: fed,
  };
  return { fault: fault.value, listeners, reload };
}
