import { useSignal } from '@preact/signals';
import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import type { StreamInfo } from '../../server/http/schemas.ts';
import { ask, scopes, streamNamed } from '../connection/channel.ts';
import { attended } from '../connection/visibility.ts';
import { linkReader } from '../media/link-stats.ts';
import type { Feed } from '../media/playback.ts';
import { Histogram } from './histogram.tsx';
import { Plot } from './plot.tsx';
import { StepTimes } from './step-times.tsx';

/** Readings in a plot, one a second. */
const HISTORY = 60;

interface Reading {
  readonly fps?: number;
  readonly bitrate?: number;
  readonly delay?: number;
  readonly drops?: number;
}

/** Histograms and health. The server measures them only while this is on the page. */
export function Scopes({ stream, feed }: { readonly stream: StreamInfo; readonly feed?: Feed }): JSX.Element {
  const { name } = stream;
  const history = useSignal<readonly Reading[]>([]);
  useEffect(() => {
    if (!attended.value) return;
    ask({ type: 'inspect', stream: name }).catch(() => {});
    return () => {
      ask({ type: 'inspect' }).catch(() => {});
      scopes.value = undefined;
    };
  }, [name, attended.value]);
  useEffect(() => {
    const read = reader(name, feed);
    const timer = setInterval(async () => {
      const reading = await read();
      history.value = [...history.value, reading].slice(-HISTORY);
    }, 1000);
    return () => clearInterval(timer);
  }, [name, feed]);
  const series = (key: keyof Reading): (number | undefined)[] => history.value.map((reading) => reading[key]);

  return (
    <div class="scopes">
      <LiveHistogram stream={stream} />
      <section class="scope health" aria-label="Health">
        <Plot name="Frame rate" unit="fps" hint="Frames that the server enhances" values={series('fps')} />
        <Plot name="Bitrate" unit="kbit/s" hint="Video that this page receives" values={series('bitrate')} />
        <Plot name="Delay" unit="ms" hint="From reaching the server to being decoded here" values={series('delay')} />
        <Plot name="Drops" unit="/s" hint="Frames skipped by the server or this page" values={series('drops')} alarm />
      </section>
      <StepTimes timings={stream.timings} engine={stream.engine} />
    </div>
  );
}

/** A component of its own, so that ten readings a second redraw nothing else. */
function LiveHistogram({ stream }: { readonly stream: StreamInfo }): JSX.Element {
  const current = scopes.value?.stream === stream.name && !stream.cause ? scopes.value.scopes : undefined;
  return <Histogram before={current?.before} after={current?.after} />;
}

function reader(name: string, feed?: Feed): () => Promise<Reading> {
  const readLink = feed && linkReader(feed.call.connection);
  void readLink?.();
  let dropped = streamNamed(name)?.drops ?? 0;
  return async () => {
    const link = await readLink?.();
    const { fps, drops = 0, timings = [], cause } = streamNamed(name) ?? {};
    const fresh = Math.max(0, drops - dropped);
    dropped = drops;
    const enhanced = cause ? undefined : scopes.peek()?.scopes.delay;
    const encoding = timings.find(({ step }) => step === 'encode')?.milliseconds ?? 0;
    return {
      fps,
      bitrate: link && link.bitrate / 1000,
      delay: link && enhanced !== undefined ? enhanced + encoding + link.delay : undefined,
      drops: fresh + (link?.drops ?? 0),
    };
  };
}
