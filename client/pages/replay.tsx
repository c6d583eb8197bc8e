import { useSignal } from '@preact/signals';
import { Download, Trash2, Unplug, VideoOff } from 'lucide-preact';
import type { JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { Segment } from '../../server/http/schemas.ts';
import { signedUrl } from '../connection/address.ts';
import { call } from '../connection/api.ts';
import { Button } from '../ui/button.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { dayOf, fileSize, hourOf } from '../ui/format.ts';
import { Message } from '../ui/message.tsx';
import { useReplayFault } from './use-replay-fault.ts';

interface Props {
  readonly segment: Segment;
  onEnded(): void;
  onDeleted(): void;
}

/** Plays one recorded segment, and downloads or deletes it. */
export function Replay({ segment, onEnded, onDeleted }: Props): JSX.Element {
  const { path, stream, start, file, track, bytes, active } = segment;
  const deleting = useSignal(false);
  const player = useRef<HTMLVideoElement>(null);
  const fetched = useRef(bytes);
  const { fault, listeners, reload } = useReplayFault(player, segment);

  /** A browser plays as much of a file as there was when it fetched it. */
  function playOn(): void {
    const video = player.current!;
    if (!video.ended) return;
    if (bytes === fetched.current) return void (active || onEnded());
    fetched.current = bytes;
    reload();
  }
  useEffect(playOn, [segment]);

  return (
    <section class="replay" aria-label="Player">
      <div class="screen">
        <video ref={player} src={signedUrl(path)} controls autoplay muted playsInline onEnded={playOn} {...listeners} />
        {fault && (
          <div class="cover">
            <Message
              icon={fault.remote ? Unplug : VideoOff}
              fault={fault.remote}
              title={fault.title}
              detail={fault.detail}
            >
              <Button onClick={reload}>Try again</Button>
            </Message>
          </div>
        )}
      </div>
      <div class="caption">
        <div>
          <h2>
            {stream}, {hourOf(start)}
          </h2>
          <p>{[dayOf(start), track, fileSize(bytes)].join(' · ')}</p>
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
