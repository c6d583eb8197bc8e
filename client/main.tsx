import { type JSX, render } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Notice, Request } from '../server/control/messages.ts';
import type { StreamStatus } from '../server/streams/stream.ts';
import { play } from './whep.ts';

interface TileProps {
  readonly status: StreamStatus;
  readonly presets: readonly string[];
  send(request: Request): void;
}

function Tile({ status: { name, state, cause, preset, engine }, presets, send }: TileProps): JSX.Element {
  const video = useRef<HTMLVideoElement>(null);
  useEffect(() => play(new URL(`whep/${name}`, location.href), video.current!), [name]);
  return (
    <section>
      <header>
        <h2>{name}</h2>
        <output>{cause ? `${state}: ${cause.message}` : `${state} on the ${engine}`}</output>
        <select
          aria-label="Preset"
          value={preset ?? ''}
          onChange={(event) => send({ type: 'set-preset', stream: name, preset: event.currentTarget.value })}
        >
          {!preset && <option value="">custom</option>}
          {presets.map((each) => (
            <option key={each}>{each}</option>
          ))}
        </select>
      </header>
      <video ref={video} autoplay muted playsInline controls />
    </section>
  );
}

function App(): JSX.Element {
  const [streams, setStreams] = useState<readonly StreamStatus[]>([]);
  const [presets, setPresets] = useState<readonly string[]>([]);
  const socket = useRef<WebSocket | undefined>(undefined);
  useEffect(function connect() {
    socket.current = new WebSocket(new URL('ws', location.href.replace(/^http/, 'ws')));
    socket.current.onclose = () => setTimeout(connect, 1000);
    socket.current.onmessage = ({ data }) => {
      const notice = JSON.parse(data) as Notice;
      if (notice.type === 'hello') setPresets(notice.presets);
      setStreams((before) => apply(before, notice));
    };
  }, []);
  const send = (request: Request): void => socket.current?.send(JSON.stringify(request));
  return (
    <main>
      {streams.map((status) => (
        <Tile key={status.name} status={status} presets={presets} send={send} />
      ))}
    </main>
  );
}

function apply(streams: readonly StreamStatus[], notice: Notice): readonly StreamStatus[] {
  if (notice.type === 'hello') return notice.streams;
  if (notice.type === 'removed') return streams.filter(({ name }) => name !== notice.stream);
  if (notice.type !== 'status') return streams;
  const index = streams.findIndex(({ name }) => name === notice.status.name);
  return index < 0 ? [...streams, notice.status] : streams.with(index, notice.status);
}

render(<App />, document.body);
