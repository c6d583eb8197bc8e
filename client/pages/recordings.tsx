import { useSignal } from '@preact/signals';
import { CircleAlert, Clapperboard, HardDrive } from 'lucide-preact';
import type { JSX } from 'preact';
import { useLayoutEffect, useMemo } from 'preact/hooks';
import type { RetentionInfo } from '../../server/http/retention-routes.ts';
import type { Segment } from '../../server/http/schemas.ts';
import { streams } from '../connection/channel.ts';
import { usePolled } from '../connection/use-polled.ts';
import { hrefOf } from '../route.ts';
import { Button } from '../ui/button.tsx';
import { clock, dayOf, hourOf, sentence } from '../ui/format.ts';
import { Message } from '../ui/message.tsx';
import { report } from '../ui/toast.tsx';
import { useTitle } from '../ui/use-title.ts';
import { Replay } from './replay.tsx';
import { fetchRetention, RetentionDialog } from './retention-dialog.tsx';

const POLL_MS = 5000;
/** Rows shown at first, and added by each "Show older". */
const PAGE = 100;
/** Segments fetched beyond the rows, so that new ones do not push out the one that is playing. */
const SPARE = 900;
/** The API's limit. A day or a camera reaches what is older. */
const MOST = 10_000;

/** The server does the narrowing, because an archive can be far larger than one answer. */
export function RecordingsPage(): JSX.Element {
  useTitle('Recordings');
  const filter = useSignal({ stream: '', date: '', rows: PAGE });
  const retention = useSignal<RetentionInfo | undefined>(undefined);
  const { stream, date, rows } = filter.value;
  const narrow = (change: Partial<typeof filter.value>): void =>
    void (filter.value = { stream, date, rows: PAGE, ...change });
  const query = new URLSearchParams({
    limit: String(Math.min(MOST, rows + SPARE)),
    ...(stream && { stream }),
    ...(date && { before: new Date(`${date}T24:00`).toISOString() }),
  });
  const { data, error, refresh } = usePolled<Segment[]>(`api/recordings?${query}`, () => POLL_MS);
  // A camera that is gone may still have recordings, and stays on offer while another is chosen.
  const names = useMemo(() => new Set<string>(), []);
  for (const { name } of streams.value) names.add(name);
  for (const segment of data ?? []) names.add(segment.stream);

  function absence(): JSX.Element {
    if (error) {
      return (
        <Message icon={CircleAlert} fault title="Recordings cannot be listed" detail={sentence(error.message)}>
          <Button onClick={refresh}>Try again</Button>
        </Message>
      );
    }
    if (!data) return <Message title="Loading" />;
    if (stream || date) return <Message icon={Clapperboard} title="No recordings match" />;
    return (
      <Message icon={Clapperboard} title="No recordings yet" detail="Open a camera and press its record button.">
        <Button href={hrefOf('cameras')}>Go to the cameras</Button>
      </Message>
    );
  }

  return (
    <main class="page">
      <header>
        <h1>Recordings</h1>
        <div class="actions">
          <select
            aria-label="Camera"
            value={stream}
            onChange={(event) => narrow({ stream: event.currentTarget.value })}
          >
            <option value="">All cameras</option>
            {[...names].sort().map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
          <input
            type="date"
            max="9998-12-31"
            aria-label="Up to this day"
            title="Up to this day"
            onChange={(event) => narrow({ date: event.currentTarget.value })}
          />
          <Button icon={HardDrive} onClick={() => fetchRetention().then((info) => (retention.value = info), report)}>
            Retention
          </Button>
        </div>
      </header>
      {retention.value && (
        <RetentionDialog
          retention={retention.value}
          action={{ label: 'Save' }}
          onClose={() => (retention.value = undefined)}
        />
      )}
      {data?.length ? (
        <Library segments={data} rows={rows} onMore={() => narrow({ rows: rows + PAGE })} refresh={refresh} />
      ) : (
        <div class="empty">{absence()}</div>
      )}
    </main>
  );
}

interface LibraryProps {
  /** Newest first, and at least one. */
  readonly segments: readonly Segment[];
  readonly rows: number;
  onMore(): void;
  refresh(): void;
}

function Library({ segments, rows, onMore, refresh }: LibraryProps): JSX.Element {
  const chosen = useSignal('');
  const current =
    segments.find(({ path }) => path === chosen.value) ??
    segments.find(({ track }) => track === 'enhanced') ??
    segments[0];
  // Otherwise each new segment would displace one that was not chosen by hand.
  useLayoutEffect(() => void (chosen.value = current.path), [current.path]);

  function playNext(): void {
    const { stream, track, start } = current;
    const later = segments.findLast((each) => each.stream === stream && each.track === track && each.start > start);
    if (later) chosen.value = later.path;
  }

  return (
    <div class="library">
      <Replay key={current.path} segment={current} onEnded={playNext} onDeleted={refresh} />
      <ul class="segment-list" aria-label="Recordings">
        {segments.slice(0, rows).map(({ path, start, stream, track, active, seconds }, index) => (
          <li key={path}>
            {(index === 0 || dayOf(start) !== dayOf(segments[index - 1].start)) && <h2>{dayOf(start)}</h2>}
            <button type="button" aria-current={path === current.path} onClick={() => (chosen.value = path)}>
              <b>{hourOf(start)}</b>
              <span>
                {stream}
                {track === 'original' && ' · original'}
              </span>
              {active ? <span class="badge offline">Recording</span> : <span>{clock(seconds)}</span>}
            </button>
          </li>
        ))}
        {segments.length > rows && (
          <li>
            <Button onClick={onMore}>Show older</Button>
          </li>
        )}
      </ul>
    </div>
  );
}
