import { useSignal } from '@preact/signals';
import { Link as LinkIcon } from 'lucide-preact';
import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import type { LinkInfo } from '../../server/http/schemas.ts';
import { isLocal, streamPath } from '../connection/address.ts';
import { api, call } from '../connection/api.ts';
import { caller } from '../connection/channel.ts';
import { Button } from '../ui/button.tsx';
import { Copyable } from '../ui/copyable.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { sentence } from '../ui/format.ts';
import { Segments } from '../ui/segments.tsx';

const LIFETIMES = [
  { value: 1, label: '1 day' },
  { value: 7, label: '1 week' },
  { value: 30, label: '1 month' },
  { value: undefined, label: 'No end' },
];

const moment = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' });

export function ShareCamera({ name, onClose }: { readonly name: string; onClose(): void }): JSX.Element {
  return (
    <Dialog title={`Share ${name}`} onClose={onClose}>
      {caller.value!.tokenRequired ? (
        <Links name={name} />
      ) : (
        <>
          <p class="hint">
            This server listens to its own machine only. To share with others, start it with <code>--host 0.0.0.0</code>{' '}
            in place of <code>--no-token</code>.
          </p>
          <WatchAddress name={name} path={`watch/${encodeURIComponent(name)}`} />
        </>
      )}
    </Dialog>
  );
}

/** Makes, lists and withdraws a camera's links. */
function Links({ name }: { readonly name: string }): JSX.Element {
  const path = streamPath(name, '/links');
  const days = useSignal<number | undefined>(7);
  const label = useSignal('');
  const links = useSignal<readonly LinkInfo[]>([]);
  const shownId = useSignal<string | undefined>(undefined);
  const busy = useSignal(false);
  const problem = useSignal('');

  /** Reads the list anew after any change, since another page may have changed it too. */
  async function run(change?: () => Promise<unknown>): Promise<void> {
    if (busy.value) return;
    [busy.value, problem.value] = [true, ''];
    const fail = ({ message }: Error): void => void (problem.value = sentence(message));
    await change?.().catch(fail);
    await api<LinkInfo[]>('GET', path).then((all) => (links.value = all), fail);
    busy.value = false;
  }
  useEffect(() => void run(), [name]);

  async function make(): Promise<void> {
    const { id } = await api<LinkInfo>('POST', path, { days: days.value, label: label.value.trim() || undefined });
    [shownId.value, label.value] = [id, ''];
  }

  const shown = links.value.find(({ id }) => id === shownId.value);
  return (
    <>
      <p class="hint">Anybody with a link can watch this camera, and do nothing else.</p>
      {isLocal && (
        <p class="problem">
          A link to {location.hostname} works on this machine only. To share with others, open this page at the server's
          network address.
        </p>
      )}
      <label class="field">
        Who it is for (optional)
        <input
          value={label.value}
          maxLength={80}
          autocomplete="off"
          onInput={(event) => (label.value = event.currentTarget.value)}
          onKeyDown={(event) => event.key === 'Enter' && !event.isComposing && run(make)}
        />
      </label>
      <div class="new-link">
        <Segments
          label="How long the link works"
          options={LIFETIMES}
          value={days.value}
          onChange={(each) => (days.value = each)}
        />
        <Button look="primary" icon={LinkIcon} disabled={busy.value} onClick={() => run(make)}>
          Make a link
        </Button>
      </div>
      {problem.value && (
        <p class="problem" role="alert">
          {problem.value}
        </p>
      )}
      {shown && <WatchAddress key={shown.id} name={name} path={shown.path} />}
      {links.value.length > 0 && (
        <ul class="links" aria-label="Links that work">
          {links.value.map((link) => (
            <LinkRow
              key={link.id}
              link={link}
              shown={link === shown}
              onShow={() => (shownId.value = link.id)}
              onWithdraw={() => run(() => call('DELETE', `${path}/${link.id}`))}
            />
          ))}
        </ul>
      )}
    </>
  );
}

interface RowProps {
  readonly link: LinkInfo;
  readonly shown: boolean;
  onShow(): void;
  onWithdraw(): void;
}

function LinkRow({ link, shown, onShow, onWithdraw }: RowProps): JSX.Element {
  const { role, label, created, expires } = link;
  const title = label ?? `Made ${moment.format(new Date(created!))}`;
  // The next row moves under the pointer, so one click must not be enough.
  const sure = useSignal(false);
  return (
    <li aria-label={title}>
      <div>
        <strong>{title}</strong>
        <p class="hint">
          {role === 'view' ? 'Watches' : 'Publishes'}{' '}
          {expires ? `until ${moment.format(new Date(expires))}` : 'with no end'}
        </p>
      </div>
      {sure.value ? (
        <>
          <Button key="confirm" look="danger" onClick={onWithdraw}>
            End it for good
          </Button>
          <Button key="ask" onClick={() => (sure.value = false)}>
            Keep it
          </Button>
        </>
      ) : (
        <>
          {role === 'view' && (
            <Button key="show" look="quiet" pressed={shown} onClick={onShow}>
              Show
            </Button>
          )}
          <Button key="ask" onClick={() => (sure.value = true)}>
            Withdraw
          </Button>
        </>
      )}
    </li>
  );
}

function WatchAddress({ name, path }: { readonly name: string; readonly path: string }): JSX.Element {
  const url = new URL(path, document.baseURI).href;
  const frame = `<iframe src="${url}" title="${name}" width="640" height="360" allow="autoplay; fullscreen"></iframe>`;
  return (
    <>
      <Copyable label="View-only link" text={url} />
      <Copyable label="Embed" text={frame} />
      <p class="hint">
        A site that embeds it must be allowed with <code>--origin</code>.
      </p>
    </>
  );
}
