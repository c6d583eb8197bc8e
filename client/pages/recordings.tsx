import { useSignal } from '@preact/signals';
import { CircleAlert, Clapperboard, Download, Trash2, VideoOff } from 'lucide-preact';
import type { JSX } from 'preact';
import type { Segment } from '../../server/api/schemas.ts';
import { signedUrl } from '../connection/address.ts';
import { call } from '../connection/api.ts';
import { usePolled } from '../connection/use-polled.ts';
import { hrefOf } from '../route.ts';
import { Button } from '../ui/button.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { clock, fileSize, sentence } from '../ui/format.ts';
import { Message } from '../ui/message.tsx';
import { useTitle } from '../ui/use-title.ts';

const POLL_MS = 5000;
/** Rows shown at first, and added by each "Show older". */
const PAGE = 100;

const day = new Intl.DateTimeFormat(undefined, { dateStyle: 'full' });
const hour = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium' });
const dayOf = ({ start }: Segment): string => day.format(new Date(start));
const hourOf = ({ start }: Segment): string => hour.format(new Date(start));

export function RecordingsPage(): JSX.Element {
  useTitle('Recordings');
  const { data, error, refresh } = usePolled<Segment[]>('api/recordings', () => POLL_MS);
  return (
    <main class="page">
      {data?.length ? (
        <Library all={data} refresh={refresh} />
      ) : (
        <>
          <header>
            <h1>Recordings</h1>
          </header>
          <div class="empty">
            {data ? (
              <Message
                icon={Clapperboard}
                title="No recordings yet"
                detail="Open a camera and press its record button."
              >
                <Button href={hrefOf('cameras')}>Go to the cameras</Button>
              </Message>
            ) : error ? (
              <Message icon={CircleAlert} fault title="Recordings cannot be listed" detail={sentence(error.message)}>
                <Button onClick={refresh}>Try again</Button>
              </Message>
            ) : (
              <Message title="Loading" />
            )}
          </div>
        </>
      )}
    </main>
  );
}

function Library({ all, refresh }: { readonly all: readonly Segment[]; refresh(): void }): JSX.Element {
  const camera = useSignal('');
  const date = useSignal('');
  const chosen = useSignal(all.find(({ track }) => track === 'enhanced')?.path);
  const count = useSignal(PAGE);
  const until = date.value ? new Date(`${date.value}T24:00`).toISOString() : undefined;
  const segments = all.filter(
    ({ stream, start }) => (!camera.value || stream === camera.value) && (!until || start < until),
  );
  const current = segments.find(({ path }) => path === chosen.value) ?? segments.at(0);

  function playNext(): void {
    const { stream, track, start } = current!;
    const later = all.findLast((each) => each.stream === stream && each.track === track && each.start > start);
    if (later && segments.includes(later)) chosen.value = later.path;
  }

  return (
    <>
      <header>
        <h1>Recordings</h1>
        <div class="actions">
          <select
            aria-label="Camera"
            value={camera.value}
            onChange={(event) => (camera.value = event.currentTarget.value)}
          >
            <option value="">All cameras</option>
            {[...new Set(all.map(({ stream }) => stream))].sort().map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
          <input
            type="date"
            aria-label="Up to this day"
            title="Up to this day"
            onChange={(event) => (date.value = event.currentTarget.value)}
          />
        </div>
      </header>
      <div class="library">
        {current ? (
          <Replay key={current.path} segment={current} onEnded={playNext} onDeleted={refresh} />
        ) : (
          <div class="empty">
            <Message icon={Clapperboard} title="Nothing was recorded by then" />
          </div>
        )}
        <ul class="segment-list" aria-label="Recordings">
          {segments.slice(0, count.value).map((segment, index) => (
            <li key={segment.path}>
              {(index === 0 || dayOf(segment) !== dayOf(segments[index - 1])) && <h2>{dayOf(segment)}</h2>}
              <button type="button" aria-current={segment === current} onClick={() => (chosen.value = segment.path)}>
                <b>{hourOf(segment)}</b>
                <span>
                  {segment.stream}
                  {segment.track === 'original' && ' · original'}
                </span>
                {segment.active ? <span class="badge offline">Recording</span> : <span>{clock(segment.seconds)}</span>}
              </button>
            </li>
          ))}
          {segments.length > count.value && (
            <li>
              <Button onClick={() => (count.value += PAGE)}>Show older</Button>
            </li>
          )}
        </ul>
      </div>
    </>
  );
}

interface ReplayProps {
  readonly segment: Segment;
  onEnded(): void;
  onDeleted(): void;
}

function Replay({ segment, onEnded, onDeleted }: ReplayProps): JSX.Element {
  const { path, stream, file, track, bytes, active } = segment;
  const unplayable = useSignal(false);
  const deleting = useSignal(false);
  return (
    <section class="replay" aria-label="Player">
      <div class="screen">
        <video
          src={signedUrl(path)}
          controls
          autoplay
          muted
          playsInline
          onEnded={onEnded}
          onError={() => (unplayable.value = true)}
        />
        {unplayable.value && (
          <div class="cover">
            <Message
              icon={VideoOff}
              title="This browser cannot play this recording"
              detail="Download it, and open it in a video player."
            />
          </div>
        )}
      </div>
      <div class="caption">
        <div>
          <h2>
            {stream}, {hourOf(segment)}
          </h2>
          <p>{[dayOf(segment), track, fileSize(bytes)].join(' · ')}</p>
        </div>
        <Button icon={Download} label="Download" href={signedUrl(path, { download: 'true' })} download={file} />
        <Button icon={Trash2} label="Delete" disabled={active} onClick={() => (deleting.value = true)} />
      </div>
      {deleting.value && (
        <Dialog
          title="Delete this recording?"
          action={{ label: 'Delete', danger: true, run: () => call('DELETE', path).then(onDeleted) }}
          onClose={() => (deleting.value = false)}
        >
          <p class="hint">{file} cannot be brought back.</p>
        </Dialog>
      )}
    </section>
  );
}
