import { useSignal } from '@preact/signals';
import type { JSX } from 'preact';
import type { RetentionInfo } from '../../server/http/retention-routes.ts';
import { api, call } from '../connection/api.ts';
import { Dialog } from '../ui/dialog.tsx';
import { fileSize } from '../ui/format.ts';

/** The share of the room that is proposed. The rest is for the segments being written, and for other programs. */
const PROPOSED_SHARE = 0.9;

/** `starting` names a stream that is about to record. */
export function fetchRetention(starting?: string): Promise<RetentionInfo> {
  return api('GET', `api/retention?${new URLSearchParams(starting ? { stream: starting } : {})}`);
}

interface Props {
  readonly retention: RetentionInfo;
  /** The main button, and what it does once the limits are saved. */
  readonly action: { readonly label: string; run?(): Promise<unknown> };
  onClose(): void;
}

/** Asks how much footage to keep. At first it proposes a limit that deletes nothing until the disk is nearly full. */
export function RetentionDialog({ retention, action, onClose }: Props): JSX.Element {
  const days = useSignal(String(retention.keepDays ?? ''));
  const gigabytes = useSignal(String(retention.chosen ? (retention.keepGigabytes ?? '') : proposal(retention)));
  const [keepDays, keepGigabytes] = [days, gigabytes].map(({ value }) => (value === '' ? undefined : Number(value)));
  const run = (): Promise<unknown> => call('PUT', 'api/retention', { keepDays, keepGigabytes }).then(action.run);
  return (
    <Dialog title="How much footage should be kept?" action={{ label: action.label, run }} onClose={onClose}>
      {(
        [
          ['Days to keep', days],
          ['Gigabytes to use', gigabytes],
        ] as const
      ).map(([label, typed]) => (
        <label key={label} class="field">
          {label}
          <input
            type="number"
            min="0.001"
            step="any"
            placeholder="No limit"
            value={typed.value}
            onInput={(event) => (typed.value = event.currentTarget.value)}
          />
        </label>
      ))}
      <p role="status">{outlook(retention, keepDays, keepGigabytes)}</p>
      <p class="hint">
        The limits are for all cameras together
        {retention.usedBytes > 0 && `, and for the ${fileSize(retention.usedBytes)} that are already recorded`}. Change
        them on the Recordings page.
      </p>
    </Dialog>
  );
}

function proposal({ roomBytes, usedBytes }: RetentionInfo): number | '' {
  if (!roomBytes) return '';
  return Math.ceil(Math.max(PROPOSED_SHARE * roomBytes, usedBytes) / 1e8) / 10;
}

/** What these limits come to. */
function outlook({ roomBytes = Infinity, bytesADay }: RetentionInfo, days = Infinity, gigabytes = Infinity): string {
  const bytes = Math.min(roomBytes, gigabytes * 1e9);
  const fit = bytes / bytesADay;
  const fills = gigabytes * 1e9 > roomBytes && !(days <= fit && days < Infinity);
  const amount = Number.isFinite(fit) ? `Room for about ${span(fit)} in ${fileSize(bytes)}. ` : '';
  if (fills) return `${amount}Recording stops when the disk is full.`;
  if (days <= fit && days < Infinity) return `${amount}Footage is deleted after ${span(days)}.`;
  return gigabytes < Infinity ? `${amount}The oldest footage is deleted to make room.` : 'Nothing is deleted.';
}

function span(days: number): string {
  const [count, unit] = days >= 1 ? [days, 'day'] : days >= 1 / 24 ? [24 * days, 'hour'] : [1440 * days, 'minute'];
  return count.toLocaleString('en', {
    style: 'unit',
    unit,
    unitDisplay: 'long',
    maximumFractionDigits: count < 10 ? 1 : 0,
  });
}
