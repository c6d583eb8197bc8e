import { useSignal } from '@preact/signals';
import { Radio, Unplug, VideoOff } from 'lucide-preact';
import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useLayoutEffect, useMemo } from 'preact/hooks';
import type { Size } from '../../pipeline/frame/format.ts';
import type { Cause } from '../../pipeline/live/protocol.ts';
import type { StreamInfo } from '../../server/http/schemas.ts';
import { signedUrl, streamPath } from '../connection/address.ts';
import { link, caller } from '../connection/channel.ts';
import { attended } from '../connection/visibility.ts';
import { Playback } from '../media/playback.ts';
import { sentence } from '../ui/format.ts';
import { Message } from '../ui/message.tsx';
import { Halves } from './halves.ts';
import { type Layout, Viewer } from './viewer.tsx';
import type { Zoom } from './zoom.ts';

/** A heading for each cause, and what to check. */
const CAUSES: Readonly<Record<Cause['code'], readonly [string, string?]>> = {
  refused: ['Cannot connect to the camera', 'Check the port, and that the camera has streaming switched on.'],
  unreachable: ['The camera cannot be reached', 'Check its address, power and network.'],
  untrusted: ['The certificate is not trusted'],
  'wrong-password': ['The camera refused the login'],
  'not-found': ['No stream at this address'],
  'no-video': ['The source has no picture'],
  stalled: ['The camera has stopped sending'],
  ended: ['The stream has ended'],
  'no-publisher': ['Waiting for a publisher'],
  crashed: ['Restarting'],
  failed: ['The source has failed'],
};
/** The fallback is asked for again and again, because a browser does not tell when MJPEG has been cut off. */
const FALLBACKS = {
  motion: { path: '/mjpeg', query: { width: '1280', fps: '15' }, renewMs: 10_000 },
  // MJPEG keeps a connection, and a browser has only six for a server.
  stills: { path: '/snapshot.jpg', query: { width: '640' }, renewMs: 1000 },
};
const FALLBACK_RETRY_MS = 2000;

/** Plays a stream for as long as it is `wanted` and there is somebody to see it, or `heard`. */
export function usePlayback(name: string, { stacked = false, wanted = true, heard = false }): Playback {
  const playback = useMemo(() => new Playback(name), [name]);
  const active = wanted && (attended.value || (heard && link.value === 'online'));
  useEffect(() => (active ? playback.play({ stacked, heard }) : playback.stop()), [playback, active, stacked, heard]);
  useEffect(() => () => playback.stop(), [playback]);
  return playback;
}

interface Props {
  readonly stream: StreamInfo;
  readonly playback: Playback;
  readonly layout?: Layout;
  readonly zoom?: Zoom;
  /** What to show if WebRTC cannot connect. */
  readonly fallback?: keyof typeof FALLBACKS;
  /** Buttons for when the stream is offline. */
  readonly remedies?: ComponentChildren;
}

/** A stream's picture, or the reason that there is none. */
export function LivePicture({ stream, playback, layout, zoom, fallback = 'motion', remedies }: Props): JSX.Element {
  const feed = playback.shown.value;
  const { blockage, error } = playback.trouble.value;
  const halves = useMemo(() => new Halves(), []);
  const videoSize = useSignal<Size | undefined>(undefined);
  useLayoutEffect(() => {
    if (!feed) return;
    const { video } = feed;
    if (feed.stacked) return halves.follow(video);
    video.onresize = () => (videoSize.value = { width: video.videoWidth, height: video.videoHeight });
    video.dispatchEvent(new Event('resize'));
    return () => (videoSize.value = undefined);
  }, [feed]);
  const image = useFallback(stream.name, fallback, blockage !== undefined && !stream.cause);
  const picture = feed?.stacked
    ? { before: halves.before, after: halves.after, size: halves.size.value }
    : { after: feed?.video ?? image, size: videoSize.value ?? stream.output };

  function cover(): JSX.Element | undefined {
    const { cause } = stream;
    if (link.value !== 'online') return <Message icon={Unplug} title="Reconnecting to the server" />;
    if (cause) {
      const waits = cause.code === 'no-publisher';
      const [title, check = ''] = CAUSES[cause.code];
      const endpoint = new URL(`whip/${encodeURIComponent(stream.name)}`, document.baseURI).href;
      const forAdmin = waits ? (
        <>
          Send it over WHIP to <code>{endpoint}</code>
        </>
      ) : (
        `${sentence(cause.message)} ${check}`
      );
      const detail = caller.value?.role === 'admin' ? forAdmin : 'It plays here as soon as it is back.';
      return (
        <Message icon={waits ? Radio : VideoOff} fault={!waits} title={title} detail={detail}>
          {remedies}
        </Message>
      );
    }
    if (picture.after) return undefined;
    if (error) return <Message icon={VideoOff} fault title="Cannot play" detail={sentence(error.message)} />;
    return <Message title={stream.state === 'connecting' ? 'Connecting to the camera' : 'Starting the picture'} />;
  }

  const message = cover();
  return (
    <Viewer layout={layout ?? 'enhanced'} zoom={zoom} {...picture}>
      {message && <div class="cover">{message}</div>}
    </Viewer>
  );
}

/** The image, from its first picture on. It reconnects. */
function useFallback(name: string, kind: keyof typeof FALLBACKS, wanted: boolean): HTMLImageElement | undefined {
  const loaded = useSignal<HTMLImageElement | undefined>(undefined);
  useEffect(() => {
    if (!wanted) return;
    const image = Object.assign(new Image(), { alt: `${name}, live`, draggable: false });
    const { path, query, renewMs } = FALLBACKS[kind];
    let retry: ReturnType<typeof setTimeout> | undefined;
    const load = (): void => {
      retry = undefined;
      // An address that the page has loaded before is not fetched again.
      image.src = signedUrl(streamPath(name, path), { ...query, at: String(Date.now()) });
    };
    image.onload = () => {
      loaded.value = image;
      retry ??= setTimeout(load, renewMs);
    };
    image.onerror = () => {
      loaded.value = undefined;
      clearTimeout(retry);
      retry = setTimeout(load, FALLBACK_RETRY_MS);
    };
    load();
    return () => {
      clearTimeout(retry);
      loaded.value = undefined;
      // Taking it off the page does not end its download.
      Object.assign(image, { onload: null, onerror: null }).removeAttribute('src');
    };
  }, [name, kind, wanted]);
  return loaded.value;
}
