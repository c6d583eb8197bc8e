import { useSignal } from '@preact/signals';
import { Cable, Cctv, Pencil, Plus, Trash2 } from 'lucide-preact';
import type { JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { StreamInfo } from '../../server/http/schemas.ts';
import { caller, streams } from '../connection/channel.ts';
import { Blocked } from '../player/blocked.tsx';
import { LivePicture, usePlayback } from '../player/live-picture.tsx';
import { Badges, factsOf } from '../player/stream-status.tsx';
import { hrefOf } from '../route.ts';
import { Button } from '../ui/button.tsx';
import { Message } from '../ui/message.tsx';
import { useTitle } from '../ui/use-title.ts';
import { AddCamera, ChangeSource, RemoveCamera, RenameCamera } from './camera-dialogs.tsx';
import { DeviceCameraButton } from './device-camera-button.tsx';

export function CamerasPage(): JSX.Element {
  useTitle('Cameras');
  const adding = useSignal(false);
  const isAdmin = caller.value!.role === 'admin';
  const all = streams.value;
  const buttons = isAdmin && (
    <>
      <DeviceCameraButton />
      <Button look="primary" icon={Plus} onClick={() => (adding.value = true)}>
        Add a camera
      </Button>
    </>
  );
  const invitation = 'Add one by its address, or try the camera of the device in your hands.';
  return (
    <main class="page">
      <header>
        <h1>Cameras</h1>
        {all.length > 0 && <div class="actions">{buttons}</div>}
      </header>
      {all.length === 0 ? (
        <div class="empty">
          <Message icon={Cctv} title="No cameras yet" detail={isAdmin ? invitation : 'None is shared with you.'}>
            {buttons}
          </Message>
        </div>
      ) : (
        <ul class="tiles">
          {all.map((stream) => (
            <Tile key={stream.name} stream={stream} editable={isAdmin} />
          ))}
        </ul>
      )}
      {adding.value && <AddCamera onClose={() => (adding.value = false)} />}
    </main>
  );
}

/** It plays only while it is on screen, so a long list wakes no more streams than can be seen. */
function Tile({ stream, editable }: { readonly stream: StreamInfo; readonly editable: boolean }): JSX.Element {
  const { name } = stream;
  const tile = useRef<HTMLLIElement>(null);
  const inView = useSignal(false);
  const dialog = useSignal<'rename' | 'source' | 'remove' | undefined>(undefined);
  const dialogProps = { name, onClose: () => (dialog.value = undefined) };
  useEffect(() => {
    const observer = new IntersectionObserver((entries) => (inView.value = entries.at(-1)!.isIntersecting));
    observer.observe(tile.current!);
    return () => observer.disconnect();
  }, []);
  const playback = usePlayback(name, { wanted: inView.value && !stream.cause });
  const { blockage } = playback.trouble.value;
  const facts = factsOf(stream);
  return (
    <li ref={tile} class="tile" aria-label={name}>
      <LivePicture stream={stream} playback={playback} fallback="stills" />
      <div class="badges">
        <Badges stream={stream} />
      </div>
      <div class="caption">
        <div>
          <h2>
            <a href={hrefOf('cameras', name)}>{name}</a>
          </h2>
          <p>
            {(facts.length > 0
              ? [stream.preset ?? (stream.basePreset ? `${stream.basePreset}, edited` : 'custom'), ...facts]
              : [stream.source]
            ).join(' · ')}
          </p>
        </div>
        {editable && (
          <>
            <Button icon={Pencil} label={`Rename ${name}`} onClick={() => (dialog.value = 'rename')} />
            <Button icon={Cable} label={`Change the source of ${name}`} onClick={() => (dialog.value = 'source')} />
            <Button icon={Trash2} label={`Remove ${name}`} onClick={() => (dialog.value = 'remove')} />
          </>
        )}
      </div>
      {blockage && (
        <Blocked blockage={blockage} title="WebRTC cannot connect, so this is a still picture every second or so." />
      )}
      {dialog.value === 'rename' && <RenameCamera {...dialogProps} />}
      {dialog.value === 'source' && <ChangeSource {...dialogProps} />}
      {dialog.value === 'remove' && <RemoveCamera {...dialogProps} />}
    </li>
  );
}
